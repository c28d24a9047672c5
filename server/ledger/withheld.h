/* Blocks that Redis had and lost, which reach a payer again only on the operator's word. */
#ifndef SERVER_LEDGER_WITHHELD_H
#define SERVER_LEDGER_WITHHELD_H

#include "server/config/config.h"
#include "server/ledger/redis.h"

/* Takes record.lua's reply, which may be NULL, and logs the blocks that the call withheld. */
bool withheld_log(redisReply *reply);

/* If Redis no longer has the block of this entry from a pool's list of closings, marks its round
 * off again and withholds it. A block found before `since_milliseconds` is let be. */
bool withheld_recall(redisContext *redis, const struct pool_config *pool, const char *closing,
                     u64 since_milliseconds, struct failure *failure);

/* A released block goes to the payer; a dismissed one does not. */
bool withheld_decide(redisContext *redis, const struct pool_config *pool, const char *id,
                     bool release, struct failure *failure);

#endif
