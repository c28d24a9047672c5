#include "server/load/latencies.h"

#include <math.h>
#include <stddef.h>

#define SHORTEST 1e-6
#define STEP 1.005

void latencies_add(struct latencies *latencies, double seconds)
{
    double bucket = ceil(log(fmax(seconds / SHORTEST, 1)) / log(STEP));
    latencies->buckets[(size_t)fmin(bucket, LATENCY_BUCKETS - 1)]++;
    latencies->count++;
}

double latencies_quantile(const struct latencies *latencies, double part)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        seen += latencies->buckets[i];
        if (seen && (double)seen >= part * (double)latencies->count)
            return SHORTEST * pow(STEP, (double)i);
    }
    return 0;
}

void latencies_merge(struct latencies *into, const struct latencies *from)
{
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        into->buckets[i] += from->buckets[i];
    into->count += from->count;
}
