/* A share whose hash, as the CPU found it, meets the network's target. */
#ifndef SERVER_JOBS_SOLUTION_H
#define SERVER_JOBS_SOLUTION_H

#include "proto/login.h"
#include "server/jobs/block.h"

struct solution {
    struct block *block;              /* held */
    u8 extranonce[V1_RESERVED_BYTES]; /* as much as the block has room for */
    u32 version, time;                /* for Stratum V1 */
    u32 nonce;
    u8 hash[HASH_BYTES];
    u64 unix_milliseconds;
    char miner[MINER_NAME_MAX + 1], worker[WORKER_NAME_MAX + 1];
};

#endif
