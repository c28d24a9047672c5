/* Counts of values by powers of two. One thread adds; any thread may read. Zeroed, it is empty. */
#ifndef SERVER_BASE_HISTOGRAM_H
#define SERVER_BASE_HISTOGRAM_H

#include <stdatomic.h>
#include <stdint.h>

/* Bucket i takes what is at most 2^i and fits no earlier one. The last takes all the rest. */
#define HISTOGRAM_BUCKETS 17

struct histogram {
    _Atomic uint64_t buckets[HISTOGRAM_BUCKETS], sum;
};

/* For a counter that only this thread writes. */
static inline void count_by(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    int bucket = value > 1 ? 64 - __builtin_clzll(value - 1) : 0;
    count_by(&histogram->buckets[bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1], 1);
    count_by(&histogram->sum, value);
}

static inline void histogram_merge(struct histogram *total, const struct histogram *part)
{
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        count_by(&total->buckets[i], part->buckets[i]);
    count_by(&total->sum, part->sum);
}

#endif
