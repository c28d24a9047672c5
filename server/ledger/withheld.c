#include "server/ledger/withheld.h"

#include "server/base/log.h"
#include "server/ledger/layout.h"
#include "server/ledger/rounds.h"

extern const char record_script[];

bool withheld_log(redisReply *reply)
{
    for (size_t i = 0; reply && i < reply->elements; i++) {
        redisReply **words = reply->element[i]->element;
        log_line(LOG_ERROR,
                 "pool %s: block %s at height %s is withheld, as it may have been paid before "
                 "Redis lost it; see `assay blocks`, and then release or dismiss it",
                 words[0]->str, words[1]->str, words[2]->str);
    }
    return redis_succeeded(reply);
}

/* A call that is from no journal has one key and five values that are empty. */
static struct script_call start_call(const struct pool_config *pool, const char *operation,
                                     const char *subject)
{
    struct script_call call = {0};
    round_start_operation(&call, span_of(pool->name), "");
    while (call.values.count < 5)
        arguments_add_text(&call.values, "");
    layout_add_operation(pool, &call);
    round_start_operation(&call, span_of(pool->name), operation);
    arguments_add_text(&call.values, subject);
    return call;
}

static bool finish_call(redisContext *redis, struct script_call *call, struct failure *failure)
{
    redisReply *sha = redis_call(redis, failure, "SCRIPT LOAD %s", record_script);
    bool sent = sha && redis_send_script(redis, sha->str ? sha->str : "", &call->keys,
                                         &call->values, failure);
    redis_succeeded(sha);
    buffer_free(&call->keys.wire);
    buffer_free(&call->values.wire);
    return sent && withheld_log(redis_receive(redis, failure));
}

bool withheld_recall(redisContext *redis, const struct pool_config *pool, const char *closing,
                     u64 since_milliseconds, struct failure *failure)
{
    struct script_call call = start_call(pool, "recall", closing);
    arguments_add_number(&call.values, since_milliseconds);
    return finish_call(redis, &call, failure);
}

bool withheld_decide(redisContext *redis, const struct pool_config *pool, const char *id,
                     bool release, struct failure *failure)
{
    struct script_call call = start_call(pool, release ? "release" : "dismiss", id);
    return finish_call(redis, &call, failure);
}
