/* The blocks that a pool has found, from the share until the chain has settled them. Each goes to
 * every daemon at once, and again to those that gave no answer. Each change of state goes to the
 * journal, and from there to Redis. It runs on the source's loop.
 *
 *     found -> pending <-> orphaned -> settled as confirmed, orphaned or refused
 *           -> refused  -^                                                        */
#ifndef SERVER_CHAIN_FINDS_H
#define SERVER_CHAIN_FINDS_H

#include "server/chain/find_store.h"
#include "server/chain/source.h"
#include "server/jobs/solution.h"
#include "server/ledger/journal.h"

#include <sys/queue.h>

struct finds {
    struct source *source;
    struct journal *journal;
    struct office *office;
    struct find_store store;
    struct mailbox journalled;
    uv_timer_t timer;
    LIST_HEAD(, find) all;
    bool looking; /* one question at a time leaves the daemon to more urgent calls */
};

/* Set `source`, `journal` and `office` first. It must be stopped and freed even if this fails. */
bool finds_start(struct finds *finds, const char *data_dir, struct failure *failure);

void finds_add(struct finds *finds, const struct solution *solution);

/* Does what is due. Call it when the source's tip may have moved. */
void finds_review(struct finds *finds);

/* Once the source is stopping and all errands are back. */
void finds_free(struct finds *finds);

#endif
