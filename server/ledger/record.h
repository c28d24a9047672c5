/* Verdicts as the journal stores them; docs/storage.md gives the format. A frame's payload stands
 * alone: a worker or job record applies to the share records after it in that frame. */
#ifndef SERVER_LEDGER_RECORD_H
#define SERVER_LEDGER_RECORD_H

#include "hashcore/target.h"
#include "proto/verdict.h"
#include "proto/work.h"

#include <string.h>

/* Up to 65,535 bytes, not NUL-terminated. Empty for a value that is absent. */
struct span {
    const void *data;
    size_t size;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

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

enum record_type { RECORD_END, RECORD_WORKER, RECORD_JOB, RECORD_SHARE, RECORD_UNREADABLE };

/* Start with `rest` as the payload and all else zero. Spans point into the payload. */
struct record_reader {
    struct span rest;
    bool overrun;
    struct worker_record worker;
    struct job_record job;
    struct share_record share;
};

/* Reads one record into the member of its type. */
enum record_type record_next(struct record_reader *reader);

#endif
