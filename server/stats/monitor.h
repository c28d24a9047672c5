/* Watches a running node from a thread of its own: keeps each pool's recent verdicts and latencies,
 * and reports the node's health to Redis so that any node can show it. The functions between start
 * and stop may be called from any thread, and never wait for Redis. */
#ifndef SERVER_STATS_MONITOR_H
#define SERVER_STATS_MONITOR_H

#include "server/node.h"

/* A hash with each node's latest report on the pool, as JSON. */
#define NODES_KEY "assay:{%s}:nodes"

struct monitor;

/* Both must outlive it. */
struct monitor *monitor_start(const struct config *config, const struct node *node);
void monitor_stop(struct monitor *monitor);

/* Whether miners should be sent here for `pool`, or if that is NULL, for every pool. */
bool monitor_is_ready(struct monitor *monitor, const struct pool_config *pool, struct failure *why);

/* These two are as docs/openapi.json gives them. */
json_t *monitor_node(struct monitor *monitor);
json_t *monitor_latency(struct monitor *monitor, const struct pool_config *pool, u32 seconds);

/* The recent reports among the values of NODES_KEY, by node. */
json_t *reports_read(const json_t *values);

#endif
