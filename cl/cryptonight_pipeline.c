/* Continuous batching of CryptoNight. The main loop runs in slices on one queue, and hashes join
 * and leave between slices. Fill and fold run beside it on a second queue, so no slice waits:
 *
 *     spare -> filling -> filled -> walking -> walked -> folding -> spare
 *              (side)               (main)               (side)
 *
 * Hashes that are filled together stay together to the end. */
#include "cl/cryptonight_layout.h"
#include "cl/pipeline.h"
#include "cl/program.h"

#include <stdlib.h>
#include <string.h>

#define SLICES 16
/* Enough hashes in flight to use all of the memory's rate; more would only add to latency. */
#define SLOTS_PER_COMPUTE_UNIT 224
/* A fill takes this part of the slots at most, so that a burst does not move as one lump. */
#define FILLS_FOR_ALL_SLOTS 12

enum { ABSORB, FILL, WALK, FOLD, FINISH, KERNELS };
static const char *const kernel_names[KERNELS] = {"absorb", "fill", "walk", "fold", "finish"};
extern const char cryptonight_source[];

struct slot {
    struct link link;
    struct hash_item *item; /* NULL for a known answer */
    struct probe *probe;
    struct arena_place place;
    u32 slices_left;
};

/* A queue and the slot numbers for its batch. */
struct track {
    struct lane lane;
    struct mirror list;
    u32 count;
};

struct cryptonight {
    struct pipeline pipeline;
    struct workshop *workshop;
    const struct algo *algo;
    cl_program program;
    struct kernel kernels[KERNELS];
    struct track main, side;
    struct mirror orders, results;
    cl_mem device_slots;
    struct slot *slots;
    size_t slot_count, fill_limit;
    struct queue spare, filling, filled, walking, walked, folding;
    bool folded_last;
    struct probe probes[PROBES];
    unsigned probes_run;
    double slice_seconds, lone_slice_seconds;
};

static struct slot *slot_of(struct link *link)
{
    return CONTAINER_OF(link, struct slot, link);
}

static void upload_list(struct cryptonight *cn, struct track *track, const struct queue *slots)
{
    u32 *numbers = track->list.host;
    struct link *link;
    QUEUE_FOREACH (link, slots)
        *numbers++ = (u32)(slot_of(link) - cn->slots);
    track->count = (u32)slots->count;
    lane_write(&track->lane, track->list.device, track->list.host, track->count * sizeof(u32));
}

/* Passes SLOT_PARAMETERS and then `buffer`, or without one the variant and the arena. */
static struct kernel *prepare(struct cryptonight *cn, struct track *track, int which, cl_mem buffer)
{
    struct kernel *kernel = &cn->kernels[which];
    lane_argument(&track->lane, kernel, &cn->device_slots, sizeof(cl_mem));
    lane_argument(&track->lane, kernel, &track->list.device, sizeof(cl_mem));
    lane_argument(&track->lane, kernel, &track->count, sizeof track->count);
    if (buffer) {
        lane_argument(&track->lane, kernel, &buffer, sizeof(cl_mem));
    } else {
        lane_argument(&track->lane, kernel, &cn->algo->cryptonight, sizeof(struct cn_variant));
        arena_arguments(&cn->workshop->arena, &track->lane, kernel);
    }
    return kernel;
}

