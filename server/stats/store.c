#include "server/stats/store.h"

#include "hashcore/engine.h"
#include "proto/memory.h"

#define RETRY_SECONDS 0.5

static const struct timeval reply_limit = {.tv_sec = 2};

void store_ask(struct store *store, const char *format, ...)
{
    va_list arguments;
    char *command = NULL;
    va_start(arguments, format);
    int size = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);
    buffer_add(&store->commands.wire, must_have(command), (size_t)size);
    store->commands.count++;
    redisFreeCommand(command);
}

static json_t *json_of_reply(const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_INTEGER)
        return json_integer(reply->integer);
    if (reply->type != REDIS_REPLY_ARRAY)
        return reply->str ? json_stringn_nocheck(reply->str, reply->len) : json_null();
    json_t *list = json_array();
    for (size_t i = 0; i < reply->elements; i++)
        json_array_append_new(list, json_of_reply(reply->element[i]));
    return list;
}

static void disconnect(struct store *store)
{
    redisFree(store->redis);
    store->redis = NULL;
}

static json_t *exchange(struct store *store, struct failure *failure)
{
    if (!store->redis) {
        if (!(store->redis = redis_connect(store->url, failure)))
            return NULL;
        redisSetTimeout(store->redis, reply_limit);
    }
    redisAppendFormattedCommand(store->redis, store->commands.wire.data, store->commands.wire.size);
    json_t *answers = json_array();
    while (json_array_size(answers) < store->commands.count) {
        redisReply *reply = redis_receive(store->redis, failure);
        if (!reply) {
            json_decref(answers);
            return NULL;
        }
        json_array_append_new(answers, json_of_reply(reply));
        freeReplyObject(reply);
    }
    return answers;
}

static json_t *send_batch(struct store *store, struct failure *failure)
{
    bool was_connected = store->redis;
    double start = monotonic_seconds();
    json_t *answers = exchange(store, failure);
    /* Redis may have closed the connection while it was idle. */
    if (!answers && was_connected && monotonic_seconds() - start < RETRY_SECONDS) {
        disconnect(store);
        answers = exchange(store, failure);
    }
    if (answers)
        return answers;
    if (!store->redis || store->redis->err) {
        store->outage = *failure;
        store->retry_at = monotonic_seconds() + RETRY_SECONDS;
    }
    disconnect(store);
    return NULL;
}

json_t *store_answers(struct store *store, struct failure *failure)
{
    json_t *answers = NULL;
    if (!store->commands.count)
        answers = json_array();
    else if (monotonic_seconds() < store->retry_at)
        *failure = store->outage;
    else
        answers = send_batch(store, failure);
    store->commands.wire.size = store->commands.count = 0;
    return answers;
}

void store_close(struct store *store)
{
    disconnect(store);
    buffer_free(&store->commands.wire);
}

struct span reply_span(const json_t *reply)
{
    return (struct span){json_string_value(reply), json_string_length(reply)};
}

const char *reply_field(const json_t *reply, const char *field, const char *fallback)
{
    for (size_t i = 0; i + 1 < json_array_size(reply); i += 2)
        if (strcmp(json_string_value(json_array_get(reply, i)), field) == 0)
            return json_string_value(json_array_get(reply, i + 1));
    return fallback;
}
