#include "server/ledger/redis.h"

#include "hashcore/engine.h"
#include "proto/memory.h"
#include "server/base/sockets.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

static const struct timeval connect_limit = {.tv_sec = 2}, reply_limit = {.tv_sec = 5},
                            sentinel_limit = {.tv_sec = 1};

void arguments_add(struct arguments *arguments, const void *bytes, size_t size)
{
    buffer_add(&arguments->wire, "$", 1);
    buffer_add_decimal(&arguments->wire, size);
    buffer_add(&arguments->wire, "\r\n", 2);
    buffer_add(&arguments->wire, bytes, size);
    buffer_add(&arguments->wire, "\r\n", 2);
    arguments->count++;
}

void arguments_add_text(struct arguments *arguments, const char *text)
{
    arguments_add(arguments, text, strlen(text));
}

void arguments_add_number(struct arguments *arguments, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    arguments_add_text(arguments, text);
}

static redisReply *checked(const redisContext *redis, redisReply *reply, struct failure *failure)
{
    if (!reply) {
        bool timed_out = redis->err == REDIS_ERR_IO && errno == EAGAIN;
        failure_set(failure, "Redis: %s", timed_out ? "no answer in time" : redis->errstr);
    } else if (reply->type == REDIS_REPLY_ERROR) {
        failure_set(failure, "Redis: %s", reply->str);
        freeReplyObject(reply);
        return NULL;
    }
    return reply;
}

redisReply *redis_call(redisContext *redis, struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(redis, format, arguments);
    va_end(arguments);
    return checked(redis, reply, failure);
}

redisReply *redis_call_with(redisContext *redis, struct failure *failure, size_t count,
                            const char **arguments)
{
    return checked(redis, redisCommandArgv(redis, (int)count, arguments, NULL), failure);
}

redisReply *redis_receive(redisContext *redis, struct failure *failure)
{
    void *reply = NULL;
    redisGetReply(redis, &reply);
    return checked(redis, reply, failure);
}

bool redis_send_script(redisContext *redis, const char *sha, const struct arguments *keys,
                       const struct arguments *values, struct failure *failure)
{
    struct arguments command = {0};
    buffer_printf(&command.wire, "*%zu\r\n", 3 + keys->count + values->count);
    arguments_add_text(&command, "EVALSHA");
    arguments_add_text(&command, sha);
    arguments_add_number(&command, keys->count);
    buffer_add(&command.wire, keys->wire.data, keys->wire.size);
    buffer_add(&command.wire, values->wire.data, values->wire.size);
    int status = redisAppendFormattedCommand(redis, command.wire.data, command.wire.size);
    buffer_free(&command.wire);
    /* The socket's time limit is for each write, so the whole call's is kept here. */
    double deadline = monotonic_seconds() + (double)reply_limit.tv_sec;
    for (int done = 0; status == REDIS_OK && !done;) {
        if (monotonic_seconds() > deadline)
            return FAIL(failure, "Redis: no answer in time");
        status = redisBufferWrite(redis, &done);
    }
    return status == REDIS_OK || checked(redis, NULL, failure);
}

bool redis_succeeded(redisReply *reply)
{
    if (!reply)
        return false;
    freeReplyObject(reply);
    return true;
}

static bool log_in(redisContext *redis, const char *user, const char *password,
                   struct failure *failure)
{
    if (*user)
        return redis_succeeded(redis_call(redis, failure, "AUTH %s %s", user, password));
    return !*password || redis_succeeded(redis_call(redis, failure, "AUTH %s", password));
}

static redisContext *connect_to(const struct redis_place *place, const char *user,
                                const char *password, struct timeval limit, struct failure *failure)
{
    redisContext *redis = place->port
                              ? redisConnectWithTimeout(place->host, place->port, connect_limit)
                              : redisConnectUnixWithTimeout(place->host, connect_limit);
    if (!redis || redis->err || redisSetTimeout(redis, limit) != REDIS_OK) {
        char port[16] = "";
        if (place->port)
            snprintf(port, sizeof port, " port %u", place->port);
        failure_set(failure, "cannot reach Redis at %s%s: %s", place->host, port,
                    redis ? redis->errstr : "out of memory");
    } else if (log_in(redis, user, password, failure)) {
        return redis;
    }
    redisFree(redis);
    return NULL;
}

