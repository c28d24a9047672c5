/* Continuous batching of CryptoNight. The main loop runs in slices on one queue, and hashes join
 * and leave between slices. Fill and fold run beside it on queues of their own, so no slice waits:
 *
 *     spare -> filling -> filled -> walking -> walked -> folding -> spare
 *
 * Hashes that are filled together stay together to the end. Until the fold they are kept in order
 * of height, as a work-group has one program. */
#include "cl/cryptonight_kernels.h"
#include "cl/cryptonight_layout.h"
#include "cl/pipeline.h"

#include <stdlib.h>
#include <string.h>

/* The last group of each height: those of the known answers, and of two blocks. */
enum { PART_FILLED_GROUPS = ALGO_KNOWN_ANSWERS + 2 };

/* How a variant's work is best laid out, as measured on an H100. */
struct shape {
    u32 slots;  /* for each compute unit: enough to reach its limit, as more only add to latency */
    u32 groups; /* of the walk, for each compute unit */
    u32 slices;
    u32 fills; /* that it takes to use every slot, so that a burst does not move as one lump */
};

struct slot {
    struct link link;
    struct hash_item *item; /* NULL for a known answer */
    struct probe *probe;
    struct arena_place place;
    u64 ticket;
    u64 height; /* 0 unless it matters */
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
    struct shape shape;
    struct cn_kernels kernels;
    struct track filling, walking, folding;
    struct queue spare, filled, walked;
    struct mirror orders, results, programs;
    cl_mem device_slots;
    struct slot *slots;
    size_t slot_count, fill_limit;
    struct probe probes[PROBES];
    unsigned probes_run;
    u64 tickets;
    double slice_seconds, lone_slice_seconds;
};

/* A driver may report batches in the order in which they were sent, whatever their queues. So a
 * slice must outlast a fold, and the variants that fold for longest have the fewest slices. */
static struct shape shape_for(struct cn_variant variant)
{
    if (variant.base == CN_BASE_GPU) /* its limit is arithmetic, not memory */
        return (struct shape){.slots = 120, .slices = 4, .fills = 6};
    if (variant.tweaks & CN_HEAVY)
        return (struct shape){.slots = 224, .groups = 2, .slices = 8, .fills = 10};
    if (variant.base == CN_BASE_R) /* each wave of work-items runs the whole program */
        return (struct shape){.slots = 224, .groups = 2, .slices = 16, .fills = 18};
    return (struct shape){.slots = 224, .groups = 6, .slices = 16, .fills = 12};
}

static struct slot *slot_of(struct link *link)
{
    return CONTAINER_OF(link, struct slot, link);
}

static struct hash_item *hashed_in(const struct slot *slot)
{
    return slot->probe ? &slot->probe->item : slot->item;
}