static struct slot *take_slot(struct cryptonight *cn)
{
    struct arena_place place;
    if (!cn->spare.first ||
        !arena_take(&cn->workshop->arena, &cn->side.lane, cn->workshop->patience,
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

static void add_order(struct cryptonight *cn, struct slot *slot, const struct hash_item *item)
{
    struct cn_order *order = (struct cn_order *)cn->orders.host + cn->filling.count;
    *order =
        (struct cn_order){.place = slot->place, .target = item->target, .length = item->length};
    memcpy(order->input, item->input, item->length);
    queue_push(&cn->filling, &slot->link);
}

/* Moves waiting items into slots. One that has no claim to confirm it needs a known answer beside
 * it. */
static void gather_orders(struct cryptonight *cn)
{
    struct queue *waiting = &cn->pipeline.waiting;
    bool probed = false;
    while (waiting->first && cn->filling.count < cn->fill_limit) {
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

static bool start_fill(struct cryptonight *cn, struct failure *failure)
{
    struct track *side = &cn->side;
    upload_list(cn, side, &cn->filling);
    lane_write(&side->lane, cn->orders.device, cn->orders.host,
               side->count * sizeof(struct cn_order));
    lane_launch(&side->lane, prepare(cn, side, ABSORB, cn->orders.device), side->count);
    lane_launch(&side->lane, prepare(cn, side, FILL, NULL), (size_t)side->count * CN_STREAMS);
    return lane_send(&side->lane, failure);
}

static bool start_fold(struct cryptonight *cn, struct failure *failure)
{
    struct track *side = &cn->side;
    queue_append(&cn->folding, &cn->walked);
    upload_list(cn, side, &cn->folding);
    lane_launch(&side->lane, prepare(cn, side, FOLD, NULL), (size_t)side->count * CN_STREAMS);
    lane_launch(&side->lane, prepare(cn, side, FINISH, cn->results.device), side->count);
    lane_read(&side->lane, cn->results.device, cn->results.host,
              side->count * sizeof(struct cn_result));
    return lane_send(&side->lane, failure);
}

static bool collect_results(struct cryptonight *cn, struct queue *done, struct failure *failure)
{
    const struct cn_result *result = cn->results.host;
    struct link *link;
    QUEUE_FOREACH (link, &cn->folding) {
        struct slot *slot = slot_of(link);
        struct hash_item *item = slot->probe ? &slot->probe->item : slot->item;
        memcpy(item->hash, result->hash, HASH_BYTES);
        item->meets_target = result++->meets_target;
        if (slot->probe && !probe_passed(slot->probe))
            return FAIL(failure, "it got a known %s hash wrong", cn->algo->name);
    }
    while ((link = queue_pop(&cn->folding))) {
        if (slot_of(link)->item)
            queue_push(done, &slot_of(link)->item->link);
        release_slot(cn, slot_of(link));
    }
    return true;
}

static bool advance_side(struct cryptonight *cn, struct queue *done, struct failure *failure)
{
    enum lane_state state = lane_poll(&cn->side.lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    queue_append(&cn->filled, &cn->filling);
    if (!collect_results(cn, done, failure))
        return false;
    /* Folds go first, as their miners have waited longest, but never twice running. */
    if (!cn->walked.first || cn->folded_last)
        gather_orders(cn);
    cn->folded_last = !cn->filling.first && cn->walked.first;
    if (cn->filling.first)
        return start_fill(cn, failure);
    if (cn->walked.first)
        return start_fold(cn, failure);
    return cn->pipeline.load.width > 1 || FAIL(failure, "it has no memory for scratchpads");
}

/* As far apart as lets every hash be on the device at once. A compute unit holds about two of the
 * largest work-groups, and the side queue needs its part. */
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
    struct track *main = &cn->main;
    u32 iterations = cn->algo->cryptonight.iterations / SLICES;
    u32 spacing = spacing_for(cn, cn->walking.count);
    upload_list(cn, main, &cn->walking);
    struct kernel *walk = prepare(cn, main, WALK, NULL);
    lane_argument(&main->lane, walk, &iterations, sizeof iterations);
    lane_argument(&main->lane, walk, &spacing, sizeof spacing);
    lane_launch(&main->lane, walk, (size_t)main->count * spacing);
    return lane_send(&main->lane, failure);
}

static void finish_slice(struct cryptonight *cn)
{
    double seconds = monotonic_seconds() - cn->main.lane.sent_at;
    cn->slice_seconds = smooth(cn->slice_seconds, seconds);
    if (cn->lone_slice_seconds == 0 || seconds < cn->lone_slice_seconds)
        cn->lone_slice_seconds = seconds;
    struct queue sliced = queue_take(&cn->walking);
    for (struct link *link; (link = queue_pop(&sliced));)
        queue_push(--slot_of(link)->slices_left ? &cn->walking : &cn->walked, link);
    if (!cn->walking.first)
        cn->slice_seconds = cn->lone_slice_seconds;
}

static bool advance_main(struct cryptonight *cn, struct failure *failure)
{
    enum lane_state state = lane_poll(&cn->main.lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    if (state == LANE_FINISHED)
        finish_slice(cn);
    queue_append(&cn->walking, &cn->filled);
    return !cn->walking.first || start_slice(cn, failure);
}

static size_t usable_slots(const struct cryptonight *cn)
{
    size_t room = arena_capacity(&cn->workshop->arena, cn->algo->cryptonight.memory);
    size_t useful = (size_t)cn->workshop->device.compute_units * SLOTS_PER_COMPUTE_UNIT;
    return room < useful ? room : useful;
}

static bool advance(struct pipeline *pipeline, struct queue *done, struct failure *failure)
{
    struct cryptonight *cn = CONTAINER_OF(pipeline, struct cryptonight, pipeline);
    pipeline->load.width = usable_slots(cn);
    pipeline->load.seconds = (SLICES + 2) * cn->slice_seconds;
    return advance_main(cn, failure) && advance_side(cn, done, failure);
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

static void close_pipeline(struct pipeline *pipeline)
{
    struct cryptonight *cn = CONTAINER_OF(pipeline, struct cryptonight, pipeline);
    mirror_close(&cn->main.list, &cn->main.lane);
    mirror_close(&cn->side.list, &cn->side.lane);
    mirror_close(&cn->orders, &cn->side.lane);
    mirror_close(&cn->results, &cn->side.lane);
    lane_close(&cn->main.lane);
    lane_close(&cn->side.lane);
    if (cn->device_slots)
        clReleaseMemObject(cn->device_slots);
    for (int i = 0; i < KERNELS; i++)
        kernel_close(&cn->kernels[i]);
    if (cn->program)
        clReleaseProgram(cn->program);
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
    if (!cn->slots)
        return FAIL(failure, "out of memory");
    for (size_t i = 0; i < cn->slot_count; i++)
        queue_push(&cn->spare, &cn->slots[i].link);
    for (unsigned i = 0; i < COUNT_OF(cn->probes); i++)
        probe_make(&cn->probes[i], cn->algo, i);

    cn->program = program_build(workshop->context, &workshop->device, cryptonight_source, "",
                                workshop->cache_directory, failure);
    if (!cn->program)
        return false;
    for (int i = 0; i < KERNELS; i++)
        if (!kernel_open(&cn->kernels[i], cn->program, kernel_names[i], &workshop->device, failure))
            return false;
    return open_track(cn, &cn->main, failure) && open_track(cn, &cn->side, failure) &&
           workshop_buffer(workshop, &cn->device_slots, cn->slot_count * sizeof(struct cn_slot),
                           failure) &&
           mirror_open(&cn->orders, workshop, &cn->side.lane,
                       (cn->fill_limit + 1) * sizeof(struct cn_order), failure) &&
           mirror_open(&cn->results, workshop, &cn->side.lane,
                       cn->slot_count * sizeof(struct cn_result), failure);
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
