/* A pool's daemons as one source of blocks to mine. All of them are asked all the time, so that a
 * standby is ready the moment that it is needed. It runs on the office's loop. */
#ifndef SERVER_CHAIN_SOURCE_H
#define SERVER_CHAIN_SOURCE_H

#include "server/chain/daemon.h"
#include "server/chain/subscriber.h"

struct daemon {
    struct source *source;
    /* A line for each purpose, so that a block waits for no other call. */
    struct daemon_line templates, blocks, questions;
    uv_timer_t timer;
    struct subscriber subscriber;

    /* While `polling`, these belong to the templates' thread. */
    struct errand poll;
    bool polling, poll_again;
    struct block *fetched;
    struct failure fetch_failure;
    double fetched_at;
    u64 fetched_height;
    bool fetched_in_doubt;

    bool heard_from;
    struct block *block;    /* its latest; NULL while it has a problem */
    struct failure problem; /* empty while it has none */
    bool in_doubt;          /* its chain does not bear out the height of `block` */
    double block_at, grown_at;
};

struct source {
    const struct pool_config *pool;
    const struct daemon_kind *kind;
    /* After every poll. `block` or `active` may have changed. */
    void (*polled)(struct source *source);

    struct daemon daemons[DAEMONS_MAX];
    struct daemon *active;    /* NULL while there is no work */
    struct daemon *last_used; /* the same, or the one before that time */
    struct block *block;      /* the latest from it */
    bool in_doubt;            /* as its daemon was then */
    double block_at, lost_at;
    u64 tips; /* how often the block that it builds on has changed */
    bool stopping;
};

/* Set `pool` and `polled` first, and all else to zero. */
void source_start(struct source *source, const struct config *config, struct office *office);

/* Asks again now, or as soon as the call under way is back. */
void daemon_poll(struct daemon *daemon);

/* Whether there is work, or every daemon has said why not. */
bool source_has_begun(const struct source *source);
struct source_status source_status(const struct source *source);

/* Starts no more polls, and breaks off calls: a block's after `seconds`, others now. */
void source_stop(struct source *source, double seconds);

/* Once its errands are back. */
void source_free(struct source *source);

#endif
