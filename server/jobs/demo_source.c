#include "server/jobs/demo_source.h"

#include "proto/cryptonote_job.h"
#include "proto/memory.h"
#include "server/base/process.h"
#include "server/jobs/extranonce.h"

static void add_block(uv_timer_t *timer)
{
    struct demo_source *source = CONTAINER_OF(timer, struct demo_source, timer);
    u8 noise[1 + V1_GENERATED_BRANCHES][HASH_BYTES];
    u64 id;
    random_bytes(&id, sizeof id);
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        random_bytes(noise[i], HASH_BYTES);
    /* A CryptoNote nonce is where miners expect it only if the time takes five bytes. */
    u64 earliest = (u64)1 << 28, now = (u64)time(NULL);
    struct block_template form;
    if (source->pool->algo->family == FAMILY_HEADER)
        v1_template_generate(&form, ++source->height, (u32)now, (const u8 *)noise,
                             V1_RESERVED_BYTES);
    else
        cn_template_generate(&form, ++source->height, now > earliest ? now : earliest, noise[0],
                             EXTRANONCE_BYTES);
    struct block *block = must_have(block_new(source->pool->algo, id, form));
    source->new_block(source->context, source->pool, block);
    block_release(block);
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
