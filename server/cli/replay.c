#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/capture/player.h"
#include "server/cli/commands.h"
#include "server/cli/private_redis.h"
#include "server/ledger/redis.h"
#include "server/node.h"

#include <inttypes.h>

enum { FILES_BESIDES = 700 }; /* connections on their way in or out, the journal, drivers */

struct replay {
    const char *config_path, *backend;
    struct private_redis redis;
    struct survey survey;
    struct playback playback;
};

static void print_difference(const struct difference *difference)
{
    printf("connection %" PRIu64 " at %" PRIu64, difference->connection,
           difference->unix_milliseconds);
    if (difference->captured == NO_VERDICT)
        printf(": the server has hung up before");
    else
        printf(", line %" PRIu64 ": captured %s, now %s", difference->line_number + 1,
               verdict_name(difference->captured),
               difference->replayed == NO_VERDICT ? "unanswered"
                                                  : verdict_name(difference->replayed));
    printf(": %.*s\n", (int)difference->line.size, (const char *)difference->line.data);
}

/* The operator's config gives the engines and the Redis; the capture gives the pools. */
static bool make_config(struct replay *replay, struct config *config, struct failure *failure)
{
    json_t *document;
    if (replay->config_path) {
        if (!config_load_pools(config, replay->config_path, failure))
            return false;
        document = json_incref(config->document);
        config_free(config);
    } else {
        document = json_pack("{si s{ss+}}", "node", 1, "redis", "url", "unix://",
                             replay->redis.url.place.host);
    }
    json_t *fresh =
        json_pack("{ss sO si si}", "data_dir", replay->redis.directory.text, "pools",
                  replay->survey.pools, "max_queue_seconds", 300, "max_connections", INT32_MAX);
    json_object_update(document, fresh);
    json_decref(fresh);
    json_object_del(document, "capture");
    if (replay->backend)
        json_object_set_new(document, "backend", json_string(replay->backend));
    return config_read(config, document, failure);
}

static bool is_unused(redisContext *redis, const char *pool, struct failure *failure)
{
    char cursor[32] = "0";
    do {
        redisReply *reply =
            redis_call(redis, failure, "SCAN %s MATCH assay:{%s}:* COUNT 10000", cursor, pool);
        if (!reply)
            return false;
        bool empty = reply->elements == 2 && reply->element[0]->str && !reply->element[1]->elements;
        if (empty)
            snprintf(cursor, sizeof cursor, "%s", reply->element[0]->str);
        freeReplyObject(reply);
        if (!empty)
            return FAIL(failure,
                        "that Redis already holds keys of pool %s, and a replay would credit its "
                        "shares again",
                        pool);
    } while (strcmp(cursor, "0") != 0);
    return true;
}

static bool check_redis(const struct config *config, struct failure *failure)
{
    redisContext *redis = redis_connect(&config->redis, failure);
    bool unused = redis;
    for (size_t i = 0; unused && i < config->pool_count; i++)
        unused = is_unused(redis, config->pools[i].name, failure);
    uint64_t epoch;
    unused = unused &&
             redis_number(redis, redis_node_key(config->node).text, "epoch", &epoch, failure) &&
             (!epoch || FAIL(failure, "node %u has used that Redis; a replay needs an empty one",
                             config->node));
    redisFree(redis);
    return unused;
}

static bool play_against_new_node(struct replay *replay, struct failure *failure)
{
    uint64_t files = 2 * replay->survey.most_open + FILES_BESIDES;
    if (raise_file_limit() < files)
        return FAIL(failure,
                    "this capture needs ulimit -n %" PRIu64 ", for both ends of its connections",
                    files);
    struct config config;
    if (!make_config(replay, &config, failure))
        return false;
    struct node *node =
        check_redis(&config, failure) ? node_start(&config, &replay->survey.script, failure) : NULL;
    bool played = false;
    if (node) {
        union address *ports = NEW_ARRAY(union address, config.port_count);
        for (size_t i = 0; i < config.port_count; i++)
            ports[i] = node_address(node, i);
        replay->playback.ports = ports;
        played = play(&replay->playback, failure);
        free(ports);
        node_stop(node);
    }
    config_free(&config);
    return played;
}

static int summarise(const struct replay *replay)
{
    const struct playback *playback = &replay->playback;
    if (!replay->survey.whole)
        printf("The capture is cut off or damaged; it was played up to there.\n");
    if (playback->interrupted)
        printf("The replay was stopped before its end.\n");
    printf("%" PRIu64 " verdicts compared on %zu connections: %" PRIu64 " differ. %" PRIu64
           " shares were left out for being busy.\n",
           playback->compared, replay->survey.connection_count, playback->differing,
           playback->were_busy);
    return playback->differing || playback->interrupted || !playback->compared ? EXIT_FAILURE
                                                                               : EXIT_SUCCESS;
}

int command_replay(int argc, char **argv)
{
    static struct replay replay = {
        .playback = {.survey = &replay.survey, .differs = print_difference}};
    enum backend checked;
    struct flag flags[] = {
        {"speed", "N", "N times the recorded pace (flat out)", .number = &replay.playback.speed, 1,
         1000000},
        {"backend", "auto|cpu|opencl", "where to hash (the config's, or auto)",
         .text = &replay.backend, .backend = &checked},
        {"config", "FILE", "take the engines and an empty Redis from it (a private Redis)",
         .text = &replay.config_path},
    };
    replay.playback.path = parse_flags(
        argc, argv, (struct usage){"CAPTURE", flags, COUNT_OF(flags), .needs_operand = true});
    struct failure failure;
    if (!survey_take(&replay.survey, replay.playback.path, &failure))
        return report_failure(&failure);
    catch_signals();
    bool played = private_redis_start(&replay.redis, &failure);
    if (played) {
        played = play_against_new_node(&replay, &failure);
        private_redis_stop(&replay.redis);
    }
    int status = played ? summarise(&replay) : report_failure(&failure);
    survey_free(&replay.survey);
    return status;
}
