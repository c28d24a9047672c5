/* What a node knows of each source of connections: how many it has open, its bad shares, its bans.
 * It is not on a good share's way. Threads: any.
 *
 * A ban is named "SOURCE MINER.WORKER" for one rig, or "SOURCE" for all, and keeps out logins. */
#ifndef SERVER_CLUSTER_WARDEN_H
#define SERVER_CLUSTER_WARDEN_H

#include "proto/fields.h"
#include "server/base/network.h"

#include <jansson.h>

#define BANS_MAX 10000

struct ban_rules {
    u64 strikes; /* 0 for no bans */
    double seconds;
};

struct rig {
    struct host_address host;
    struct span miner, worker;
};

struct warden;

struct warden *warden_open(void);
void warden_close(struct warden *warden);

/* False, and not counted, if its source has `most` connections already. */
bool warden_enter(struct warden *warden, struct host_address host, u64 most);

/* For a connection's first accepted share. While one such is open, its source is not banned whole.
 */
void warden_vouch(struct warden *warden, struct host_address host);
void warden_leave(struct warden *warden, struct host_address host, bool vouched);

/* These two return whether the rig is banned now. */
bool warden_strike(struct warden *warden, struct rig rig, struct ban_rules rules);
bool warden_bars(struct warden *warden, struct rig rig);

/* A list of objects with `source`, `rig` unless it is for all, and `until` in Unix seconds. */
json_t *warden_list(struct warden *warden);

/* Lifts all bans of the address's source, and returns how many. */
size_t warden_lift(struct warden *warden, struct host_address host);

/* For sharing. Bans are objects from names to Unix seconds; in changes, 0 lifts one. The caller
 * releases what it gets. Changes stay until they are reported as sent. */
json_t *warden_changes(struct warden *warden);
void warden_changes_sent(struct warden *warden, json_t *changes);
/* Takes `shared`, all that Redis has, in place of the bans here; changes still hold. */
void warden_adopt(struct warden *warden, json_t *shared);

#endif
