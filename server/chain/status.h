/* How a pool's source of jobs is doing, for those who watch it. It holds no password. */
#ifndef SERVER_CHAIN_STATUS_H
#define SERVER_CHAIN_STATUS_H

#include "hashcore/algo.h"

#define DAEMONS_MAX 8
#define DAEMON_NAME_BYTES 300

struct daemon_status {
    char name[DAEMON_NAME_BYTES];
    char problem[256]; /* empty if it is healthy; it may quote the daemon */
    bool in_use;
    u64 height;
};

struct source_status {
    bool has_work;
    /* Of the latest block to be mined. Before the first, `algo` is the pool's and the rest 0. */
    const struct algo *algo;
    u64 height;
    double difficulty;   /* the network's, in the units of share difficulty */
    double template_age; /* in seconds */
    size_t daemon_count;
    struct daemon_status daemons[DAEMONS_MAX];
};

#endif
