#include "server/stats/monitor.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/stats/health.h"
#include "server/stats/store.h"
#include "server/stats/values.h"

#include <math.h>
#include <semaphore.h>

enum { TICK_SECONDS = 2, REPORT_KEPT_SECONDS = 3600 };

/* A pool's history here has a column for each verdict, then one for each bucket of latency. */
enum { COLUMN_LATENCY = VERDICT_COUNT, COLUMNS = COLUMN_LATENCY + HISTOGRAM_BUCKETS };
_Static_assert((int)COLUMNS <= HISTORY_COLUMNS_MAX, "the columns must fit a history");
static const struct history_shape shape = {COLUMNS, {POOL_BUCKETS}};

struct pool_watch {
    struct history history;
    u64 sampled[COLUMNS];
};

struct monitor {
    const struct config *config;
    const struct node *node;
    double started;
    pthread_t thread;
    sem_t stop;
    pthread_mutex_t lock; /* of `pools` */
    struct pool_watch *pools;
};

/* Brings the pool's history up to now, and returns its connections. Hold the lock. */
static u64 sample(struct monitor *monitor, size_t pool)
{
    struct pool_watch *watch = &monitor->pools[pool];
    struct pool_counters counters = {0};
    double added[COLUMNS];
    node_pool_counters(monitor->node, pool, &counters);
    for (size_t i = 0; i < COLUMNS; i++) {
        u64 count = i < COLUMN_LATENCY ? counters.verdicts[i]
                                       : counters.latency.buckets[i - COLUMN_LATENCY];
        added[i] = (double)(count - watch->sampled[i]);
        watch->sampled[i] = count;
    }
    history_add(&watch->history, (u64)unix_seconds(), added);
    return counters.connections;
}

/* Within a bucket, values are taken to be evenly spread. Null if there are none. */
static json_t *quantile_value(const double *buckets, double fraction)
{
    double rank = 0;
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        rank += fraction * buckets[i];
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
        double top = ldexp(1, i), bottom = i ? top / 2 : 0;
        if (rank > 0 && rank <= buckets[i])
            return json_real(round(100 * (bottom + (top - bottom) * rank / buckets[i])) / 100);
        rank -= buckets[i];
    }
    return json_null();
}

static json_t *describe_latency(const double *columns, double seconds)
{
    (void)seconds;
    return json_pack("{so so}", "p50_ms", quantile_value(columns + COLUMN_LATENCY, 0.5), "p99_ms",
                     quantile_value(columns + COLUMN_LATENCY, 0.99));
}

json_t *monitor_latency(struct monitor *monitor, const struct pool_config *pool, u32 seconds)
{
    pthread_mutex_lock(&monitor->lock);
    sample(monitor, pool->index);
    json_t *value = history_value(&monitor->pools[pool->index].history, seconds, describe_latency);
    pthread_mutex_unlock(&monitor->lock);
    return value;
}

/* A node whose journal is covering for Redis is ready. */
bool monitor_is_ready(struct monitor *monitor, const struct pool_config *pool, struct failure *why)
{
    if (node_is_draining(monitor->node))
        return FAIL(why, "draining");
    for (size_t i = 0; i < monitor->config->pool_count; i++)
        if ((!pool || pool->index == i) && !node_source_status(monitor->node, i).has_work)
            return FAIL(why, "pool %s has no work", monitor->config->pools[i].name);
    return true;
}

static json_t *daemons_value(const struct source_status *source)
{
    json_t *daemons = json_array();
    for (const struct daemon_status *daemon = source->daemons;
         daemon < source->daemons + source->daemon_count; daemon++)
        json_array_append_new(
            daemons,
            json_pack("{so sb sI so}", "name", text_value(span_of(daemon->name)), "in_use",
                      daemon->in_use, "height", (json_int_t)daemon->height, "problem",
                      *daemon->problem ? text_value(span_of(daemon->problem)) : json_null()));
    return daemons;
}

static json_t *pool_report(struct monitor *monitor, const struct pool_config *pool,
                           const struct node_counts *counts, const struct recorder_status *recorder)
{
    struct source_status source = node_source_status(monitor->node, pool->index);
    double recent[COLUMNS];
    pthread_mutex_lock(&monitor->lock);
    u64 connections = sample(monitor, pool->index);
    history_sum(&monitor->pools[pool->index].history, unix_seconds(), SYMPTOM_SECONDS, recent);
    pthread_mutex_unlock(&monitor->lock);
    struct symptoms symptoms = {recent, connections, &source, counts, recorder};
    return json_pack("{ss si so sb sI ss sI so so so so}", "pool", pool->name, "node",
                     monitor->config->node, "time", whole_value(1000 * unix_seconds()), "ready",
                     monitor_is_ready(monitor, pool, &(struct failure){""}), "connections",
                     (json_int_t)connections, "algo", source.algo->name, "height",
                     (json_int_t)source.height, "network_difficulty",
                     positive_value(source.difficulty), "template_age_seconds",
                     positive_value(source.template_age), "daemons", daemons_value(&source),
                     "health", health_value(&symptoms));
}

