#include "server/stats/metrics.h"

#include "server/base/printable.h"
#include "server/ledger/recorder.h"

#include <math.h>

/* The format wants each family's samples together, but they are found a pool or engine at a time.
 */
enum family_id {
    BUILD,
    READY,
    SHARES,
    LATENCY,
    HASH_BATCHES,
    CONNECTIONS,
    JUNK,
    HAS_WORK,
    HEIGHT,
    DIFFICULTY,
    TEMPLATE_AGE,
    DAEMON_UP,
    DAEMON_IN_USE,
    DAEMON_HEIGHT,
    ENGINE_UP,
    ENGINE_QUEUE,
    ENGINE_HASHED,
    JOURNAL_BATCHES,
    BACKLOG,
    GAPS,
    REDIS_UP,
    REDIS_LAG,
    FAMILIES
};

static const struct {
    const char *name, *type, *help;
} families[FAMILIES] = {
    [BUILD] = {"build_info", "gauge", "The release and the node's id."},
    [READY] = {"ready", "gauge", "Whether /readyz says yes."},
    [SHARES] = {"shares_total", "counter", "Shares judged, by verdict."},
    [LATENCY] = {"share_latency_seconds", "histogram",
                 "From a share's arrival to its synced verdict."},
    [HASH_BATCHES] = {"hash_batch_shares", "histogram", "Shares handed to the engines together."},
    [CONNECTIONS] = {"connections", "gauge", "Open stratum connections."},
    [JUNK] = {"junk_lines_total", "counter", "Lines of junk before login."},
    [HAS_WORK] = {"pool_has_work", "gauge", "Whether the pool has work for miners."},
    [HEIGHT] = {"pool_height", "gauge", "The height being mined."},
    [DIFFICULTY] = {"network_difficulty", "gauge", "In the units of share difficulty."},
    [TEMPLATE_AGE] = {"template_age_seconds", "gauge", "Since the latest block template."},
    [DAEMON_UP] = {"daemon_up", "gauge", "Whether the daemon is healthy."},
    [DAEMON_IN_USE] = {"daemon_in_use", "gauge", "Whether work comes from the daemon."},
    [DAEMON_HEIGHT] = {"daemon_height", "gauge", "The daemon's height."},
    [ENGINE_UP] = {"engine_up", "gauge", "0 once a device has failed and been taken out."},
    [ENGINE_QUEUE] = {"engine_queue_shares", "gauge", "Shares waiting or being hashed."},
    [ENGINE_HASHED] = {"engine_hashed_total", "counter", "Shares judged on the engine's hash."},
    [JOURNAL_BATCHES] = {"journal_batch_shares", "histogram",
                         "Shares handed to the journal together."},
    [BACKLOG] = {"journal_backlog_bytes", "gauge", "Journal that Redis does not have yet."},
    [GAPS] = {"journal_gaps_total", "counter", "Stretches of journal that Redis will never get."},
    [REDIS_UP] = {"redis_up", "gauge", "Whether recording in Redis works."},
    [REDIS_LAG] = {"redis_lag_seconds", "gauge", "Since Redis last had the whole journal."},
};

struct sheet {
    struct buffer samples[FAMILIES];
    struct buffer labels; /* of the samples to come */
};

/* Returns the size of the labels before, for taking this one off again. */
static size_t add_label(struct sheet *sheet, const char *name, const char *value)
{
    size_t before = sheet->labels.size;
    struct buffer safe = {0};
    printable_add(&safe, value);
    buffer_printf(&sheet->labels, "%s%s=\"", before ? "," : "", name);
    for (const char *at = safe.data; *at; at++)
        buffer_printf(&sheet->labels, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    buffer_add_text(&sheet->labels, "\"");
    buffer_free(&safe);
    return before;
}

static size_t add_number_label(struct sheet *sheet, const char *name, double value)
{
    char text[32] = "+Inf";
    if (isfinite(value))
        snprintf(text, sizeof text, "%g", value);
    return add_label(sheet, name, text);
}

static void add_part(struct sheet *sheet, enum family_id family, const char *suffix, double value)
{
    struct buffer *out = &sheet->samples[family];
    buffer_printf(out, "assay_%s%s", families[family].name, suffix);
    if (sheet->labels.size)
        buffer_printf(out, "{%.*s}", (int)sheet->labels.size, sheet->labels.data);
    buffer_printf(out, " %.15g\n", value);
}

static void add_sample(struct sheet *sheet, enum family_id family, double value)
{
    add_part(sheet, family, "", value);
}

static void add_histogram(struct sheet *sheet, enum family_id family,
                          const struct histogram *histogram, double unit)
{
    double count = 0;
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += (double)histogram->buckets[i];
        size_t before =
            add_number_label(sheet, "le", i + 1 < HISTOGRAM_BUCKETS ? ldexp(unit, i) : INFINITY);
        add_part(sheet, family, "_bucket", count);
        sheet->labels.size = before;
    }
    add_part(sheet, family, "_sum", (double)histogram->sum * unit);
    add_part(sheet, family, "_count", count);
}

