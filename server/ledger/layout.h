/* Operations for layout.lua, which writes a front end's keys. */
#ifndef SERVER_LEDGER_LAYOUT_H
#define SERVER_LEDGER_LAYOUT_H

#include "server/config/config.h"
#include "server/ledger/record.h"
#include "server/ledger/redis.h"

/* One worker's shares of a few seconds. */
struct stint {
    const char *miner, *worker; /* escaped */
    const char *address;
    u64 last_milliseconds, accepted, rejected;
    struct work work, rejected_work;
};

/* Whether a front end should show a share with this verdict as the miner's mistake. */
static inline bool is_miners_mistake(enum verdict verdict)
{
    return verdict != VERDICT_ACCEPTED && verdict != VERDICT_BUSY &&
           verdict != VERDICT_UNAUTHORIZED;
}

/* It must come before the pool's stints, block and stakes. It adds nothing without a layout. */
void layout_add_operation(const struct pool_config *pool, struct script_call *call);

/* It must come after the worker's account. */
void stint_add_operation(const struct stint *stint, const char *pool, struct script_call *call);

#endif
