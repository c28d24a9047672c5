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

/* How a variant's work is best laid out, as measured on an H100. */
struct shape {
    /* For each compute unit: enough to reach the device's limit, as more only add to latency. */
    u32 slots;
    u32 slices;
    /* The walk's work-items on a compute unit, in eighths of the largest group. */
    u32 eighths;
};

struct slot {
    struct link link;
    struct hash_item *item; /* NULL for a known answer */
    struct probe *probe;
    struct arena_place place;
    u64 ticket;
    u32 slices_left;
    u32 program; /* cn/r: the first slot of its party holds it for all */
};

/* The slots in one fill that are of one height. Unless the height matters, that is all of them. */
struct party {
    u64 height;
    struct queue slots;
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
    struct party *parties;
    size_t party_count;
    cl_mem device_slots;
    struct slot *slots;
    size_t slot_count, fill_limit;
    struct probe probes[PROBES];
    unsigned probes_run;
    u64 tickets;
    double slice_seconds, lone_slice_seconds;
};

static struct shape shape_for(struct cn_variant variant)
{
    if (variant.base == CN_BASE_GPU) /* its limit is arithmetic, not memory */
        return (struct shape){88, 16, 0};
    /* These compute so much between accesses that idle work-items would crowd a compute unit. */
    if (variant.base == CN_BASE_R)
        return (struct shape){256, 32, 2};
    if (variant.tweaks & CN_HEAVY)
        return (struct shape){224, 16, 2};
    return (struct shape){224, 16, 7};
}

static struct slot *slot_of(struct link *link)
{
    return CONTAINER_OF(link, struct slot, link);
}

static struct hash_item *hashed_in(const struct slot *slot)
{
    return slot->probe ? &slot->probe->item : slot->item;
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

static void join_party(struct cryptonight *cn, struct slot *slot)
{
    u64 height = algo_needs_height(cn->algo) ? hashed_in(slot)->height : 0;
    struct party *party = cn->parties, *end = cn->parties + cn->party_count;
    while (party < end && party->height != height)
        party++;
    if (party == end)
        cn->parties[cn->party_count++] = (struct party){.height = height};
    queue_push(&party->slots, &slot->link);
}

/* Moves waiting items into slots. One that has no claim to confirm it needs a known answer beside
 * it. */
static void gather_parties(struct cryptonight *cn)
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
            join_party(cn, beside);
            probed = true;
        }
        slot->item = item_of(queue_pop(waiting));
        join_party(cn, slot);
    }
}

static u32 upload_program(struct cryptonight *cn, const struct party *party)
{
    u32 number = (u32)(slot_of(party->slots.first) - cn->slots);
    struct cn_program *program = (struct cn_program *)cn->programs.host + number;
    cn_program_for_height(program, party->height);
    lane_write_at(&cn->filling.lane, cn->programs.device, number * sizeof *program, program,
                  sizeof *program);
    return number;
}

static void write_orders(struct cryptonight *cn, struct party *party)
{
    struct cn_order *order = (struct cn_order *)cn->orders.host + cn->filling.slots.count;
    u32 program = algo_needs_height(cn->algo) ? upload_program(cn, party) : 0;
    struct link *link;
    QUEUE_FOREACH (link, &party->slots) {
        struct slot *slot = slot_of(link);
        const struct hash_item *item = hashed_in(slot);
        slot->program = program;
        slot->ticket = ++cn->tickets;
        *order = (struct cn_order){.place = slot->place,
                                   .target = item->target,
                                   .ticket = slot->ticket,
                                   .length = item->length,
                                   .program = program};
        memcpy(order++->input, item->input, item->length);
    }
    queue_append(&cn->filling.slots, &party->slots);
}

static bool advance_fill(struct cryptonight *cn, struct failure *failure)
{
    struct track *track = &cn->filling;
    enum lane_state state = lane_poll(&track->lane, cn->workshop->patience, failure);
    if (state == LANE_BUSY || state == LANE_FAILED)
        return state == LANE_BUSY;
    queue_append(&cn->filled, &track->slots);
    gather_parties(cn);
    for (size_t i = 0; i < cn->party_count; i++)
        write_orders(cn, &cn->parties[i]);
    cn->party_count = 0;
    if (!track->slots.first)
        return cn->pipeline.load.width > 1 || FAIL(failure, "it has no memory for scratchpads");
    upload_list(cn, track);
    lane_write(&track->lane, cn->orders.device, cn->orders.host,
               track->count * sizeof(struct cn_order));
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

/* As far apart as keeps the work-items within what the device runs at once to good effect. */
static u32 spacing_for(const struct cryptonight *cn, size_t hashes)
{
    const struct device *device = &cn->workshop->device;
    size_t resident = device->compute_units * device->max_group_size * cn->shape.eighths / 8;
    size_t spacing = cn->kernels.run_stage.wave;
    while (spacing > 1 && (hashes * spacing > resident || cn->kernels.run_stage.group % spacing))
        spacing /= 2;
    return (u32)spacing;
}

/* Adds the work-groups' bounds to the list, and returns the number of groups. */
static size_t upload_groups(struct cryptonight *cn, size_t most_in_group)
{
    struct track *track = &cn->walking;
    u32 *bounds = (u32 *)track->list.host + track->count;
    u32 groups = 0, index = 0, program = 0;
    for (struct link *link = track->slots.first; link; link = link->next, index++) {
        if (!groups || slot_of(link)->program != program ||
            index - bounds[groups - 1] == most_in_group)
            bounds[groups++] = index;
        program = slot_of(link)->program;
    }
    bounds[groups] = index;
    lane_write_at(&track->lane, track->list.device, track->count * sizeof(u32), bounds,
                  (groups + 1) * sizeof(u32));
    return groups;
}

static bool start_slice(struct cryptonight *cn, struct failure *failure)
{
    struct track *track = &cn->walking;
    struct cn_task task = {CN_WALK, cn->algo->cryptonight.iterations / cn->shape.slices,
                           spacing_for(cn, track->slots.count)};
    size_t group = cn->kernels.run_stage.group;
    upload_list(cn, track);
    launch_stage(cn, track, task,
                 cn->algo->cryptonight.base == CN_BASE_GPU
                     ? (size_t)track->count * CN_PARTS
                     : upload_groups(cn, group / task.spacing) * group);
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
    free(cn->parties);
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
    /* A little more than leave after each slice, so that a burst does not move as one lump. */
    cn->fill_limit = cn->slot_count / (cn->shape.slices * 3 / 4) + COUNT_OF(cn->probes);
    cn->slots = calloc(cn->slot_count, sizeof *cn->slots);
    size_t orders = cn->fill_limit + 1; /* the last item may bring a known answer */
    cn->parties = calloc(orders, sizeof *cn->parties);
    if (!cn->slots || !cn->parties)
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
