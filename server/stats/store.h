/* A connection to Redis for questions. It sends commands in batches and gives their replies as
 * JSON, connects when it must, and fails at once while Redis is known to be down. One thread at a
 * time. */
#ifndef SERVER_STATS_STORE_H
#define SERVER_STATS_STORE_H

#include "server/ledger/redis.h"

#include <jansson.h>

/* Start with `url` set and all else zero. */
struct store {
    const struct redis_url *url;
    redisContext *redis;
    struct arguments commands; /* its count is of commands */
    struct failure outage;
    double retry_at;
};

/* Adds a command to the batch, in hiredis's format: each %s stays within one argument. */
void store_ask(struct store *store, const char *format, ...);

/* An array with the batch's replies, or NULL if any is an error. Its strings may hold any bytes. A
 * batch may be sent twice. */
json_t *store_answers(struct store *store, struct failure *failure);

void store_close(struct store *store);

/* Of a reply that is a string; otherwise empty. */
struct span reply_span(const json_t *reply);

/* The value of a field in a reply to HGETALL, or `fallback`. */
const char *reply_field(const json_t *reply, const char *field, const char *fallback);

#endif
