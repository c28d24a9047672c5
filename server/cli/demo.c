#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/cli/private_redis.h"
#include "server/http/http.h"
#include "server/ledger/redis.h"
#include "server/load/swarm.h"
#include "server/node.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MINERS = 12, DISHONEST = 3, SECONDS_TO_FIND_A_BLOCK = 20 };

#define EACH_CHEAT 0.07

/* The difficulties make about every other hash a share. */
static const struct {
    const char *name, *algo;
    double difficulty;
    uint64_t cpu_rate, gpu_rate;
} pools[] = {{"cryptonight", "cn/0", 2, 40, 500}, {"whirlpool", "whirlpoolx", 5e-10, 400, 5000}};

/* The miners share the device with the pool. */
#define GPU_MEMORY ((uint64_t)3 << 30)

struct demo {
    struct private_redis redis;
    struct config config;
    struct node *node;
    struct load_report report;
    double started_at;
    size_t lines_shown;
};

static bool make_config(struct demo *demo, bool has_gpu, struct failure *failure)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        uint64_t rate = has_gpu ? pools[i].gpu_rate : pools[i].cpu_rate;
        json_t *source = json_pack("{ss si si sf}", "type", "demo", "block_seconds", 10,
                                   "confirmations", 2, "network_difficulty",
                                   pools[i].difficulty * (double)(rate * SECONDS_TO_FIND_A_BLOCK));
        json_array_append_new(list, json_pack("{ss ss so s[{ss sf sb}]}", "name", pools[i].name,
                                              "algo", pools[i].algo, "source", source, "ports",
                                              "listen", "127.0.0.1:0", "difficulty",
                                              pools[i].difficulty, "vardiff", false));
    }
    /* `auto` would rightly keep so light a load on the CPU, and the GPU would have nothing to show.
     */
    json_t *document = json_pack(
        "{si ss ss sI s[s] s{ss+} so}", "node", 1, "data_dir", demo->redis.directory.text,
        "backend", has_gpu ? "opencl" : "auto", "gpu_memory", (json_int_t)GPU_MEMORY, "never_ban",
        "127.0.0.0/8", "redis", "url", "unix://", demo->redis.url.place.host, "pools", list);
    return config_read(&demo->config, document, failure);
}

static void show_table(struct demo *demo, const struct node_counts *counts)
{
    if (demo->lines_shown)
        printf("\033[%zuF\033[J", demo->lines_shown);
    printf("After %.0f s, by verdict\n", monotonic_seconds() - demo->started_at);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        printf("%10" PRIu64 "  %s\n", counts->verdicts[verdict], verdict_name(verdict));
    printf("Hashed, by engine\n");
    for (size_t i = 0; i < counts->engine_count; i++)
        printf("%10" PRIu64 "  %.60s\n", counts->engines[i].hashed, counts->engines[i].name);
    demo->lines_shown = 2 + VERDICT_COUNT + counts->engine_count;
}

static void show_line(const struct demo *demo, const struct node_counts *counts)
{
    printf("%4.0f s ", monotonic_seconds() - demo->started_at);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        printf(" %s %" PRIu64, verdict_name(verdict), counts->verdicts[verdict]);
    for (size_t i = 0; i < counts->engine_count; i++)
        printf(" | %s %" PRIu64, counts->engines[i].name, counts->engines[i].hashed);
    putchar('\n');
}

static void show_counts(struct demo *demo)
{
    struct node_counts counts = node_counts(demo->node);
    if (isatty(STDOUT_FILENO))
        show_table(demo, &counts);
    else
        show_line(demo, &counts);
    fflush(stdout);
}

static bool add_totals(redisContext *redis, const char *pool, uint64_t sums[2],
                       struct failure *failure)
{
    redisReply *reply =
        redis_call(redis, failure, "HMGET assay:{%s}:totals accepted rejected", pool);
    for (size_t i = 0; reply && i < 2 && i < reply->elements; i++)
        sums[i] += reply->element[i]->str ? strtoull(reply->element[i]->str, NULL, 10) : 0;
    return redis_succeeded(reply);
}

static bool compare_with_redis(const struct demo *demo, struct failure *failure)
{
    redisContext *redis = redis_connect(&demo->redis.url, failure);
    uint64_t stored[2] = {0, 0}, accepted = demo->report.verdicts[VERDICT_ACCEPTED];
    bool read = redis;
    for (size_t i = 0; read && i < COUNT_OF(pools); i++)
        read = add_totals(redis, pools[i].name, stored, failure);
    redisFree(redis);
    if (!read)
        return false;
    uint64_t rejected = demo->report.answered - accepted;
    printf("\nThe miners were told: %" PRIu64 " accepted, %" PRIu64 " rejected, %" PRIu64
           " wrong verdicts\n",
           accepted, rejected, demo->report.wrong);
    printf("Redis holds:          %" PRIu64 " accepted, %" PRIu64 " rejected\n", stored[0],
           stored[1]);
    return (stored[0] == accepted && stored[1] == rejected && !demo->report.wrong) ||
           FAIL(failure, "the counts are not as they should be");
}

