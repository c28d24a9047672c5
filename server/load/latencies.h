/* A histogram of waits, from a microsecond to an hour, good to half a percent. Starts zeroed. */
#ifndef SERVER_LOAD_LATENCIES_H
#define SERVER_LOAD_LATENCIES_H

#include <stdint.h>

#define LATENCY_BUCKETS 4500

struct latencies {
    uint64_t buckets[LATENCY_BUCKETS];
    uint64_t count;
};

void latencies_add(struct latencies *latencies, double seconds);
void latencies_merge(struct latencies *into, const struct latencies *from);
/* The wait that `part` of all waits were within. */
double latencies_quantile(const struct latencies *latencies, double part);

#endif
