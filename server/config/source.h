/* A pool's `source` in the config. docs/sources.md describes each key. */
#ifndef SERVER_CONFIG_SOURCE_H
#define SERVER_CONFIG_SOURCE_H

#include "proto/cryptonote_address.h"
#include "proto/work.h"
#include "server/chain/status.h"
#include "server/config/section.h"

#define CONFIRMATIONS_MAX 1000

enum source_type { SOURCE_DEMO, SOURCE_MONEROD, SOURCE_BITCOIND, SOURCE_REDIS };

struct daemon_config {
    char name[DAEMON_NAME_BYTES]; /* without the password */
    char url[1024];
    const char *zmq, *cookie_file; /* or NULL */
};

struct source_config {
    struct work network_difficulty; /* the demo's; 0 for out of reach */
    enum source_type type;
    struct daemon_config daemons[DAEMONS_MAX]; /* the demo and Redis count as one */
    size_t daemon_count;
    const char *address;
    struct cn_network network;
    bool check_addresses, check_algo;
    double poll_seconds, refresh_seconds, timeout_seconds, grace_seconds, max_age_seconds;
    u64 confirmations;
};

void source_config_read(struct source_config *source, struct section *pool, bool is_v1);

/* Whether `text` could be some Bitcoin-style chain's address. If so it needs no JSON escaping. */
bool looks_like_address(const char *text);

#endif
