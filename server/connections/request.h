/* A line from a miner that is waiting for its reply. */
#ifndef SERVER_CONNECTIONS_REQUEST_H
#define SERVER_CONNECTIONS_REQUEST_H

#include "server/jobs/job_book.h"
#include "server/verify/hasher.h"

struct request {
    struct link link; /* in its connection, which keeps the order of replies */
    struct connection *connection;
    struct request_id id;
    enum { REPLY_VERDICT, REPLY_KEEPALIVED, REPLY_JOB } reply;
    bool ready;
    enum verdict verdict;
    const char *detail;

    /* For a share. `task` also links it into a journal batch. */
    struct hash_task task;
    struct job *job; /* held, or NULL */
    u64 unix_milliseconds;
    bool decoded;     /* the nonce and the claim are set */
    bool holds_nonce; /* in its job's set; then it is hashed */
    u8 claim[HASH_BYTES];
    u8 input[CN_BLOB_BYTES];
};

#endif
