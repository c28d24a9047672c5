/* Holds the counters of a pool's miners and workers, and its open round, to the journal. */
#ifndef SERVER_AUDIT_ACCOUNTS_H
#define SERVER_AUDIT_ACCOUNTS_H

#include "server/audit/counts.h"
#include "server/audit/view.h"

/* Zeroed to begin with. */
struct accounts {
    json_t *places;       /* in `list`, by the end of the key: miner:MINER or worker:MINER:WORKER */
    struct buffer list;   /* of struct account */
    struct buffer name;   /* scratch */
    size_t miner, worker; /* of the last worker record */
    u64 first_cursor;     /* before the keys were listed */
    u64 unlisted[2];      /* shares that no worker's key counts, and no miner's */

    /* Work is surely in the open round if it is after this sequence, and of this height or more. */
    u64 round_since, round_height;
    struct work round_work;
};

/* Before the totals are read, so that those hold all that is in the accounts. */
bool accounts_read(struct accounts *accounts, struct view *view);

/* The names are escaped, and apply to the shares that follow. */
void accounts_take_worker(struct accounts *accounts, const char *miner, const char *worker);
void accounts_add_share(struct accounts *accounts, u64 sequence,
                        const struct record_reader *records);

/* `elsewhere` is the part of `totals` that is not from the shares that were added. */
void accounts_check(const struct accounts *accounts, const struct counts *totals,
                    const struct counts *elsewhere, struct view *view);
void accounts_free(struct accounts *accounts);

#endif
