/* A node's claim on its id, as a key in Redis that it keeps renewing. */
#ifndef SERVER_CLUSTER_LEASE_H
#define SERVER_CLUSTER_LEASE_H

#include "server/ledger/redis.h"

#define LEASE_RENEWAL_SECONDS 1.0

struct lease {
    struct redis_key key;
    char holder[384]; /* this machine, since it booted, and the data directory on it */
    u64 renewals;
};

enum lease_result { LEASE_HELD, LEASE_TAKEN, LEASE_UNKNOWN };

/* `directory` is the descriptor by which this process has the data directory locked. So an earlier
 * holder of the same name is dead. */
struct lease lease_make(unsigned node, int directory);

/* Where another has it, `failure` gets that one's latest renewal. */
enum lease_result lease_renew(struct lease *lease, redisContext *redis, struct failure *failure);

/* Where another has it, this waits a few seconds to see whether that one is alive. */
enum lease_result lease_claim(struct lease *lease, redisContext *redis, struct failure *failure);

void lease_release(const struct lease *lease, redisContext *redis);

#endif