static void add_source(struct sheet *sheet, const struct source_status *source)
{
    add_sample(sheet, HAS_WORK, source->has_work);
    add_sample(sheet, HEIGHT, (double)source->height);
    add_sample(sheet, DIFFICULTY, source->difficulty);
    add_sample(sheet, TEMPLATE_AGE, source->template_age);
    for (size_t i = 0; i < source->daemon_count; i++) {
        const struct daemon_status *daemon = &source->daemons[i];
        size_t before = add_number_label(sheet, "daemon", (double)i);
        add_label(sheet, "name", daemon->name);
        add_sample(sheet, DAEMON_UP, !*daemon->problem);
        add_sample(sheet, DAEMON_IN_USE, daemon->in_use);
        add_sample(sheet, DAEMON_HEIGHT, (double)daemon->height);
        sheet->labels.size = before;
    }
}

static void add_pool(struct sheet *sheet, const struct node *node, const struct pool_config *pool)
{
    struct pool_counters counters = {0};
    struct source_status source = node_source_status(node, pool->index);
    node_pool_counters(node, pool->index, &counters);
    add_label(sheet, "pool", pool->name);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        size_t before = add_label(sheet, "verdict", verdict_name(verdict));
        add_sample(sheet, SHARES, (double)counters.verdicts[verdict]);
        sheet->labels.size = before;
    }
    add_histogram(sheet, LATENCY, &counters.latency, 0.001);
    add_histogram(sheet, HASH_BATCHES, &counters.batches, 1);
    add_sample(sheet, CONNECTIONS, (double)counters.connections);
    add_source(sheet, &source);
    sheet->labels.size = 0;
}

static void add_recorder(struct sheet *sheet, struct recorder_status recorder)
{
    add_sample(sheet, BACKLOG, (double)recorder.backlog_bytes);
    add_sample(sheet, GAPS, (double)recorder.gaps);
    add_sample(sheet, REDIS_UP, !*recorder.trouble.text);
    add_sample(sheet, REDIS_LAG, recorder.lag_seconds);
}

static void add_node(struct sheet *sheet, const struct node *node)
{
    struct node_counts counts = node_counts(node);
    add_sample(sheet, JUNK, (double)counts.junk);
    add_histogram(sheet, JOURNAL_BATCHES, &counts.journal_batches, 1);
    if (node_recorder(node))
        add_recorder(sheet, recorder_status(node_recorder(node)));
    for (size_t i = 0; i < counts.engine_count; i++) {
        add_number_label(sheet, "engine", (double)i); /* two devices can have one name */
        add_label(sheet, "name", counts.engines[i].name);
        add_sample(sheet, ENGINE_UP, !counts.engines[i].report.taken_out);
        add_sample(sheet, ENGINE_QUEUE, (double)counts.engines[i].report.pending);
        add_sample(sheet, ENGINE_HASHED, (double)counts.engines[i].hashed);
        sheet->labels.size = 0;
    }
}

void metrics_write(struct buffer *out, const struct config *config, const struct node *node,
                   bool ready)
{
    struct sheet sheet = {0};
    add_sample(&sheet, READY, ready);
    add_node(&sheet, node);
    for (size_t i = 0; i < config->pool_count; i++)
        add_pool(&sheet, node, &config->pools[i]);
    add_label(&sheet, "version", ASSAY_VERSION);
    add_number_label(&sheet, "node", config->node);
    add_sample(&sheet, BUILD, 1);
    for (size_t i = 0; i < FAMILIES; i++) {
        if (sheet.samples[i].size)
            buffer_printf(out, "# HELP assay_%s %s\n# TYPE assay_%s %s\n%s", families[i].name,
                          families[i].help, families[i].name, families[i].type,
                          sheet.samples[i].data);
        buffer_free(&sheet.samples[i]);
    }
    buffer_free(&sheet.labels);
}
