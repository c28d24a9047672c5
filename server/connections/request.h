/* A line from a miner that is waiting for its reply. */
#ifndef SERVER_CONNECTIONS_REQUEST_H
#define SERVER_CONNECTIONS_REQUEST_H

#include "proto/cryptonote_block.h"
#include "server/jobs/extranonce.h"
#include "server/jobs/job_book.h"
#include "server/verify/hasher.h"
#include "server/verify/probation.h"

#define SHARE_KEY_MAX 20

struct request {
    struct link link; /* in its connection, which keeps the order of replies */
    struct connection *connection;
    enum { REPLY_VERDICT, REPLY_KEEPALIVED, REPLY_JOB, REPLY_NONE } reply;
    bool ready;
    enum verdict verdict;
    const char *detail;
    char *result; /* owned JSON to send in place of the verdict, or NULL */

    /* For a share. `task` also links it into a journal batch. */
    struct hash_task task;
    const struct worker *worker;
    struct job *job; /* held, or NULL */
    u64 line_number, unix_milliseconds;
    bool holds_key; /* in its job's set; then it is hashed */
    bool claims_block;
    struct petition *petition; /* owned, or NULL if it needed none */
    u8 key_size;               /* 0 until decoded */
    u8 key[SHARE_KEY_MAX];     /* what the miner chose of the hashed bytes */
    union {
        struct {
            u8 claim[HASH_BYTES], input[CN_BLOB_MAX];
        };
        struct header_share header;
    };
    struct request_id id;
};

#endif
