/* The gate to the CPU's reserved lane, for shares that claim to be blocks. Claims are free to
 * forge, so they go in one by one, proven miners first. A source gets one place for its proven
 * miners and one for its strangers. Threads: any. */
#ifndef SERVER_VERIFY_EXPRESS_H
#define SERVER_VERIFY_EXPRESS_H

#include "server/base/network.h"
#include "server/verify/hasher.h"

struct express;

struct claimant {
    bool proven; /* by a share on its connection */
    bool exempt; /* from limits for each address */
    struct host_address source;
};

struct express *express_open(struct hasher *hasher);

/* Every task must have been delivered. */
void express_close(struct express *express);

/* True: `task` is delivered to its client. False: there is no place, and it is still the caller's.
 * The caller keeps each connection to one at a time. */
bool express_submit(struct express *express, struct hash_task *task, struct claimant claimant);

#endif
