#include "server/service/seed_budget.h"

#include <math.h>
#include <string.h>

/* Those who ask for the same seed meanwhile share the one build. */
#define BUILD_SECONDS 15.0

double seed_budget_spend(struct seed_budget *budget, const u8 seed[HASH_BYTES], double now)
{
    for (size_t i = 0; i < SEEDS_AT_ONCE; i++)
        if (now < budget->building[i].until && !memcmp(budget->building[i].seed, seed, HASH_BYTES))
            return 0;
    double debt = fmax(budget->paid_off_at - now, 0) + SECONDS_FOR_A_SEED;
    if (debt > SEEDS_AT_ONCE * SECONDS_FOR_A_SEED)
        return debt - SEEDS_AT_ONCE * SECONDS_FOR_A_SEED;
    budget->paid_off_at = now + debt;
    size_t place = budget->spent++ % SEEDS_AT_ONCE;
    memcpy(budget->building[place].seed, seed, HASH_BYTES);
    budget->building[place].until = now + BUILD_SECONDS;
    return 0;
}
