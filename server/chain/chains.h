/* The thread that follows every pool's chain. It tells the shards what to mine, and takes their
 * solutions and questions. But for start and stop, calls may come from any thread. */
#ifndef SERVER_CHAIN_CHAINS_H
#define SERVER_CHAIN_CHAINS_H

#include "server/chain/address_desk.h"
#include "server/jobs/solution.h"

struct chains;
struct services;
struct shard;

/* Returns once each pool has work, or all its daemons have failed once. */
struct chains *chains_start(struct services *services, struct shard *const *shards,
                            struct failure *failure);

/* After this the shards get nothing from it but answers to their questions. */
void chains_leave_shards(struct chains *chains);

/* Once the shards are gone. Blocks on their way to a daemon get a few seconds more. */
void chains_stop(struct chains *chains);

/* Takes the solution's hold on its block. */
void chains_submit(struct chains *chains, const struct pool_config *pool,
                   const struct solution *solution);
void chains_ask(struct chains *chains, const struct pool_config *pool, struct inquiry *inquiry);

struct source_status chains_status(struct chains *chains, size_t pool);

#endif
