/* A generated chain that grows by one block at a fixed pace. */
#ifndef SERVER_JOBS_DEMO_SOURCE_H
#define SERVER_JOBS_DEMO_SOURCE_H

#include "server/config/config.h"
#include "server/jobs/block.h"

struct demo_source {
    uv_timer_t timer;
    const struct pool_config *pool;
    u64 height;
    /* `block` is borrowed for the call. */
    void (*new_block)(void *context, const struct pool_config *pool, struct block *block);
    void *context;
};

/* Set `pool`, `new_block` and `context` first. The first block comes before this returns. */
void demo_source_start(struct demo_source *source, uv_loop_t *loop);
void demo_source_stop(struct demo_source *source);

#endif
