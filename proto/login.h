/* Who a miner says it is. Names are kept as sent; whoever prints one escapes it. */
#ifndef PROTO_LOGIN_H
#define PROTO_LOGIN_H

#include "proto/work.h"

#define MINER_NAME_MAX 255
#define WORKER_NAME_MAX 64
#define LOGIN_MAX 384

struct login {
    char miner[MINER_NAME_MAX + 1];
    char worker[WORKER_NAME_MAX + 1];
    bool fixes_difficulty;
    bool may_have_payment_id; /* what follows the dot is 16 or 64 hex digits */
    struct work difficulty;
};

/* `name` is MINER or MINER.WORKER, either with +DIFFICULTY. A `rig` that is not empty names the
 * worker, and d=DIFFICULTY in `password` counts if `name` has none.
 * Returns NULL, or what is wrong in words that need no JSON escaping. */
const char *login_parse(struct login *login, const char *name, const char *password,
                        const char *rig);

#endif
