/* What a connection's conversation is in either dialect: workers, difficulty and jobs. */
#ifndef SERVER_CONNECTIONS_SESSION_H
#define SERVER_CONNECTIONS_SESSION_H

#include "proto/lines.h"
#include "proto/vardiff.h"
#include "server/connections/dialect.h"

struct worker {
    struct worker *next;
    struct span miner, name;
    char login[]; /* as the miner sent it */
};

/* When the line being taken came in. */
struct arrival {
    u64 offset, unix_milliseconds;
};

struct session {
    const struct dialect *dialect;
    u64 id;
    u8 extranonce[EXTRANONCE_BYTES];
    struct worker *workers; /* in the order that they logged in; none before login */
    u64 lines_taken;
    const struct line *line; /* being taken */
    struct arrival arrival;
    bool awaits_daemon;
    const struct inquiry *daemon_answer; /* while the line that it is for is taken again */
    const struct request *in_express;    /* or NULL */
    unsigned junk_in_a_row;

    bool mining;            /* it gets jobs */
    bool fixed;             /* by a login */
    struct work difficulty; /* of the next job */
    struct vardiff vardiff;
    struct job_book jobs;
    double job_sent_at;

    /* For Stratum V1. */
    bool subscribed;
    u32 version_mask;
    u128 announced_difficulty;
};

void session_open(struct connection *connection);
void session_set_id(struct session *session, u64 id);
void session_take_line(struct connection *connection, const struct line *line);

void session_tick(struct connection *connection);
void session_free(struct connection *connection);

/* The rest is for the dialects, and for replay. */

/* Queues a reply that is ready, and is not recorded. */
struct request *session_reply(struct connection *connection, const struct request_id *id,
                              enum verdict verdict, const char *detail);

const struct worker *session_find_worker(const struct session *session, const char *login);
/* Also takes on the first difficulty that a login fixes. False if there are too many workers. */
bool session_add_worker(struct connection *connection, const char *text, const struct login *login);
/* Within the port's limits. A miner that is already at work gets a new job if it changes. */
void session_set_difficulty(struct connection *connection, struct work wanted);
/* For a share that has gone to be hashed. */
void session_count_share(struct connection *connection, const struct job *job);

/* All that decides a job. */
struct job_order {
    struct block *block;
    struct work difficulty;
    u8 extranonce[EXTRANONCE_BYTES];
    bool clean; /* earlier jobs are stale */
    struct input_marks input;
};

const struct job *session_add_job(struct connection *connection, const struct job_order *order);
/* A job for the current block. NULL if the pool has no work, and in a replay, where the capture
 * gives the jobs. */
const struct job *session_next_job(struct connection *connection, bool clean);
/* Sends one, ahead of any replies that are not ready. */
void session_push_job(struct connection *connection, bool clean);

#endif
