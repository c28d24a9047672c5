/* JSON-RPC over HTTP. It blocks, on the line's thread. */
#ifndef SERVER_CHAIN_RPC_H
#define SERVER_CHAIN_RPC_H

#include "server/chain/daemon.h"

struct rpc_reply {
    json_t *document;     /* for the caller to release, either way */
    const json_t *result; /* NULL if the call failed */
    int code;             /* of the daemon's error, or 0 */
};

/* The rest is printf's, and must make the params' JSON. */
struct rpc_reply rpc_call(struct daemon_line *line, struct failure *failure, const char *method,
                          const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