static struct load_plan plan_for(const struct demo *demo, size_t pool, double seconds)
{
    struct load_plan plan = {
        .server = node_address(demo->node, pool),
        .algo = algo_find(pools[pool].algo),
        .miners = MINERS,
        .threads = 1,
        .honest = MINERS - DISHONEST,
        .seconds = seconds,
        .rate = demo->config.hasher.backend == BACKEND_OPENCL ? pools[pool].gpu_rate
                                                              : pools[pool].cpu_rate,
        .hasher = user_hasher_options(),
    };
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        plan.mix[i] = EACH_CHEAT;
    plan.hasher.gpu.memory = GPU_MEMORY;
    plan.hasher.backend = plan.algo->family == FAMILY_HEADER ? BACKEND_CPU : BACKEND_AUTO;
    return plan;
}

static bool mine(struct demo *demo, double seconds, struct failure *failure)
{
    struct load_plan plans[COUNT_OF(pools)];
    struct swarm *swarms[COUNT_OF(pools)];
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        plans[i] = plan_for(demo, i, seconds);
        swarms[i] = swarm_start(&plans[i]);
        printf("Pool %s mines %s on %s, with %d simulated miners; %d of them cheat.\n",
               pools[i].name, pools[i].algo, address_format(&plans[i].server).text, MINERS,
               DISHONEST);
    }
    printf("See their keys with: redis-cli -s %s keys '*'\nCtrl-C stops the demo.\n\n",
           demo->redis.url.place.host);
    fflush(stdout);
    struct timespec pause = timespec_of(SWARM_STEP_SECONDS);
    double shown_at = demo->started_at = monotonic_seconds();
    for (bool running = true; running; nanosleep(&pause, NULL)) {
        running = false;
        for (size_t i = 0; i < COUNT_OF(pools); i++)
            running |= swarm_step(swarms[i]);
        if (!running || monotonic_seconds() - shown_at >= 1) {
            shown_at = monotonic_seconds();
            show_counts(demo);
        }
    }
    bool mined = true;
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        mined &= swarm_finish(swarms[i], &demo->report, failure);
    return mined;
}

static bool mine_with_dashboard(struct demo *demo, double seconds, struct failure *failure)
{
    struct monitor *monitor = monitor_start(&demo->config, demo->node);
    union address address = demo->config.http.listen;
    struct http *http = http_start(address, &demo->config, demo->node, monitor, failure);
    if (!http && address_parse(&address, "127.0.0.1:0"))
        http = http_start(address, &demo->config, demo->node, monitor, failure);
    bool mined = false;
    if (http) {
        address = http_address(http);
        printf("The dashboard is at http://%s/\n", address_format(&address).text);
        mined = mine(demo, seconds, failure);
        http_stop(http);
    }
    monitor_stop(monitor);
    return mined;
}

static bool run_pool(struct demo *demo, double seconds, struct failure *failure)
{
    struct device devices[MAX_DEVICES];
    bool has_gpu = devices_list(devices) && devices[0].is_gpu;
    if (has_gpu)
        printf("Building kernels for %s.\n", devices[0].name);
    else
        printf("There is no GPU, so the CPU will hash.\n");
    fflush(stdout);
    if (!make_config(demo, has_gpu, failure))
        return false;
    demo->node = node_start(&demo->config, NULL, failure);
    bool mined = demo->node && mine_with_dashboard(demo, seconds, failure);
    if (demo->node)
        node_stop(demo->node);
    config_free(&demo->config);
    return mined && compare_with_redis(demo, failure);
}

int command_demo(int argc, char **argv)
{
    uint64_t seconds = 0;
    struct flag flags[] = {
        {"seconds", "N", "stop after this long (at Ctrl-C)", .number = &seconds, 1, 86400}};
    parse_flags(argc, argv, (struct usage){.flags = flags, COUNT_OF(flags)});
    catch_signals();
    log_at_least(LOG_WARNING);
    static struct demo demo;
    struct failure failure;
    if (!private_redis_start(&demo.redis, &failure))
        return report_failure(&failure);
    bool succeeded = run_pool(&demo, (double)seconds, &failure);
    private_redis_stop(&demo.redis);
    return succeeded ? EXIT_SUCCESS : report_failure(&failure);
}
