/* Says which of a pool's four parts is at fault: miners, daemon, engines or Redis. */
#ifndef SERVER_STATS_HEALTH_H
#define SERVER_STATS_HEALTH_H

#include "server/ledger/recorder.h"
#include "server/node.h"

enum { SYMPTOM_SECONDS = 300 };

/* Of one pool on one node. */
struct symptoms {
    const double *verdicts; /* a count for each, over the last SYMPTOM_SECONDS */
    u64 connections;
    const struct source_status *source;
    const struct node_counts *counts;
    const struct recorder_status *recorder;
};

/* For each part, its "state" (ok, warning or failing) and a "summary" in words. */
json_t *health_value(const struct symptoms *symptoms);

#endif
