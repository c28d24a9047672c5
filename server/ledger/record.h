/* Verdicts as the journal stores them; docs/storage.md gives the format. A frame's payload stands
 * alone: a worker or job record applies to the share records after it in that frame. */
#ifndef SERVER_LEDGER_RECORD_H
#define SERVER_LEDGER_RECORD_H

#include "hashcore/target.h"
#include "proto/fields.h"
#include "proto/verdict.h"

struct worker_record {
    struct span pool, miner, worker, address;
};

struct job_record {
    struct span algo, id, blob;
    struct span seed; /* for RandomX */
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

/* The journal stores these numbers: add at the end only. */
enum find_state { FIND_PENDING, FIND_CONFIRMED, FIND_ORPHANED, FIND_REFUSED, FIND_STATES };

static inline const char *find_state_name(enum find_state state)
{
    static const char *const names[FIND_STATES] = {"pending", "confirmed", "orphaned", "refused"};
    return names[state];
}

/* What has become of a block that the pool found. It ends its frame. */
struct find_record {
    struct span pool, miner, worker;
    struct span id, hash, transaction_id; /* in hex, as the chain's daemon prints them */
    struct span difficulty;               /* the network's, as a decimal number */
    struct span answer;                   /* the daemon's */
    u64 height, unix_milliseconds, reward;
    enum find_state state;
    bool settled; /* the state will not change again */
};

void record_find(struct buffer *payload, const struct find_record *find);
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
    RECORD_SEEDED_JOB, /* record_next gives it as RECORD_JOB */
    RECORD_FIND,
    RECORD_UNREADABLE
};

/* Start with `fields.rest` as the payload and all else zero. Spans point into the payload. */
struct record_reader {
    struct fields fields;
    struct worker_record worker;
    struct job_record job;
    struct share_record share;
    struct span block;
    struct find_record find;
};

/* Reads one record into the member of its type. */
enum record_type record_next(struct record_reader *reader);

/* Adds the records of `payload` to `out` with every verdict made `busy`, and without found blocks.
 */
void records_turn_busy(struct buffer *out, struct span payload);

#endif
