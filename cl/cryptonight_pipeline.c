/* Continuous batching of CryptoNight. The main loop runs in slices on one queue, and hashes join
 * and leave between slices. Fill and fold run beside it on queues of their own, so no slice waits:
 *
 *     spare -> filling -> filled -> walking -> walked -> folding -> spare
 *
 * Hashes that are filled together stay together to the end. */
#include "cl/cryptonight_kernels.h"
#include "cl/cryptonight_layout.h"
#include "cl/pipeline.h"

#include <stdlib.h>
#include <string.h>

#define SLICES 16
/* Enough hashes in flight to use all of the memory's rate; more would only add to latency. */
#define SLOTS_PER_COMPUTE_UNIT 224
/* The same for cn/gpu, whose limit is arithmetic. */
#define FLOAT_SLOTS_PER_COMPUTE_UNIT 64
/* A fill takes this part of the slots at most, so that a burst does not move as one lump. */
#define FILLS_FOR_ALL_SLOTS 12

struct slot {
    struct link link;
    struct hash_item *item; /* NULL for a known answer */
    struct probe *probe;
    struct arena_place place;
    u32 slices_left;
};

/* A queue, and the slots of its batch. */
struct track {
    struct lane lane;
    struct queue slots;
    struct mirror list; /* of their numbers */
    u32 count;
};

struct cryptonight {
    struct pipeline pipeline;
    struct workshop *workshop;
    const struct algo *algo;
    struct kernel kernels[CN_KERNELS];
    struct track filling, walking, folding;
    struct queue spare, filled, walked;
    struct mirror orders, results;
    /* cn/r's, by slot. In each fill, the first slot of a height holds it for the others. */
    struct mirror programs;
    struct held_program {
        u64 height;
        u32 slot;
    } * fill_programs;
    size_t fill_program_count;
    cl_mem device_slots;
    struct slot *slots;
    size_t slot_count, fill_limit;
    struct probe probes[PROBES];
    unsigned probes_run;
    double slice_seconds, lone_slice_seconds;
};

static struct slot *slot_of(struct link *link)
{
    return CONTAINER_OF(link, struct slot, link);
}

static void upload_list(struct cryptonight *cn, struct track *track)
{
    u32 *numbers = track->list.host;
    struct link *link;
    QUEUE_FOREACH (link, &track->slots)
        *numbers++ = (u32)(slot_of(link) - cn->slots);
    track->count = (u32)track->slots.count;
    lane_write(&track->lane, track->list.device, track->list.host, track->count * sizeof(u32));
}

/* Passes SLOT_PARAMETERS and then `buffer`, or without one the arena. */
static struct kernel *prepare(struct cryptonight *cn, struct track *track, enum cn_kernel which,
                              cl_mem buffer)
{
    struct kernel *kernel = &cn->kernels[which];
    lane_argument(&track->lane, kernel, &cn->device_slots, sizeof(cl_mem));
    lane_argument(&track->lane, kernel, &track->list.device, sizeof(cl_mem));
    lane_argument(&track->lane, kernel, &track->count, sizeof track->count);
    lane_argument(&track->lane, kernel, &cn->algo->cryptonight, sizeof(struct cn_variant));
    if (buffer)
        lane_argument(&track->lane, kernel, &buffer, sizeof(cl_mem));
    else
        arena_arguments(&cn->workshop->arena, &track->lane, kernel);
    return kernel;
}

static struct slot *take_slot(struct cryptonight *cn)
{
    struct arena_place place;
    if (!cn->spare.first ||
        !arena_take(&cn->workshop->arena, &cn->filling.lane, cn->workshop->patience, cn->algo,
                    cn->algo->cryptonight.memory, &place))
        return NULL;
    struct slot *slot = slot_of(queue_pop(&cn->spare));
    *slot = (struct slot){.place = place, .slices_left = SLICES};
    return slot;
}

static void release_slot(struct cryptonight *cn, struct slot *slot)
{
    arena_give_back(&cn->workshop->arena, slot->place);
    slot->item = NULL;
    queue_push(&cn->spare, &slot->link);
}

