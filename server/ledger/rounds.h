/* Sums accepted work by pool, height and miner, and turns it and the pools' blocks into operations
 * for rounds.lua and blocks.lua. */
#ifndef SERVER_LEDGER_ROUNDS_H
#define SERVER_LEDGER_ROUNDS_H

#include "server/ledger/record.h"
#include "server/ledger/redis.h"

/* One miner's work at one height. */
struct stake {
    struct stake *next;
    const char *miner;
    u64 height;
    bool in_layout;
    struct work work;
};

/* One pool's stakes. Zeroed, it is empty. */
struct stakes {
    struct stake *first;
};

/* `miner` is escaped, and lasts until the stakes are drained. `latest` is that miner's own place to
 * keep its stake between calls, NULL at first. */
void stakes_add(struct stakes *stakes, struct stake **latest, const char *miner, u64 height,
                bool in_layout, struct work work);

/* Adds the operations to `call` and empties `stakes`. */
void stakes_drain(struct stakes *stakes, const char *pool, struct script_call *call);

/* It must come before the stakes in a call, and no call takes two. `was_lost` says that Redis may
 * have had this record before. */
void find_add_operation(const struct find_record *find, bool was_lost, bool in_layout,
                        struct script_call *call);

/* Starts an operation whose key is the pool's open round. */
void round_start_operation(struct script_call *call, struct span pool, const char *operation);

void arguments_add_work(struct arguments *arguments, struct work work, struct buffer *scratch);

#endif
