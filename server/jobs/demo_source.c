#include "server/jobs/demo_source.h"

#include "server/base/process.h"
#include "server/jobs/extranonce.h"

static void add_block(uv_timer_t *timer)
{
    struct demo_source *source = CONTAINER_OF(timer, struct demo_source, timer);
    u8 previous_id[HASH_BYTES];
    random_bytes(previous_id, sizeof previous_id);
    /* The nonce is where miners expect it only if the time takes five bytes. */
    u64 earliest = (u64)1 << 28, now = (u64)time(NULL);
    struct cn_template block;
    cn_template_generate(&block, ++source->height, now > earliest ? now : earliest, previous_id,
                         EXTRANONCE_BYTES);
    source->new_block(source->context, source->pool, &block);
}

void demo_source_start(struct demo_source *source, uv_loop_t *loop)
{
    uint64_t milliseconds = (uint64_t)(source->pool->block_seconds * 1000);
    uv_timer_init(loop, &source->timer);
    uv_timer_start(&source->timer, add_block, milliseconds, milliseconds);
    add_block(&source->timer);
}

void demo_source_stop(struct demo_source *source)
{
    uv_close((uv_handle_t *)&source->timer, NULL);
}
