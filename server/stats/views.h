/* The one reader of a pool's statistics, for the API and `assay stats`. docs/openapi.json gives
 * each answer's form. A view asks Redis for keys by name only, and for a bounded amount. */
#ifndef SERVER_STATS_VIEWS_H
#define SERVER_STATS_VIEWS_H

#include "server/stats/question.h"
#include "server/stats/store.h"

/* Returns the answer, or NULL and why not. */
typedef json_t *view(struct store *store, const struct question *question, struct refusal *refusal);

view view_pools, view_pool;
/* Of the question's worker, else its miner; view_history, failing both, of its pool. */
view view_account, view_history;

/* These give a page: the list under its own name, and "next" as the cursor for more, or null. */
view view_accounts; /* "workers" if the question has a miner, else "miners" */
view view_blocks, view_shares;

/* For views. What follows a key's kind for the question's miner or worker, such as ":alice:rig". */
struct key_suffix {
    char text[1024];
};

struct key_suffix suffix_of(const char *miner, const char *worker);

/* For views that page by rank. */
bool cursor_rank(const struct question *question, u64 *rank, struct refusal *refusal);
json_t *page_value(const char *name, json_t *items, u64 total, u64 next_rank);

#endif
