/* Blocking calls to Redis, with time limits. Never for use on a loop. */
#ifndef SERVER_LEDGER_REDIS_H
#define SERVER_LEDGER_REDIS_H

#include "hashcore/failure.h"
#include "proto/fields.h"
#include "server/config/redis_url.h"

#include <hiredis/hiredis.h>

/* Arguments of a command, already in Redis's wire format. Zeroed to begin with. */
struct arguments {
    struct buffer wire;
    size_t count;
};

struct script_call {
    struct arguments keys, values;
};

void arguments_add(struct arguments *arguments, const void *bytes, size_t size);
void arguments_add_text(struct arguments *arguments, const char *text);
void arguments_add_number(struct arguments *arguments, uint64_t number);

/* Logs in and selects the database. */
redisContext *redis_connect(const struct redis_url *url, struct failure *failure);

/* These return a reply for the caller to free, or NULL; an error reply is a failure. */
redisReply *redis_call(redisContext *redis, struct failure *failure, const char *format, ...);
redisReply *redis_call_with(redisContext *redis, struct failure *failure, size_t count,
                            const char **arguments);
redisReply *redis_receive(redisContext *redis, struct failure *failure);

/* Returns once it is sent; redis_receive gives its reply. */
bool redis_send_script(redisContext *redis, const char *sha, const struct arguments *keys,
                       const struct arguments *values, struct failure *failure);

/* Frees a reply whose content does not matter. False if there was none. */
bool redis_succeeded(redisReply *reply);

/* Percent-encoded, so that no name can hold a separator, a pattern or markup. To be freed. */
char *redis_escape(struct span name);

struct redis_key {
    char text[64];
};

/* The hash of a node's epoch and cursors. */
struct redis_key redis_node_key(unsigned node);
/* The field of a journal's cursor, there and in a pool's copies. */
struct redis_key redis_cursor_field(uint64_t journal_id);

/* Reads a number from a hash; 0 if it is not there. */
bool redis_number(redisContext *redis, const char *key, const char *field, uint64_t *number,
                  struct failure *failure);

#endif