static u32 program_for(struct cryptonight *cn, const struct slot *slot, u64 height)
{
    for (size_t i = 0; i < cn->fill_program_count; i++)
        if (cn->fill_programs[i].height == height)
            return cn->fill_programs[i].slot;
    u32 number = (u32)(slot - cn->slots);
    cn->fill_programs[cn->fill_program_count++] = (struct held_program){height, number};
    cn_program_for_height((struct cn_program *)cn->programs.host + number, height);
    return number;
}

static void upload_programs(struct cryptonight *cn)
{
    for (; cn->fill_program_count; cn->fill_program_count--) {
        size_t size = sizeof(struct cn_program);
        size_t offset = cn->fill_programs[cn->fill_program_count - 1].slot * size;
        lane_write_at(&cn->filling.lane, cn->programs.device, offset,
                      (const u8 *)cn->programs.host + offset, size);
    }
}

static void add_order(struct cryptonight *cn, struct slot *slot, const struct hash_item *item)
{
    struct cn_order *order = (struct cn_order *)cn->orders.host + cn->filling.slots.count;
    *order =
        (struct cn_order){.place = slot->place, .target = item->target, .length = item->length};
    memcpy(order->input, item->input, item->length);
    if (algo_needs_height(cn->algo))
        order->program = program_for(cn, slot, item->height);
    queue_push(&cn->filling.slots, &slot->link);
}

/* Moves waiting items into slots. One that has no claim to confirm it needs a known answer beside
 * it. */
static void gather_orders(struct cryptonight *cn)
{
    struct queue *waiting = &cn->pipeline.waiting;
    bool probed = false;
    while (waiting->first && cn->filling.slots.count < cn->fill_limit) {
        struct slot *slot = take_slot(cn);
        if (!slot)
            return;
        if (!item_of(waiting->first)->claim && !probed) {
            struct slot *beside = take_slot(cn);
            if (!beside) {
                release_slot(cn, slot);
                return;
            }
            beside->probe = &cn->probes[cn->probes_run++ % COUNT_OF(cn->probes)];
            add_order(cn, beside, &beside->probe->item);
            probed = true;
        }
        slot->item = item_of(queue_pop(waiting));
        add_order(cn, slot, slot->item);
    }
}

