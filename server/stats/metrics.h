/* A node's counters in Prometheus's text format. No label holds a miner's text. */
#ifndef SERVER_STATS_METRICS_H
#define SERVER_STATS_METRICS_H

#include "server/node.h"

/* From any thread. It never waits for Redis. */
void metrics_write(struct buffer *out, const struct config *config, const struct node *node,
                   bool ready);

#endif
