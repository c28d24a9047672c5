/* The loop that listens on every port. It deals new connections out to the shards in turn. */
#ifndef SERVER_CONNECTIONS_FRONT_H
#define SERVER_CONNECTIONS_FRONT_H

#include "server/connections/shard.h"

struct front;

/* `shards` has one for each of the config's loops. */
struct front *front_start(struct services *services, struct shard *const *shards,
                          struct failure *failure);
/* After this the shards get nothing more from it. */
void front_stop(struct front *front);

/* Where a port of the config really listens, which differs if it asked for port 0. */
union address front_address(const struct front *front, size_t port);

#endif
