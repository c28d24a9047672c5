/* The thread that makes a node one of many: it keeps the lease on the node's id, and shares bans
 * through Redis. Without Redis the node goes on alone. */
#ifndef SERVER_CLUSTER_MEMBER_H
#define SERVER_CLUSTER_MEMBER_H

#include "server/cluster/warden.h"
#include "server/config/config.h"

struct member;

/* Fails if a live node has the id. `directory` is as for lease_make. Main thread only. */
struct member *member_start(const struct config *config, int directory, struct warden *warden,
                            struct failure *failure);
void member_stop(struct member *member);

#endif
