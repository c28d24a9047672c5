/* Finds shares in a node's journal. */
#ifndef SERVER_STATS_INQUIRY_H
#define SERVER_STATS_INQUIRY_H

#include "server/ledger/walk.h"

/* A share, with copies of all that is needed to hash it again. */
struct exhibit {
    struct record_reader records; /* which point into `payload` */
    struct buffer payload, block;
};

/* Start with the first group set and all else zero. An empty span matches anything. */
struct inquiry {
    struct path directory;
    struct span pool, miner, worker, job, nonce;
    u32 verdicts; /* a bit for each that is wanted */
    struct period period;
    u64 focus; /* of more than `limit` shares, those nearest to this time are kept */
    size_t limit;

    struct exhibit *exhibits; /* oldest first */
    size_t count;
    u64 matches, gaps;
};

bool inquiry_run(struct inquiry *inquiry, struct failure *failure);
void inquiry_free(struct inquiry *inquiry);

#endif
