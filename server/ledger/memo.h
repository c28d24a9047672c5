/* What a node keeps on its own disk about Redis, since a Redis that has lost data cannot say what
 * it had: which of this node's block records got there, which blocks of any node closed rounds, and
 * where in the journal each pool's layout starts. One thread at a time.
 *
 * A record's call can run although its reply is lost. So first the node offers it: it puts a random
 * token in Redis and on its disk. If Redis later has the token and not the record, the call did not
 * run. If it has neither, it has lost data, and may have had the record. */
#ifndef SERVER_LEDGER_MEMO_H
#define SERVER_LEDGER_MEMO_H

#include "server/config/config.h"
#include "server/ledger/redis.h"

struct memo;

/* A layout that is new starts at `first_sequence`. Any failure shows again in memo_compare. */
struct memo *memo_open(const struct config *config, u64 first_sequence);
void memo_close(struct memo *memo);

/* Call it before each run of calls; Redis has the journal up to `recorded`. It marks off again the
 * rounds whose blocks Redis has lost. The functions below need one success of this. */
bool memo_compare(struct memo *memo, redisContext *redis, u64 recorded, struct failure *failure);

/* Whether Redis may once have had the block record in this frame. */
bool memo_was_delivered(const struct memo *memo, u64 sequence);

bool memo_is_in_layout(const struct memo *memo, const struct pool_config *pool, u64 sequence);

/* Call it just before sending a call that ends with the block record in this frame. */
bool memo_offer(struct memo *memo, redisContext *redis, u64 sequence, struct failure *failure);

/* Redis has the journal up to `recorded`. */
void memo_note_recorded(struct memo *memo, u64 recorded);

#endif
