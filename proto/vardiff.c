#include "proto/vardiff.h"

#include <math.h>

#define LEAST_SECONDS 1.0 /* between changes, so that a miner's shares keep up with its jobs */
#define LEAST_SHARES_TO_RISE 8.0
#define LONGEST_WINDOW 64.0 /* in expected shares */
#define OVERLOAD_SLOWDOWN 4.0

double vardiff_review(struct vardiff *vardiff, double difficulty, double share_seconds, double now,
                      bool overloaded)
{
    double elapsed = now - vardiff->since;
    if (elapsed < LEAST_SECONDS)
        return 1;
    double expected = elapsed / share_seconds / (overloaded ? OVERLOAD_SLOWDOWN : 1);
    double seen = vardiff->work / difficulty;
    /* Shares are a Poisson process: within two standard deviations it is only luck. */
    double luck = 2 * sqrt(expected);
    bool too_many = seen > expected + luck && seen >= LEAST_SHARES_TO_RISE;
    bool too_few = seen < expected - luck;
    if (too_many || too_few) {
        *vardiff = (struct vardiff){.since = now};
        return fmin(fmax(seen / expected, overloaded ? 1 : VARDIFF_MOST_DOWN), VARDIFF_MOST_UP);
    }
    if (expected > LONGEST_WINDOW) /* forget half, so that a change of pace still shows soon */
        *vardiff = (struct vardiff){.since = now - elapsed / 2, .work = vardiff->work / 2};
    return 1;
}