static bool advance_fill(struct cryptonight *cn, struct failure *failure)
{
    struct track *track = &cn->filling;
    enum lane_state state = lane_poll(&track->lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    queue_append(&cn->filled, &track->slots);
    gather_orders(cn);
    if (!track->slots.first)
        return cn->pipeline.load.width > 1 || FAIL(failure, "it has no memory for scratchpads");
    upload_list(cn, track);
    upload_programs(cn);
    lane_write(&track->lane, cn->orders.device, cn->orders.host,
               track->count * sizeof(struct cn_order));
    lane_launch(&track->lane, prepare(cn, track, ABSORB, cn->orders.device), track->count);
    lane_launch(&track->lane, prepare(cn, track, FILL, NULL), (size_t)track->count * CN_STREAMS);
    return lane_send(&track->lane, failure);
}

static bool collect_results(struct cryptonight *cn, struct queue *done, struct failure *failure)
{
    const struct cn_result *result = cn->results.host;
    struct link *link;
    QUEUE_FOREACH (link, &cn->folding.slots) {
        struct slot *slot = slot_of(link);
        struct hash_item *item = slot->probe ? &slot->probe->item : slot->item;
        memcpy(item->hash, result->hash, HASH_BYTES);
        item->meets_target = result++->meets_target;
        if (slot->probe && !probe_passed(slot->probe))
            return FAIL(failure, "it got a known %s hash wrong", cn->algo->name);
    }
    while ((link = queue_pop(&cn->folding.slots))) {
        if (slot_of(link)->item)
            queue_push(done, &slot_of(link)->item->link);
        release_slot(cn, slot_of(link));
    }
    return true;
}

static bool advance_fold(struct cryptonight *cn, struct queue *done, struct failure *failure)
{
    struct track *track = &cn->folding;
    enum lane_state state = lane_poll(&track->lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    if (!collect_results(cn, done, failure))
        return false;
    if (!cn->walked.first)
        return true;
    track->slots = queue_take(&cn->walked);
    upload_list(cn, track);
    lane_launch(&track->lane, prepare(cn, track, FOLD, NULL), (size_t)track->count * CN_STREAMS);
    lane_launch(&track->lane, prepare(cn, track, FINISH, cn->results.device), track->count);
    lane_read(&track->lane, cn->results.device, cn->results.host,
              track->count * sizeof(struct cn_result));
    return lane_send(&track->lane, failure);
}

/* As far apart as lets every hash be on the device at once. A compute unit holds about two of the
 * largest work-groups, and fill and fold need their part. */
static u32 spacing_for(const struct cryptonight *cn, size_t hashes)
{
    const struct device *device = &cn->workshop->device;
    size_t resident = device->compute_units * device->max_group_size * 3 / 2;
    size_t spacing = cn->kernels[WALK].wave;
    while (spacing > 1 && hashes * spacing > resident)
        spacing /= 2;
    return (u32)spacing;
}

static bool start_slice(struct cryptonight *cn, struct failure *failure)
{
    struct track *track = &cn->walking;
    u32 iterations = cn->algo->cryptonight.iterations / SLICES, work_items_each = CN_PARTS;
    upload_list(cn, track);
    struct kernel *walk = prepare(cn, track, WALK, NULL);
    lane_argument(&track->lane, walk, &iterations, sizeof iterations);
    if (cn->algo->cryptonight.base != CN_BASE_GPU) {
        work_items_each = spacing_for(cn, track->count);
        lane_argument(&track->lane, walk, &work_items_each, sizeof work_items_each);
        lane_argument(&track->lane, walk, &cn->programs.device, sizeof(cl_mem));
    }
    lane_launch(&track->lane, walk, (size_t)track->count * work_items_each);
    return lane_send(&track->lane, failure);
}

static void finish_slice(struct cryptonight *cn)
{
    struct queue *walking = &cn->walking.slots;
    double seconds = monotonic_seconds() - cn->walking.lane.sent_at;
    cn->slice_seconds = smooth(cn->slice_seconds, seconds);
    if (cn->lone_slice_seconds == 0 || seconds < cn->lone_slice_seconds)
        cn->lone_slice_seconds = seconds;
    struct queue sliced = queue_take(walking);
    for (struct link *link; (link = queue_pop(&sliced));)
        queue_push(--slot_of(link)->slices_left ? walking : &cn->walked, link);
    if (!walking->first)
        cn->slice_seconds = cn->lone_slice_seconds;
}

static bool advance_walk(struct cryptonight *cn, struct failure *failure)
{
    enum lane_state state = lane_poll(&cn->walking.lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    if (state == LANE_FINISHED)
        finish_slice(cn);
    queue_append(&cn->walking.slots, &cn->filled);
    return !cn->walking.slots.first || start_slice(cn, failure);
}

static size_t usable_slots(const struct cryptonight *cn)
{
    size_t room = arena_capacity(&cn->workshop->arena, cn->algo->cryptonight.memory);
    size_t useful = (size_t)cn->workshop->device.compute_units *
                    (cn->algo->cryptonight.base == CN_BASE_GPU ? FLOAT_SLOTS_PER_COMPUTE_UNIT
                                                               : SLOTS_PER_COMPUTE_UNIT);
    return room < useful ? room : useful;
}

static bool advance(struct pipeline *pipeline, struct queue *done, struct failure *failure)
{
    struct cryptonight *cn = CONTAINER_OF(pipeline, struct cryptonight, pipeline);
    pipeline->load.width = usable_slots(cn);
    pipeline->load.seconds = (SLICES + 2) * cn->slice_seconds;
    return advance_walk(cn, failure) && advance_fold(cn, done, failure) &&
           advance_fill(cn, failure);
}

static void abandon(struct pipeline *pipeline, struct queue *items)
{
    struct cryptonight *cn = CONTAINER_OF(pipeline, struct cryptonight, pipeline);
    for (struct slot *slot = cn->slots; slot < cn->slots + cn->slot_count; slot++) {
        if (slot->item)
            queue_push(items, &slot->item->link);
        slot->item = NULL;
    }
}

static void close_track(struct track *track)
{
    mirror_close(&track->list, &track->lane);
    lane_close(&track->lane);
}

static void close_pipeline(struct pipeline *pipeline)
{
    struct cryptonight *cn = CONTAINER_OF(pipeline, struct cryptonight, pipeline);
    mirror_close(&cn->orders, &cn->filling.lane);
    mirror_close(&cn->programs, &cn->filling.lane);
    mirror_close(&cn->results, &cn->folding.lane);
    close_track(&cn->filling);
    close_track(&cn->walking);
    close_track(&cn->folding);
    if (cn->device_slots)
        clReleaseMemObject(cn->device_slots);
    cn_kernels_close(cn->kernels);
    free(cn->fill_programs);
    free(cn->slots);
    free(cn);
}

static bool open_track(struct cryptonight *cn, struct track *track, struct failure *failure)
{
    return lane_open(&track->lane, cn->workshop->context, &cn->workshop->device, failure) &&
           mirror_open(&track->list, cn->workshop, &track->lane, cn->slot_count * sizeof(u32),
                       failure);
}

static bool open_parts(struct cryptonight *cn, struct failure *failure)
{
    struct workshop *workshop = cn->workshop;
    cn->slot_count = usable_slots(cn);
    if (cn->slot_count < 2)
        return FAIL(failure, "gpu_memory is too small for %s", cn->algo->name);
    cn->fill_limit = cn->slot_count / FILLS_FOR_ALL_SLOTS + COUNT_OF(cn->probes);
    cn->slots = calloc(cn->slot_count, sizeof *cn->slots);
    size_t orders = cn->fill_limit + 1; /* the last item may bring a known answer */
    cn->fill_programs = calloc(orders, sizeof *cn->fill_programs);
    if (!cn->slots || !cn->fill_programs)
        return FAIL(failure, "out of memory");
    for (size_t i = 0; i < cn->slot_count; i++)
        queue_push(&cn->spare, &cn->slots[i].link);
    for (unsigned i = 0; i < COUNT_OF(cn->probes); i++)
        probe_make(&cn->probes[i], cn->algo, i);

    return cn_kernels_open(cn->kernels, workshop, cn->algo->cryptonight, failure) &&
           open_track(cn, &cn->filling, failure) && open_track(cn, &cn->walking, failure) &&
           open_track(cn, &cn->folding, failure) &&
           workshop_buffer(workshop, &cn->device_slots, cn->slot_count * sizeof(struct cn_slot),
                           failure) &&
           mirror_open(&cn->orders, workshop, &cn->filling.lane, orders * sizeof(struct cn_order),
                       failure) &&
           mirror_open(&cn->results, workshop, &cn->folding.lane,
                       cn->slot_count * sizeof(struct cn_result), failure) &&
           (!algo_needs_height(cn->algo) ||
            mirror_open(&cn->programs, workshop, &cn->filling.lane,
                        cn->slot_count * sizeof(struct cn_program), failure));
}

struct pipeline *cryptonight_pipeline_open(struct workshop *workshop, const struct algo *algo,
                                           struct failure *failure)
{
    struct cryptonight *cn = malloc(sizeof *cn);
    if (!cn) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *cn = (struct cryptonight){
        .pipeline = {.advance = advance, .abandon = abandon, .close = close_pipeline},
        .workshop = workshop,
        .algo = algo,
    };
    if (open_parts(cn, failure))
        return &cn->pipeline;
    close_pipeline(&cn->pipeline);
    return NULL;
}
