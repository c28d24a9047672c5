/* The config file, checked and with defaults filled in. docs/configuration.md describes each key.
 */
#ifndef SERVER_CONFIG_CONFIG_H
#define SERVER_CONFIG_CONFIG_H

#include "proto/work.h"
#include "server/base/sockets.h"
#include "server/base/tls.h"
#include "server/cluster/warden.h"
#include "server/config/http.h"
#include "server/config/layout.h"
#include "server/config/redis_url.h"
#include "server/config/source.h"
#include "server/config/verify.h"
#include "server/verify/hasher.h"

#include <jansson.h>

struct port_config {
    struct work difficulty, min_difficulty, max_difficulty;
    const struct pool_config *pool;
    double share_seconds;
    const char *reconnect_host; /* or NULL */
    struct networks proxy_from;
    struct tls_context *tls; /* or NULL */
    size_t index;            /* among the ports of all pools */
    union address listen;
    uint16_t reconnect_port;
    bool vardiff, short_targets, nicehash;
};

#define FORKS_MAX 16

struct fork {
    u64 version; /* of the first blocks that need `algo` */
    const struct algo *algo;
};

struct pool_config {
    struct source_config source;
    struct layout_config layout;
    size_t index;
    const char *name;
    const struct algo *algo;      /* before any fork */
    struct fork forks[FORKS_MAX]; /* by rising version */
    size_t fork_count;
};

const struct algo *pool_algo_at(const struct pool_config *pool, u64 version);

struct retention {
    double seconds;
    uint64_t max_size;
};

struct config {
    json_t *document; /* owns the strings */
    uint16_t node;
    const char *data_dir;
    struct hasher_options hasher;
    unsigned loops;
    uint64_t max_connections, max_connections_per_address;
    struct ban_rules bans;
    double drain_seconds;
    double max_queue_seconds;
    struct networks never_ban;
    struct retention journal;
    struct redis_url redis;
    uint64_t stream_entries, max_workers;
    const char *capture_path; /* or NULL */
    uint64_t capture_size;
    struct http_config http;
    struct verify_config verify;
    struct pool_config *pools; /* none on a node that only hashes for others */
    struct port_config *ports; /* of all pools */
    size_t pool_count, port_count;
};

/* A failure names the file, and the line or the key. */
bool config_load(struct config *config, const char *path, struct failure *failure);
/* The same, for commands that have no use for a config without pools. */
bool config_load_pools(struct config *config, const char *path, struct failure *failure);
/* Takes `document`, also on failure. */
bool config_read(struct config *config, json_t *document, struct failure *failure);
void config_free(struct config *config);

#endif