json_t *monitor_node(struct monitor *monitor)
{
    struct node_counts counts = node_counts(monitor->node);
    struct recorder_status recorder = {0};
    if (node_recorder(monitor->node))
        recorder = recorder_status(node_recorder(monitor->node));
    json_t *pools = json_array(), *engines = json_array();
    for (size_t i = 0; i < monitor->config->pool_count; i++)
        json_array_append_new(pools,
                              pool_report(monitor, &monitor->config->pools[i], &counts, &recorder));
    for (size_t i = 0; i < counts.engine_count; i++)
        json_array_append_new(
            engines, json_pack("{so sb sI sI}", "name", text_value(span_of(counts.engines[i].name)),
                               "taken_out", counts.engines[i].report.taken_out, "pending",
                               (json_int_t)counts.engines[i].report.pending, "hashed",
                               (json_int_t)counts.engines[i].hashed));
    return json_pack("{si ss so sb s{sI sf} so so}", "node", monitor->config->node, "version",
                     ASSAY_VERSION, "started", whole_value(1000 * monitor->started), "ready",
                     monitor_is_ready(monitor, NULL, &(struct failure){""}), "journal",
                     "backlog_bytes", (json_int_t)recorder.backlog_bytes, "lag_seconds",
                     recorder.lag_seconds, "engines", engines, "pools", pools);
}

/* A failure goes unlogged: the recorder says what is wrong with Redis. */
static void send_reports(struct monitor *monitor, struct store *store)
{
    json_t *node = monitor_node(monitor), *report;
    size_t i;
    json_array_foreach (json_object_get(node, "pools"), i, report) {
        const char *pool = monitor->config->pools[i].name;
        char *text = must_have(json_dumps(report, JSON_COMPACT | REAL_DIGITS));
        store_ask(store, "HSET " NODES_KEY " %u %s", pool, monitor->config->node, text);
        store_ask(store, "EXPIRE " NODES_KEY " %d", pool, REPORT_KEPT_SECONDS);
        free(text);
    }
    json_decref(node);
    json_decref(store_answers(store, &(struct failure){""}));
}

json_t *reports_read(const json_t *values)
{
    json_t *reports = json_array(), *value;
    size_t i;
    json_array_foreach (values, i, value) {
        json_t *report = json_loadb(json_string_value(value), json_string_length(value), 0, NULL);
        json_int_t node = json_integer_value(json_object_get(report, "node"));
        size_t place = 0;
        while (place < json_array_size(reports) &&
               json_integer_value(json_object_get(json_array_get(reports, place), "node")) < node)
            place++;
        if (json_number_value(json_object_get(report, "time")) / 1000 >
            unix_seconds() - REPORT_KEPT_SECONDS)
            json_array_insert(reports, place, report);
        json_decref(report);
    }
    return reports;
}

static void *watch(void *argument)
{
    struct monitor *monitor = argument;
    struct store store = {.url = &monitor->config->redis};
    struct timespec until;
    do {
        until = timespec_of(monotonic_seconds() + TICK_SECONDS);
        log_report_omissions();
        send_reports(monitor, &store);
    } while (sem_clockwait(&monitor->stop, CLOCK_MONOTONIC, &until) != 0);
    store_close(&store);
    return NULL;
}

struct monitor *monitor_start(const struct config *config, const struct node *node)
{
    struct monitor *monitor = NEW(struct monitor);
    monitor->config = config;
    monitor->node = node;
    monitor->started = unix_seconds();
    monitor->pools = NEW_ARRAY(struct pool_watch, config->pool_count);
    for (size_t i = 0; i < config->pool_count; i++)
        monitor->pools[i].history.shape = &shape;
    pthread_mutex_init(&monitor->lock, NULL);
    sem_init(&monitor->stop, 0, 0);
    monitor->thread = start_thread("monitor", watch, monitor);
    return monitor;
}

void monitor_stop(struct monitor *monitor)
{
    sem_post(&monitor->stop);
    pthread_join(monitor->thread, NULL);
    for (size_t i = 0; i < monitor->config->pool_count; i++)
        history_free(&monitor->pools[i].history);
    free(monitor->pools);
    free(monitor);
}
