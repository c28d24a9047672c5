/* The CryptoNote conversation on a connection: login, jobs, difficulty, and what each line asks. */
#ifndef SERVER_CONNECTIONS_SESSION_H
#define SERVER_CONNECTIONS_SESSION_H

#include "proto/lines.h"
#include "proto/vardiff.h"
#include "server/jobs/job_book.h"

struct connection;
struct request;

/* Zeroed to begin with. */
struct session {
    u64 id; /* 0 before login */
    char *miner, *worker;
    u64 difficulty; /* of the next job */
    bool varies;
    struct vardiff vardiff;
    struct job_book jobs;
    unsigned junk_in_a_row;
};

void session_take_line(struct connection *connection, const struct line *line);
void session_refuse_long_line(struct connection *connection);
/* Writes the reply, now that its turn has come. */
void session_answer(struct connection *connection, const struct request *request);

/* These may send a job, ahead of any replies that are not ready. */
void session_new_block(struct connection *connection);
void session_review_difficulty(struct connection *connection);

void session_free(struct session *session);

#endif
