/* Sums over time, at three resolutions and of bounded size. The stored form is what statistics.lua
 * merges; docs/statistics.md gives it. */
#ifndef SERVER_LEDGER_HISTORY_H
#define SERVER_LEDGER_HISTORY_H

#include "proto/fields.h"
#include "proto/verdict.h"
#include "server/base/sockets.h"

enum { HISTORY_TIERS = 3, HISTORY_FINEST_SECONDS = 10, HISTORY_COLUMNS_MAX = 32 };

struct history_shape {
    size_t columns;
    size_t kept[HISTORY_TIERS]; /* buckets of 10 seconds, 5 minutes and an hour */
};

/* A pool has a column for each verdict. A miner or worker has one for all rejections. */
enum { COLUMN_HASHES, COLUMN_ACCEPTED, COLUMN_REJECTED };
#define POOL_BUCKETS 91, 289, 169
extern const struct history_shape pool_history, account_history;

/* Start with `shape` set and all else zero. */
struct history {
    const struct history_shape *shape;
    double best;                 /* the difficulty that the best share would have met */
    u64 last_milliseconds;       /* of the latest share */
    struct address_text address; /* that share's, for a worker */
    /* Buckets, newest first and only those in use. Each is doubles: its start, then its columns. */
    struct buffer tiers[HISTORY_TIERS];
};

void history_add(struct history *history, u64 unix_seconds, const double *columns);
void history_free(struct history *history);

/* The columns' sums for the `seconds` up to `now`. A bucket that is partly in counts in part. */
void history_sum(const struct history *history, double now, u32 seconds, double *sums);

/* The seconds in each of the finest buckets that reach so far back, or 0 if none do. */
u32 history_step(const struct history_shape *shape, u32 seconds);
/* The columns of the bucket of `step` seconds that starts at `start`; zeros if it is not in use. */
const double *history_bucket(const struct history *history, u32 step, u64 start);

void history_encode(struct buffer *out, const struct history *history);
/* Into an empty history. Bytes that are no history of its shape leave it empty. */
void history_decode(struct history *history, struct span encoded);

#endif