static bool ask_for_master(const struct redis_url *url, const struct redis_place *sentinel,
                           struct redis_place *master, struct failure *failure)
{
    redisContext *redis = connect_to(sentinel, "", url->sentinel_password, sentinel_limit, failure);
    redisReply *reply =
        redis ? redis_call(redis, failure, "SENTINEL get-master-addr-by-name %s", url->master)
              : NULL;
    bool known = reply && reply->elements == 2 && reply->element[0]->str && reply->element[1]->str;
    if (known) {
        snprintf(master->host, sizeof master->host, "%s", reply->element[0]->str);
        master->port = (uint16_t)strtoul(reply->element[1]->str, NULL, 10);
    } else if (reply) {
        failure_set(failure, "the sentinel at %s knows no master called %s", sentinel->host,
                    url->master);
    }
    redis_succeeded(reply);
    redisFree(redis);
    return known;
}

/* A sentinel's word can be old. */
static bool is_master(redisContext *redis, struct failure *failure)
{
    redisReply *role = redis_call(redis, failure, "ROLE");
    bool master = role && role->elements && role->element[0]->str &&
                  strcmp(role->element[0]->str, "master") == 0;
    return redis_succeeded(role) &&
           (master || FAIL(failure, "Redis: the sentinels are still choosing a master"));
}

/* When sentinels demote a master they also hang up on its clients, which then come here again. */
static redisContext *connect_to_master(const struct redis_url *url, struct failure *failure)
{
    for (size_t i = 0; i < url->sentinel_count; i++) {
        struct redis_place master;
        redisContext *redis =
            ask_for_master(url, &url->sentinels[i], &master, failure)
                ? connect_to(&master, url->user, url->password, reply_limit, failure)
                : NULL;
        if (redis && is_master(redis, failure))
            return redis;
        redisFree(redis);
    }
    return NULL;
}

redisContext *redis_connect(const struct redis_url *url, struct failure *failure)
{
    redisContext *redis = url->sentinel_count ? connect_to_master(url, failure)
                                              : connect_to(&url->place, url->user, url->password,
                                                           reply_limit, failure);
    if (!redis || !url->database ||
        redis_succeeded(redis_call(redis, failure, "SELECT %d", (int)url->database)))
        return redis;
    redisFree(redis);
    return NULL;
}

char *redis_escape(struct span name)
{
    char *escaped = NEW_ARRAY(char, 3 * name.size + 1), *out = escaped;
    for (const u8 *in = name.data, *end = in + name.size; in < end; in++) {
        if (isalnum(*in) || *in == '_' || *in == '-' || *in == '.' || *in == '@')
            *out++ = (char)*in;
        else
            out += snprintf(out, 4, "%%%02X", *in);
    }
    return escaped;
}

struct redis_key redis_node_key(unsigned node)
{
    struct redis_key key;
    snprintf(key.text, sizeof key.text, "assay:node:%u", node);
    return key;
}

struct redis_key redis_cursor_field(uint64_t journal_id)
{
    struct redis_key field;
    snprintf(field.text, sizeof field.text, "cursor:%016" PRIx64, journal_id);
    return field;
}

bool redis_number(redisContext *redis, const char *key, const char *field, uint64_t *number,
                  struct failure *failure)
{
    redisReply *reply = redis_call(redis, failure, "HGET %s %s", key, field);
    if (!reply)
        return false;
    *number = 0;
    bool read = reply->type != REDIS_REPLY_STRING || parse_unsigned(reply->str, INT64_MAX, number);
    freeReplyObject(reply);
    return read || FAIL(failure, "Redis: %s in %s is not a number", field, key);
}
