/* A running server: all the parts, started and stopped in order. For the main thread, which must
 * have called catch_signals. */
#ifndef SERVER_NODE_H
#define SERVER_NODE_H

#include "proto/verdict.h"
#include "server/chain/status.h"
#include "server/config/config.h"
#include "server/connections/pool_counters.h"

struct node;
struct script;

/* Since the node started. */
struct node_counts {
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t junk;
    struct histogram journal_batches; /* shares handed to the journal together */
    struct {
        const char *name; /* good until node_stop */
        uint64_t hashed;
        struct engine_report report;
    } engines[MAX_ENGINES];
    size_t engine_count;
};

/* Returns once every port listens. A first start waits for Redis; a request to stop ends that wait
 * as a failure. `config` must outlive the node, as must `script`, which is NULL but in a replay. */
struct node *node_start(const struct config *config, const struct script *script,
                        struct failure *failure);
/* Answers what is in flight, sends Redis the rest and frees the node. */
void node_stop(struct node *node);

/* Takes on what can change, or nothing if the file has a mistake. It logs which. */
void node_reload(struct node *node, const char *path);

/* The rest may be called from any thread. */

/* The latest. It stays good until node_stop. */
const struct config *node_config(const struct node *node);
void node_set_draining(struct node *node, bool draining);
bool node_is_draining(const struct node *node);
struct warden *node_warden(const struct node *node);
struct verifier *node_verifier(const struct node *node);
struct node_counts node_counts(const struct node *node);

/* `counters` is zeroed to begin with. */
void node_pool_counters(const struct node *node, size_t pool, struct pool_counters *counters);
struct source_status node_source_status(const struct node *node, size_t pool);
/* These two are NULL on a node without pools. */
struct journal *node_journal(const struct node *node);
struct recorder *node_recorder(const struct node *node);
union address node_address(const struct node *node, size_t port);

#endif
