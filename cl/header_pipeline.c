/* Header algorithms on a device. Two batches take turns, each with all that is waiting when it
 * comes free, so batches grow with the load. No share has a claim to confirm it, so every batch
 * ends with two known answers, one that meets its target and one that does not. */
#include "cl/header_batch.h"
#include "cl/pipeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCHES = 2,
    PROBES_IN_BATCH = 2,
    ORDERS_PER_COMPUTE_UNIT = 256,
    SMALL_BATCH_PART = 16, /* of the capacity; up to there, time hardly depends on size */
};

struct turn {
    struct header_batch batch;
    struct queue items;
    struct probe *probes;
    double started_at;
};

struct headers {
    struct pipeline pipeline;
    struct turn turns[BATCHES];
    struct probe probes[PROBES];
    unsigned batches_run;
    double small_seconds, fastest_seconds; /* that a small batch takes */
    double seconds_each;                   /* that each order adds to a large one */
};

static bool add_order(struct header_batch *batch, size_t index, const struct hash_item *item)
{
    if (item->work) {
        struct share_order *order = (struct share_order *)batch->orders.host + index;
        order->target = item->target;
        order->share = *item->share;
        return header_batch_place_work(batch, item->work, &order->work);
    }
    struct header_order *order = (struct header_order *)batch->orders.host + index;
    order->target = item->target;
    memcpy(order->header, item->input, HEADER_BYTES);
    return true;
}

/* The probes' work and the first item's always fit. */
static void make_room_for_works(struct header_batch *batch, const struct hash_item *first)
{
    u64 offset;
    while (!header_batch_place_work(batch, sample_work(), &offset) ||
           !header_batch_place_work(batch, first->work, &offset))
        header_batch_forget_works(batch);
}

static bool start(struct headers *headers, struct turn *turn, struct failure *failure)
{
    struct queue *waiting = &headers->pipeline.waiting;
    struct header_batch *batch = &turn->batch;
    size_t wanted = waiting->count + PROBES_IN_BATCH;
    u32 room =
        header_batch_reserve(batch, wanted < batch->capacity ? (u32)wanted : batch->capacity);
    if (!room) /* until others give scratchpads back */
        return batch->workshop->arena.buffer_count ||
               FAIL(failure, "it has no memory for scratchpads");
    turn->started_at = monotonic_seconds();
    bool of_shares = item_of(waiting->first)->work;
    if (of_shares)
        make_room_for_works(batch, item_of(waiting->first));
    while (turn->items.count + PROBES_IN_BATCH < room && waiting->first &&
           (item_of(waiting->first)->work != NULL) == of_shares &&
           add_order(batch, turn->items.count, item_of(waiting->first)))
        queue_push(&turn->items, queue_pop(waiting));
    turn->probes = &headers->probes[(of_shares ? PROBES / 2 : 0) +
                                    PROBES_IN_BATCH * headers->batches_run++ % (PROBES / 2)];
    for (size_t i = 0; i < PROBES_IN_BATCH; i++)
        add_order(batch, turn->items.count + i, &turn->probes[i].item);
    return header_batch_send(batch, (u32)turn->items.count + PROBES_IN_BATCH, of_shares, failure);
}

static void copy_result(struct hash_item *item, const struct header_batch *batch, size_t index)
{
    memcpy(item->hash, (const u8 *)batch->hashes.host + HASH_BYTES * index, HASH_BYTES);
    item->meets_target = header_batch_meets_target(batch, index);
}

/* A batch of n takes about small_seconds + n * seconds_each. Slow batches are believed only so far:
 * once thought slow, the device would get no more work with which to show otherwise. */
static void learn_pace(struct headers *headers, const struct turn *turn)
{
    double seconds = monotonic_seconds() - turn->started_at, count = (double)turn->items.count;
    double capacity = turn->batch.capacity;
    if (headers->fastest_seconds == 0 || seconds < headers->fastest_seconds)
        headers->fastest_seconds = seconds;
    if (count <= capacity / SMALL_BATCH_PART)
        headers->small_seconds = smooth(headers->small_seconds, seconds);
    else
        headers->seconds_each =
            smooth(headers->seconds_each, fmax(seconds - headers->fastest_seconds, 1e-6) / count);
    headers->small_seconds =
        fmax(fmin(headers->small_seconds, 2 * headers->fastest_seconds), headers->fastest_seconds);
    double width =
        headers->seconds_each > 0 ? headers->small_seconds / headers->seconds_each : capacity;
    headers->pipeline.load.seconds = headers->small_seconds;
    headers->pipeline.load.width = (size_t)fmin(fmax(width, capacity / SMALL_BATCH_PART), capacity);
}

static bool collect(struct headers *headers, struct turn *turn, struct queue *done,
                    struct failure *failure)
{
    for (size_t i = 0; i < PROBES_IN_BATCH; i++) {
        copy_result(&turn->probes[i].item, &turn->batch, turn->items.count + i);
        if (!probe_passed(&turn->probes[i]))
            return FAIL(failure, "it got a known %s hash wrong", turn->probes->item.algo->name);
    }
    if (!header_batch_is_fresh(&turn->batch, turn->items.count))
        return FAIL(failure, "it gave a result that is not of the work sent");
    size_t index = 0;
    struct link *link;
    QUEUE_FOREACH (link, &turn->items)
        copy_result(item_of(link), &turn->batch, index++);
    learn_pace(headers, turn);
    header_batch_release(&turn->batch);
    queue_append(done, &turn->items);
    return true;
}

static bool advance(struct pipeline *pipeline, struct queue *done, struct failure *failure)
{
    struct headers *headers = CONTAINER_OF(pipeline, struct headers, pipeline);
    for (struct turn *turn = headers->turns; turn < headers->turns + BATCHES; turn++) {
        enum lane_state state =
            lane_poll(&turn->batch.lane, turn->batch.workshop->patience, failure);
        if (state == LANE_FAILED ||
            (state == LANE_FINISHED && !collect(headers, turn, done, failure)))
            return false;
        if (state != LANE_BUSY && pipeline->waiting.first && !start(headers, turn, failure))
            return false;
    }
    return true;
}

static void abandon(struct pipeline *pipeline, struct queue *items)
{
    struct headers *headers = CONTAINER_OF(pipeline, struct headers, pipeline);
    for (size_t i = 0; i < BATCHES; i++)
        queue_append(items, &headers->turns[i].items);
}

static void close_pipeline(struct pipeline *pipeline)
{
    struct headers *headers = CONTAINER_OF(pipeline, struct headers, pipeline);
    for (size_t i = 0; i < BATCHES; i++)
        header_batch_close(&headers->turns[i].batch);
    free(headers);
}

struct pipeline *header_pipeline_open(struct workshop *workshop, const struct algo *algo,
                                      struct failure *failure)
{
    struct headers *headers = calloc(1, sizeof *headers);
    if (!headers) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    headers->pipeline =
        (struct pipeline){.advance = advance, .abandon = abandon, .close = close_pipeline};
    for (unsigned i = 0; i < PROBES; i++)
        probe_make(&headers->probes[i], algo, i);
    for (size_t i = 0; i < BATCHES; i++) {
        if (!header_batch_open(&headers->turns[i].batch, workshop, algo,
                               workshop->device.compute_units * ORDERS_PER_COMPUTE_UNIT, failure)) {
            close_pipeline(&headers->pipeline);
            return NULL;
        }
    }
    return &headers->pipeline;
}
