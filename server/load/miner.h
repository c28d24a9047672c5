/* One simulated miner's conversation: bytes in, bytes out, and no socket. It keeps a stock of
 * shares that it has found, knows the right verdict for all that it sends, and counts any other as
 * wrong. */
#ifndef SERVER_LOAD_MINER_H
#define SERVER_LOAD_MINER_H

#include "proto/json_text.h"
#include "proto/lines.h"
#include "proto/work.h"
#include "server/base/fifo.h"
#include "server/load/plan.h"

struct miner_job {
    u64 holders, number;
    char *id; /* as JSON */
    const struct algo *algo;
    u8 target[HASH_BYTES];
    bool takes_any_share; /* so there is nothing to find */
    /* CryptoNote */
    struct buffer blob;
    u64 height;
    u8 seed[HASH_BYTES];
    /* Stratum V1 */
    struct header_work *work;
    u32 version, time;
};

/* A counter that was tried on a job. Only CryptoNote keeps the hash. */
struct find {
    struct miner_job *job; /* held */
    u32 counter;
    _Alignas(8) u8 hash[HASH_BYTES]; /* so that finds without it line up too */
};

/* A find that is being hashed. */
struct attempt {
    struct hash_task task;
    struct miner *miner;
    struct miner_job *job;
    u32 counter, era;
    struct header_share share;
    u8 input[];
};

struct miner {
    const struct miner_dialect *dialect;
    const struct load_plan *plan;
    char *name; /* as JSON */
    bool dishonest;
    double owed[VERDICT_COUNT]; /* cheats of each kind, by the plan's mix */

    u32 era; /* rises when earlier jobs die */
    bool logged_in;
    struct miner_job *job, *stale_job;
    u32 next_counter;
    u64 next_id;
    struct fifo hits, misses; /* of struct find */
    struct fifo unanswered;
    struct lines lines;
    struct buffer output;

    char *session;             /* CryptoNote: as JSON */
    struct buffer extranonce1; /* Stratum V1 */
    u32 extranonce2_size;
    struct work difficulty;
};

struct miner_dialect {
    void (*greet)(struct miner *miner);
    /* Any message but the reply to a share. */
    bool (*read)(struct miner *miner, const json_t *message, struct failure *failure);
    void (*set_input)(struct attempt *attempt);
    /* All of a submit after its id, spoiled in whichever way earns `verdict`. */
    void (*write_submit)(struct miner *miner, const struct find *find, const char *job_id,
                         enum verdict verdict);
    const char *acceptance; /* how our server's OK goes on after its id */
    size_t find_size;
};

extern const struct miner_dialect cryptonote_miner, v1_miner;

/* `miner` is zeroed. */
void miner_open(struct miner *miner, const struct load_plan *plan, size_t number);
void miner_close(struct miner *miner);
/* Forgets the last connection, if any, and greets the server on a new one. */
void miner_connect(struct miner *miner);

static inline bool miner_is_ready(const struct miner *miner)
{
    return miner->logged_in && miner->job;
}

/* Counts replies in `report`. False if the server said something that a miner cannot go on from. */
bool miner_read(struct miner *miner, const char *bytes, size_t size, struct load_report *report,
                struct failure *failure);

/* How many more attempts should bring the stock to `wanted`, with `under_way` still to come back.
 */
u64 miner_attempts_needed(const struct miner *miner, u64 wanted, u64 under_way);
struct attempt *miner_attempt(struct miner *miner, struct hash_client *client);
/* Frees the attempt. */
void miner_keep(struct attempt *attempt);

bool miner_has_share(const struct miner *miner);
/* Sends a share, or a cheat instead of it or beside it. Its wait counts from `due`. */
void miner_submit(struct miner *miner, double due, struct load_report *report);

/* For the dialects. */
struct miner_job *miner_job_new(const json_t *id);
void miner_job_release(struct miner_job *job);
/* Takes `job`. Unless it names an algorithm, that is the plan's. */
void miner_take_job(struct miner *miner, struct miner_job *job, bool clean);
/* Takes `params`. */
void miner_call(struct miner *miner, int id, const char *method, json_t *params);
char *json_text_of(const json_t *value);
/* Says that the server refused, and what it said. Returns false. */
bool miner_refused(const json_t *reply, struct failure *failure);

#endif