/* Both are in order of height, and `into` stays so. */
static void merge(struct queue *into, struct queue *from)
{
    struct queue old = queue_take(into);
    while (old.first && from->first && slot_of(from->first)->height < slot_of(old.last)->height) {
        bool is_lower = slot_of(from->first)->height < slot_of(old.first)->height;
        queue_push(into, queue_pop(is_lower ? from : &old));
    }
    queue_append(into, &old);
    queue_append(into, from);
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

static void pass_slot_parameters(struct cryptonight *cn, struct track *track, struct kernel *kernel)
{
    lane_argument(&track->lane, kernel, &cn->device_slots, sizeof(cl_mem));
    lane_argument(&track->lane, kernel, &track->list.device, sizeof(cl_mem));
    lane_argument(&track->lane, kernel, &track->count, sizeof track->count);
    lane_argument(&track->lane, kernel, &cn->algo->cryptonight, sizeof(struct cn_variant));
}

static void launch_end(struct cryptonight *cn, struct track *track, struct kernel *kernel,
                       cl_mem buffer)
{
    pass_slot_parameters(cn, track, kernel);
    lane_argument(&track->lane, kernel, &buffer, sizeof(cl_mem));
    lane_launch(&track->lane, kernel, track->count);
}

static void launch_stage(struct cryptonight *cn, struct track *track, struct cn_task task,
                         size_t work_items)
{
    struct kernel *kernel = &cn->kernels.run_stage;
    pass_slot_parameters(cn, track, kernel);
    arena_arguments(&cn->workshop->arena, &track->lane, kernel);
    lane_argument(&track->lane, kernel, &task, sizeof task);
    lane_argument(&track->lane, kernel, &cn->programs.device, sizeof(cl_mem));
    lane_launch(&track->lane, kernel, work_items);
}

static struct slot *take_slot(struct cryptonight *cn)
{
    struct arena_place place;
    if (!cn->spare.first ||
        !arena_take(&cn->workshop->arena, &cn->filling.lane, cn->workshop->patience, cn->algo,
                    cn->algo->cryptonight.memory, &place))
        return NULL;
    struct slot *slot = slot_of(queue_pop(&cn->spare));
    *slot = (struct slot){.place = place, .slices_left = cn->shape.slices};
    return slot;
}

static void release_slot(struct cryptonight *cn, struct slot *slot)
{
    arena_give_back(&cn->workshop->arena, slot->place);
    slot->item = NULL;
    queue_push(&cn->spare, &slot->link);
}

static void join_fill(struct cryptonight *cn, struct slot *slot)
{
    struct queue alone = {0};
    slot->height = algo_needs_height(cn->algo) ? hashed_in(slot)->height : 0;
    queue_push(&alone, &slot->link);
    merge(&cn->filling.slots, &alone);
}

/* Moves waiting items into slots. One that has no claim to confirm it needs a known answer beside
 * it. */
static void gather_slots(struct cryptonight *cn)
{
    struct queue *waiting = &cn->pipeline.waiting;
    bool probed = false;
    for (size_t count = 0; waiting->first && count < cn->fill_limit; count++) {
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
            join_fill(cn, beside);
            probed = true;
        }
        slot->item = item_of(queue_pop(waiting));
        join_fill(cn, slot);
    }
}

static u32 upload_program(struct cryptonight *cn, const struct slot *slot)
{
    u32 number = (u32)(slot - cn->slots);
    struct cn_program *program = (struct cn_program *)cn->programs.host + number;
    cn_program_for_height(program, slot->height);
    lane_write_at(&cn->filling.lane, cn->programs.device, number * sizeof *program, program,
                  sizeof *program);
    return number;
}

/* The fill's first slot of each height holds the program for the rest. */
static void upload_orders(struct cryptonight *cn)
{
    struct cn_order *order = cn->orders.host;
    const struct slot *previous = NULL;
    u32 program = 0;
    struct link *link;
    QUEUE_FOREACH (link, &cn->filling.slots) {
        struct slot *slot = slot_of(link);
        const struct hash_item *item = hashed_in(slot);
        slot->ticket = ++cn->tickets;
        if (algo_needs_height(cn->algo) && (!previous || slot->height != previous->height))
            program = upload_program(cn, slot);
        *order = (struct cn_order){.place = slot->place,
                                   .target = item->target,
                                   .ticket = slot->ticket,
                                   .length = item->length,
                                   .program = program};
        memcpy(order++->input, item->input, item->length);
        previous = slot;
    }
    lane_write(&cn->filling.lane, cn->orders.device, cn->orders.host,
               cn->filling.slots.count * sizeof *order);
}

