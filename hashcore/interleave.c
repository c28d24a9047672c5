#include "hashcore/interleave.h"

#include "hashcore/engine.h"

enum { TURNS_PER_TRIAL = 16 };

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

/* Each level of cache makes a dip of its own, so every width is tried, not only the neighbours of
 * the best. */
unsigned interleave_choose(const struct interleave *tuner, size_t available, unsigned workers)
{
    for (unsigned ways = 1; ways <= CN_MAX_WAYS && ways <= available; ways++)
        if (tuner->seconds_each[ways] == 0)
            return ways;
    /* Cores share caches, so a trial lasts until all of them have run it side by side. */
    unsigned turn = tuner->samples / (2 * workers - 1), round = turn / TURNS_PER_TRIAL;
    unsigned best = best_up_to(tuner, available);
    unsigned trial = 1 + round % CN_MAX_WAYS;
    /* A width that was far behind is tried again more rarely, as each trial of it is a real loss.
     */
    bool is_close = tuner->seconds_each[trial] < 1.5 * tuner->seconds_each[best];
    bool is_due = turn % TURNS_PER_TRIAL == 0 && (is_close || round / CN_MAX_WAYS % 4 == 0);
    return is_due && trial <= available ? trial : best;
}

void interleave_record(struct interleave *tuner, unsigned ways, double seconds)
{
    double *average = &tuner->seconds_each[ways], each = seconds / ways;
    /* Noise only ever adds time, so good news is believed sooner than bad. */
    *average = each < *average ? (*average + each) / 2 : smooth(*average, each);
    tuner->samples++;
}
