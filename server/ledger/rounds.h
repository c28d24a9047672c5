/* Sums accepted work by pool, height and miner, and turns it and the pools' blocks into operations
 * for rounds.lua. */
#ifndef SERVER_LEDGER_ROUNDS_H
#define SERVER_LEDGER_ROUNDS_H

#include "server/ledger/record.h"
#include "server/ledger/redis.h"

/* One miner's work at one height. */
struct stake {
    struct stake *next;
    const char *miner;
    u64 height;
    struct work work;
};

/* One pool's stakes. Zeroed, it is empty. */
struct stakes {
    struct stake *first;
};

/* `miner` is escaped, and lasts until the stakes are drained. `latest` is that miner's own place to
 * keep its stake between calls, NULL at first. */
void stakes_add(struct stakes *stakes, struct stake **latest, const char *miner, u64 height,
                struct work work);

/* Adds the operations to `call` and empties `stakes`. */
void stakes_drain(struct stakes *stakes, const char *pool, struct script_call *call);

/* It must come before the stakes in a call, and no call takes two. */
void find_add_operation(const struct find_record *find, struct script_call *call);

#endif
