/* The blocks that a journal's Stratum V1 jobs refer to. A block's record can come after a share of
 * it, so they are all collected first. */
#ifndef SERVER_AUDIT_SHELF_H
#define SERVER_AUDIT_SHELF_H

#include "server/jobs/block.h"
#include "server/ledger/walk.h"

/* Zeroed to begin with. */
struct shelf {
    u64 end;                 /* the last sequence that it has read */
    struct shelved *entries; /* by rising id */
    size_t count;
};

bool shelf_fill(struct shelf *shelf, struct path journal, struct period period,
                struct failure *failure);

/* NULL if the job needs none or there is none. It lasts as long as the shelf. */
const struct block *shelf_find(struct shelf *shelf, const struct job_record *job);
void shelf_free(struct shelf *shelf);

#endif
