/* What differs between the stratum dialects. A pool's algorithm decides which its ports speak. */
#ifndef SERVER_CONNECTIONS_DIALECT_H
#define SERVER_CONNECTIONS_DIALECT_H

#include "server/connections/request.h"
#include "server/jobs/solution.h"

struct dialect {
    void (*take_request)(struct connection *connection, const struct envelope *envelope);
    /* Writes the reply, now that its turn has come. */
    void (*answer)(struct connection *connection, const struct request *request);
    /* For a share whose hash has come back. */
    enum verdict (*judge)(const struct request *share);

    /* For a share that was hashed: what the miner and the job put into its block. */
    void (*describe_solution)(const struct request *share, struct solution *solution);
    /* Where in some lines a share claims to be a block, or 0. NULL if shares claim nothing. */
    size_t (*find_block)(const struct connection *connection, const char *text, size_t size);

    /* Sets the target and the bytes of a new job, and may raise its difficulty. */
    void (*fill_job)(const struct connection *connection, struct job *job,
                     const u8 extranonce[EXTRANONCE_BYTES]);
    void (*write_job)(struct connection *connection, const struct job *job, bool clean);
    /* The last words when the server stops, or NULL. */
    void (*write_farewell)(struct connection *connection);

    size_t job_bytes;
    size_t (*evidence_bytes)(
        const struct job *job); /* the first of those, which the journal keeps */
    double refresh_seconds;     /* after which a miner needs some job, or it hangs up */
    double backlog_seconds;     /* of hashing, at which reads pause */
};

extern const struct dialect cryptonote_dialect, v1_dialect;

static inline const struct dialect *dialect_of(const struct algo *algo)
{
    return algo->family == FAMILY_HEADER ? &v1_dialect : &cryptonote_dialect;
}

#endif
