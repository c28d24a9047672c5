/* One simulated miner's conversation: bytes in, bytes out, and no socket. */
#ifndef SERVER_LOAD_MINER_H
#define SERVER_LOAD_MINER_H

#include "proto/cryptonote_job.h"
#include "proto/lines.h"
#include "server/load/swarm.h"

struct miner_job {
    char id[64];
    const struct algo *algo;
    u64 height;
    struct cn_target target;
    u32 blob_size;
    u8 blob[ALGO_MAX_INPUT];
};

/* One nonce to try. If it meets the target, it waits in its miner's stock as a share. */
struct attempt {
    struct hash_task task;
    struct miner *miner;
    char job_id[64];
    u64 height;
    u8 input[];
};

/* Zeroed to begin with. */
struct miner {
    bool dishonest;
    char session[64]; /* empty before login */
    struct miner_job job;
    char stale_job_id[64];
    u32 next_nonce;
    u64 requests, cheats;
    struct queue stock;
    struct queue unanswered;
    struct lines lines;
    struct buffer output;
};

void miner_log_in(struct miner *miner, const char *login);

/* Counts replies in `report`. False if the server said something that a miner cannot go on from. */
bool miner_read(struct miner *miner, const char *bytes, size_t size, struct swarm_report *report,
                struct failure *failure);

struct attempt *miner_next_attempt(struct miner *miner, struct hash_client *client);

static inline struct attempt *attempt_of(struct link *link)
{
    return CONTAINER_OF(task_of(link), struct attempt, task);
}

/* Sends the oldest share in stock, and if dishonest may cheat instead of it or beside it. Its wait
 * counts from `due`. */
void miner_submit(struct miner *miner, double due, struct swarm_report *report);

void miner_drop_stale_stock(struct miner *miner);
void miner_free(struct miner *miner);

#endif
