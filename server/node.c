#include "server/node.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/capture/writer.h"
#include "server/chain/chains.h"
#include "server/cluster/member.h"
#include "server/config/reload.h"
#include "server/connections/front.h"
#include "server/ledger/recorder.h"
#include "server/service/moneroocean.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define SEGMENT_SIZE_MAX ((uint64_t)64 << 20)
#define REDIS_RETRY_SECONDS 0.25

/* Threads keep pointers into a config, so each is kept until the node stops. */
struct reload {
    struct link link;
    struct config config;
};

struct node {
    struct services services;
    int directory_lock;
    struct path kernel_cache;
    struct member *member;
    struct queue reloads;
    struct recorder *recorder;
    struct shard **shards;
    size_t shard_count;
    struct front *front;
    struct verifier *verifier;
    struct moneroocean *moneroocean;
};

static bool lock_data_dir(struct node *node, struct failure *failure)
{
    const char *path = node->services.config->data_dir;
    if (!make_directories(path, failure))
        return false;
    node->directory_lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (node->directory_lock >= 0 && flock(node->directory_lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK ? FAIL(failure, "another assay is using %s", path)
                                : file_failure(failure, "open", path);
}

static bool open_journal(struct services *services, struct failure *failure)
{
    const struct config *config = services->config;
    uint64_t eighth = config->journal.max_size / 8;
    services->journal =
        journal_open(path_join(config->data_dir, "journal").text, config->node,
                     eighth < SEGMENT_SIZE_MAX ? eighth : SEGMENT_SIZE_MAX, failure);
    return services->journal;
}

static bool claim_epoch(struct services *services, struct failure *failure)
{
    for (struct failure logged = {""};; logged = *failure) {
        enum epoch_result result =
            extranonces_open(&services->extranonces, services->config, failure);
        if (result != EPOCH_NEEDS_REDIS)
            return result == EPOCH_CLAIMED;
        if (strcmp(logged.text, failure->text) != 0)
            log_line(
                LOG_WARNING,
                "waiting for Redis: %s has no epoch yet, and without one work could repeat. %s",
                services->config->data_dir, failure->text);
        if (stop_requested(REDIS_RETRY_SECONDS))
            return false;
    }
}

/* Those of later forks too, so that none stalls shares on a kernel build. */
static bool prepare_algos(struct hasher *hasher, const struct pool_config *pool,
                          struct failure *failure)
{
    bool ready = hasher_prepare(hasher, pool->algo, failure);
    for (size_t i = 0; ready && i < pool->fork_count; i++)
        ready = hasher_prepare(hasher, pool->forks[i].algo, failure);
    return ready;
}

static bool start_ledger(struct node *node, struct failure *failure)
{
    struct services *services = &node->services;
    const struct config *config = services->config;
    if (!open_journal(services, failure) || !claim_epoch(services, failure) ||
        !(node->member = member_start(config, node->directory_lock, services->warden, failure)))
        return false;
    node->recorder = recorder_start(config, services->journal, services->extranonces.epoch);
    return true;
}

static bool start_hashing(struct node *node, struct failure *failure)
{
    const struct config *config = node->services.config;
    struct hasher_options options = config->hasher;
    node->kernel_cache = path_join(config->data_dir, "kernels");
    options.max_wait_seconds = config->max_queue_seconds;
    options.gpu.cache_directory = node->kernel_cache.text;
    struct hasher *hasher = node->services.hasher = hasher_open(&options, failure);
    bool ready = hasher;
    for (size_t i = 0; ready && i < config->pool_count; i++)
        ready = prepare_algos(hasher, &config->pools[i], failure);
    for (size_t i = 0; ready && i < ALGO_COUNT; i++)
        ready = !config->verify.prepares[i] || hasher_prepare(hasher, &algos[i], failure);
    node->verifier = verifier_new(hasher, config->max_queue_seconds);
    if (ready && config->verify.serves_moneroocean)
        return (node->moneroocean = moneroocean_start(&config->verify, node->verifier, failure));
    return ready;
}

static bool start_pools(struct node *node, struct failure *failure)
{
    struct services *services = &node->services;
    const struct config *config = services->config;
    services->express = express_open(services->hasher);
    services->probation = probation_open();
    if (config->capture_path && !(services->capture = capture_open(config, failure)))
        return false;
    node->shards = NEW_ARRAY(struct shard *, config->loops);
    while (node->shard_count < config->loops)
        node->shards[node->shard_count++] = shard_start(services);
    if (!(services->chains = chains_start(services, node->shards, failure)))
        return false;
    node->front = front_start(services, node->shards, failure);
    return node->front;
}

struct node *node_start(const struct config *config, const struct script *script,
                        struct failure *failure)
{
    struct node *node = NEW(struct node);
    node->services.config = config;
    node->services.script = script;
    node->services.warden = warden_open();
    node->directory_lock = -1;
    if (lock_data_dir(node, failure) && (!config->pool_count || start_ledger(node, failure)) &&
        start_hashing(node, failure) && (!config->pool_count || start_pools(node, failure)))
        return node;
    node_stop(node);
    return NULL;
}

void node_stop(struct node *node)
{
    struct services *services = &node->services;
    if (node->front)
        front_stop(node->front);
    if (services->chains)
        chains_leave_shards(services->chains);
    if (services->probation)
        probation_end(services->probation);
    for (size_t i = 0; i < node->shard_count; i++)
        shard_send_stop(node->shards[i]);
    for (size_t i = 0; i < node->shard_count; i++)
        shard_join(node->shards[i]);
    free(node->shards);
    if (services->chains)
        chains_stop(services->chains);
    if (services->capture)
        capture_close(services->capture);
    if (node->recorder)
        recorder_stop(node->recorder);
    if (services->journal)
        journal_close(services->journal);
    if (node->moneroocean)
        moneroocean_stop(node->moneroocean);
    if (services->hasher)
        hasher_close(services->hasher);
    free(node->verifier);
    express_close(services->express);
    if (services->probation)
        probation_close(services->probation);
    if (node->member)
        member_stop(node->member);
    warden_close(services->warden);
    if (node->directory_lock >= 0)
        close(node->directory_lock);
    for (struct link *link; (link = queue_pop(&node->reloads)); free(link))
        config_free(&CONTAINER_OF(link, struct reload, link)->config);
    free(node);
}

void node_reload(struct node *node, const char *path)
{
    struct reload *reload = NEW(struct reload);
    struct buffer ignored = {0};
    struct failure failure;
    if (config_reload(&reload->config, node->services.config, path, &ignored, &failure)) {
        queue_push(&node->reloads, &reload->link);
        node->services.config = &reload->config;
        if (ignored.size)
            log_line(LOG_WARNING, "changes in these take a restart: %s", ignored.data);
        log_line(LOG_INFO, "reloaded %s", path);
    } else {
        log_line(LOG_ERROR, "not reloaded, so nothing has changed: %s", failure.text);
        free(reload);
    }
    buffer_free(&ignored);
}

const struct config *node_config(const struct node *node)
{
    return node->services.config;
}

void node_set_draining(struct node *node, bool draining)
{
    if (draining == node_is_draining(node))
        return;
    node->services.draining_since = draining ? monotonic_seconds() : 0;
    if (draining)
        log_line(LOG_WARNING, "draining: miners are moved away over %g seconds",
                 node_config(node)->drain_seconds);
    else
        log_line(LOG_WARNING, "no longer draining");
}

bool node_is_draining(const struct node *node)
{
    return node->services.draining_since > 0;
}

struct warden *node_warden(const struct node *node)
{
    return node->services.warden;
}

struct verifier *node_verifier(const struct node *node)
{
    return node->verifier;
}

struct node_counts node_counts(const struct node *node)
{
    struct node_counts counts = {0};
    while (counts.engine_count < MAX_ENGINES &&
           (counts.engines[counts.engine_count].name =
                hasher_engine_name(node->services.hasher, counts.engine_count)))
        counts.engine_count++;
    for (size_t i = 0; i < counts.engine_count; i++) {
        counts.engines[i].report = hasher_engine_report(node->services.hasher, i);
        counts.engines[i].hashed = node->verifier->hashed[i];
    }
    for (size_t shard = 0; shard < node->shard_count; shard++) {
        struct counters *counters = &node->shards[shard]->counters;
        counts.junk += counters->junk;
        histogram_merge(&counts.journal_batches, &counters->journal_batches);
        for (size_t pool = 0; pool < node->services.config->pool_count; pool++)
            for (size_t i = 0; i < VERDICT_COUNT; i++)
                counts.verdicts[i] += node->shards[shard]->pools[pool].counters.verdicts[i];
        for (size_t i = 0; i < counts.engine_count; i++)
            counts.engines[i].hashed += counters->hashed[i];
    }
    return counts;
}

void node_pool_counters(const struct node *node, size_t pool, struct pool_counters *counters)
{
    for (size_t shard = 0; shard < node->shard_count; shard++) {
        const struct pool_counters *part = &node->shards[shard]->pools[pool].counters;
        for (size_t i = 0; i < VERDICT_COUNT; i++)
            counters->verdicts[i] += part->verdicts[i];
        counters->connections += part->connections;
        histogram_merge(&counters->latency, &part->latency);
        histogram_merge(&counters->batches, &part->batches);
    }
}

struct source_status node_source_status(const struct node *node, size_t pool)
{
    return chains_status(node->services.chains, pool);
}

struct journal *node_journal(const struct node *node)
{
    return node->services.journal;
}

struct recorder *node_recorder(const struct node *node)
{
    return node->recorder;
}

union address node_address(const struct node *node, size_t port)
{
    return front_address(node->front, port);
}
