/* Finds how many hashes a core should interleave. The answer depends on the caches and on what the
 * other cores are doing, so it is measured on real work and checked again now and then. */
#ifndef HASHCORE_INTERLEAVE_H
#define HASHCORE_INTERLEAVE_H

#include "hashcore/host.h"

/* Zeroed to begin with. */
struct interleave {
    double seconds_each[CN_MAX_WAYS + 1]; /* by number of ways; 0 until tried */
    unsigned samples;
};

/* The number of ways with the least time for each hash, of those tried. */
unsigned interleave_best(const struct interleave *tuner);

/* How many ways to run next, when `available` items are there to take. */
unsigned interleave_choose(const struct interleave *tuner, size_t available, unsigned workers);

void interleave_record(struct interleave *tuner, unsigned ways, double seconds);

#endif
