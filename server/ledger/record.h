/* Verdicts as the journal stores them; docs/storage.md gives the format. A frame's payload stands
 * alone: a worker or job record applies to the share records after it in that frame. */
#ifndef SERVER_LEDGER_RECORD_H
#define SERVER_LEDGER_RECORD_H

#include "hashcore/target.h"
#include "proto/verdict.h"
#include "server/base/fields.h"

struct worker_record {
    struct span pool, miner, worker, address;
};

struct job_record {
    struct span algo, id, blob;
    u64 height, target;
    struct work difficulty; /* below 2^64 */
};

struct share_record {
    u64 unix_milliseconds;
    enum verdict verdict;
    bool has_job;
    struct span nonce, claim;
    struct span hash; /* ours, if it is not the claim */
};

void record_worker(struct buffer *payload, const struct worker_record *worker);
void record_job(struct buffer *payload, const struct job_record *job);
void record_share(struct buffer *payload, const struct share_record *share);

/* A block that Stratum V1 jobs refer to, as block_encode gives it. Counting does not need it. */
void record_block(struct buffer *payload, struct span block);

enum record_type {
    RECORD_END,
    RECORD_WORKER,
    RECORD_JOB,
    RECORD_SHARE,
    RECORD_BLOCK,
    RECORD_UNREADABLE
};

/* Start with `fields.rest` as the payload and all else zero. Spans point into the payload. */
struct record_reader {
    struct fields fields;
    struct worker_record worker;
    struct job_record job;
    struct share_record share;
    struct span block;
};

/* Reads one record into the member of its type. */
enum record_type record_next(struct record_reader *reader);

#endif