static bool advance_fill(struct cryptonight *cn, struct failure *failure)
{
    struct track *track = &cn->filling;
    enum lane_state state = lane_poll(&track->lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    merge(&cn->filled, &track->slots);
    gather_slots(cn);
    if (!track->slots.first)
        return cn->pipeline.load.width > 1 || FAIL(failure, "it has no memory for scratchpads");
    upload_list(cn, track);
    upload_orders(cn);
    launch_end(cn, track, &cn->kernels.absorb, cn->orders.device);
    launch_stage(cn, track, (struct cn_task){.stage = CN_FILL}, (size_t)track->count * CN_STREAMS);
    return lane_send(&track->lane, failure);
}

static bool collect_results(struct cryptonight *cn, struct queue *done, struct failure *failure)
{
    const struct cn_result *result = cn->results.host;
    struct link *link;
    QUEUE_FOREACH (link, &cn->folding.slots) {
        struct slot *slot = slot_of(link);
        struct hash_item *item = hashed_in(slot);
        if (result->ticket != slot->ticket)
            return FAIL(failure, "it gave a result that is not of the work sent");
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
    launch_stage(cn, track, (struct cn_task){.stage = CN_FOLD}, (size_t)track->count * CN_STREAMS);
    launch_end(cn, track, &cn->kernels.finish, cn->results.device);
    lane_read(&track->lane, cn->results.device, cn->results.host,
              track->count * sizeof(struct cn_result));
    return lane_send(&track->lane, failure);
}

/* A slice ends with its busiest compute unit, so each gets the same number of equal groups. */
static size_t most_in_group(const struct cryptonight *cn)
{
    size_t groups = (size_t)cn->workshop->device.compute_units * cn->shape.groups;
    if (algo_needs_height(cn->algo) && groups > 2 * PART_FILLED_GROUPS)
        groups -= PART_FILLED_GROUPS;
    size_t even = (cn->walking.count + groups - 1) / groups;
    return even < cn->kernels.run_stage.group ? even : cn->kernels.run_stage.group;
}

/* Adds the work-groups' bounds to the list, and returns the number of groups. */
static size_t upload_groups(struct cryptonight *cn)
{
    struct track *track = &cn->walking;
    u32 *bounds = (u32 *)track->list.host + track->count;
    size_t most = most_in_group(cn);
    u32 groups = 0, index = 0;
    u64 height = 0;
    for (struct link *link = track->slots.first; link; link = link->next, index++) {
        if (!groups || slot_of(link)->height != height || index - bounds[groups - 1] == most)
            bounds[groups++] = index;
        height = slot_of(link)->height;
    }
    bounds[groups] = index;
    lane_write_at(&track->lane, track->list.device, track->count * sizeof(u32), bounds,
                  (groups + 1) * sizeof(u32));
    return groups;
}

static bool start_slice(struct cryptonight *cn, struct failure *failure)
{
    struct track *track = &cn->walking;
    struct cn_task task = {CN_WALK, cn->algo->cryptonight.iterations / cn->shape.slices};
    upload_list(cn, track);
    launch_stage(cn, track, task,
                 cn->algo->cryptonight.base == CN_BASE_GPU
                     ? (size_t)track->count * CN_PARTS
                     : upload_groups(cn) * cn->kernels.run_stage.group);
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
    merge(&cn->walking.slots, &cn->filled);
    return !cn->walking.slots.first || start_slice(cn, failure);
}

static size_t usable_slots(const struct cryptonight *cn)
{
    size_t room = arena_capacity(&cn->workshop->arena, cn->algo->cryptonight.memory);
    size_t useful = (size_t)cn->workshop->device.compute_units * cn->shape.slots;
    return room < useful ? room : useful;
}

static bool advance(struct pipeline *pipeline, struct queue *done, struct failure *failure)
{
    struct cryptonight *cn = CONTAINER_OF(pipeline, struct cryptonight, pipeline);
    pipeline->load.width = usable_slots(cn);
    pipeline->load.seconds = (cn->shape.slices + 2) * cn->slice_seconds;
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
    cn_kernels_close(&cn->kernels);
    free(cn->slots);
    free(cn);
}

static bool open_track(struct cryptonight *cn, struct track *track, struct failure *failure)
{
    return lane_open(&track->lane, cn->workshop->context, &cn->workshop->device, failure) &&
           mirror_open(&track->list, cn->workshop, &track->lane,
                       (2 * cn->slot_count + 1) * sizeof(u32), failure);
}

static bool open_parts(struct cryptonight *cn, struct failure *failure)
{
    struct workshop *workshop = cn->workshop;
    cn->slot_count = usable_slots(cn);
    if (cn->slot_count < 2)
        return FAIL(failure, "gpu_memory is too small for %s", cn->algo->name);
    cn->fill_limit = cn->slot_count / cn->shape.fills + COUNT_OF(cn->probes);
    cn->slots = calloc(cn->slot_count, sizeof *cn->slots);
    size_t orders = cn->fill_limit + 1; /* the last item may bring a known answer */
    if (!cn->slots)
        return FAIL(failure, "out of memory");
    for (size_t i = 0; i < cn->slot_count; i++)
        queue_push(&cn->spare, &cn->slots[i].link);
    for (unsigned i = 0; i < COUNT_OF(cn->probes); i++)
        probe_make(&cn->probes[i], cn->algo, i);

    return cn_kernels_open(&cn->kernels, workshop, cn->algo->cryptonight, failure) &&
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
        .shape = shape_for(algo->cryptonight),
    };
    if (open_parts(cn, failure))
        return &cn->pipeline;
    close_pipeline(&cn->pipeline);
    return NULL;
}
