/* Copies the journal into Redis, exactly once, on a thread of its own. Redis holds the cursor and
 * moves it in the same step as the counters. So counting needs no memory here: each time the
 * recorder asks Redis where it is and sends what follows, and that covers every kind of fault. */
#ifndef SERVER_LEDGER_RECORDER_H
#define SERVER_LEDGER_RECORDER_H

#include "server/config/config.h"
#include "server/ledger/journal.h"

#define IDLE_KEY_SECONDS (30 * 24 * 3600) /* for which a miner's or a worker's keys outlive it */

struct recorder;

/* `epoch` is kept in Redis for the day that the node loses its disk. */
struct recorder *recorder_start(const struct config *config, struct journal *journal,
                                uint32_t epoch);
/* Takes a few seconds at most to send the rest. What stays unsent goes at the next start. */
void recorder_stop(struct recorder *recorder);

struct recorder_status {
    struct failure trouble; /* empty while recording works */
    /* Journal that Redis lacks. Until Redis first answers, only this run's is known. */
    u64 backlog_bytes;
    double lag_seconds; /* since Redis last had everything */
    u64 gaps;           /* met in this run */
};

/* From any thread. It never waits for Redis. */
struct recorder_status recorder_status(struct recorder *recorder);

#endif
