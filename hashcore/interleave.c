#include "hashcore/interleave.h"

#include "hashcore/engine.h"

enum { SAMPLES_PER_TRIAL = 16 };

static unsigned best_up_to(const struct interleave *tuner, size_t limit)
{
    unsigned best = 1;
    for (unsigned ways = 2; ways <= CN_MAX_WAYS && ways <= limit; ways++) {
        double seconds = tuner->seconds_each[ways];
        if (seconds > 0 && seconds < tuner->seconds_each[best])
            best = ways;
    }
    return best;
}

unsigned interleave_best(const struct interleave *tuner)
{
    return best_up_to(tuner, CN_MAX_WAYS);
}

unsigned interleave_choose(const struct interleave *tuner, size_t available)
{
    unsigned best = best_up_to(tuner, available);
    if (tuner->seconds_each[best] == 0)
        return best;
    bool can_widen = best < CN_MAX_WAYS && best < available;
    unsigned phase = tuner->samples % (2 * SAMPLES_PER_TRIAL);
    if (can_widen && (tuner->seconds_each[best + 1] == 0 || phase == 0))
        return best + 1;
    return best > 1 && phase == SAMPLES_PER_TRIAL ? best - 1 : best;
}

void interleave_record(struct interleave *tuner, unsigned ways, double seconds)
{
    tuner->seconds_each[ways] = smooth(tuner->seconds_each[ways], seconds / ways);
    tuner->samples++;
}
