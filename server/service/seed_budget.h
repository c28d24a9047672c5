/* Paces the RandomX seeds that callers can have built, as each takes a second and 256 MiB. One
 * thread at a time. */
#ifndef SERVER_SERVICE_SEED_BUDGET_H
#define SERVER_SERVICE_SEED_BUDGET_H

#include "hashcore/target.h"

enum { SEEDS_AT_ONCE = 4, SECONDS_FOR_A_SEED = 60 };

/* Zeroed to begin with. */
struct seed_budget {
    double paid_off_at;
    struct {
        u8 seed[HASH_BYTES];
        double until;
    } building[SEEDS_AT_ONCE];
    u64 spent;
};

/* For a seed that is not ready. Returns 0 if it may be built, or else the seconds to wait. */
double seed_budget_spend(struct seed_budget *budget, const u8 seed[HASH_BYTES], double now);

#endif
