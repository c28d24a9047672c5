/* What a node has seen of one pool since it started. */
#ifndef SERVER_CONNECTIONS_POOL_COUNTERS_H
#define SERVER_CONNECTIONS_POOL_COUNTERS_H

#include "proto/verdict.h"
#include "server/base/histogram.h"

struct pool_counters {
    _Atomic uint64_t verdicts[VERDICT_COUNT];
    _Atomic uint64_t connections; /* open now */
    struct histogram latency;     /* milliseconds from reading a share to its synced verdict */
    struct histogram batches;     /* shares handed to the engines together */
};

#endif
