#include "cl/header_batch.h"

#include "cl/program.h"

#include <stdio.h>
#include <string.h>

#define WORKS_BYTES (4 * COINBASE_MAX)

extern const char header_source[];

static bool open_kernels(struct header_batch *batch, const struct algo *algo,
                         struct failure *failure)
{
    struct workshop *workshop = batch->workshop;
    char options[32];
    snprintf(options, sizeof options, "-DPOW=%d", algo->pow);
    cl_program program = program_build(workshop->context, &workshop->device, header_source, options,
                                       workshop->cache_directory, failure);
    if (!program)
        return false;
    bool opened =
        kernel_open(&batch->for_headers, program, "judge_headers", &workshop->device, failure) &&
        kernel_open(&batch->for_shares, program, "judge_shares", &workshop->device, failure);
    clReleaseProgram(program);
    return opened;
}

bool header_batch_open(struct header_batch *batch, struct workshop *workshop,
                       const struct algo *algo, u32 capacity, struct failure *failure)
{
    batch->workshop = workshop;
    batch->capacity = capacity;
    batch->algo = algo;
    struct lane *lane = &batch->lane;
    size_t places = capacity / SCRYPT_PADS_IN_PLACE + 1;
    return lane_open(lane, workshop->context, &workshop->device, failure) &&
           open_kernels(batch, algo, failure) &&
           mirror_open(&batch->orders, workshop, lane, capacity * sizeof(struct header_order),
                       failure) &&
           mirror_open(&batch->hashes, workshop, lane, (size_t)capacity * HASH_BYTES, failure) &&
           mirror_open(&batch->verdicts, workshop, lane, capacity, failure) &&
           mirror_open(&batch->places, workshop, lane, places * sizeof(struct arena_place),
                       failure) &&
           mirror_open(&batch->works, workshop, lane, WORKS_BYTES, failure);
}

void header_batch_close(struct header_batch *batch)
{
    header_batch_release(batch);
    mirror_close(&batch->orders, &batch->lane);
    mirror_close(&batch->hashes, &batch->lane);
    mirror_close(&batch->verdicts, &batch->lane);
    mirror_close(&batch->places, &batch->lane);
    mirror_close(&batch->works, &batch->lane);
    kernel_close(&batch->for_headers);
    kernel_close(&batch->for_shares);
    lane_close(&batch->lane);
}

u32 header_batch_reserve(struct header_batch *batch, u32 wanted)
{
    if (wanted > batch->capacity)
        wanted = batch->capacity;
    struct arena_place *places = batch->places.host;
    while (batch->algo->pow == POW_SCRYPT && batch->place_count * SCRYPT_PADS_IN_PLACE < wanted) {
        if (!arena_take(&batch->workshop->arena, &batch->lane, batch->workshop->patience,
                        batch->algo, SCRYPT_PLACE_BYTES, &places[batch->place_count]))
            return batch->place_count * SCRYPT_PADS_IN_PLACE;
        batch->place_count++;
    }
    return wanted;
}

void header_batch_release(struct header_batch *batch)
{
    const struct arena_place *places = batch->places.host;
    while (batch->place_count)
        arena_give_back(&batch->workshop->arena, places[--batch->place_count]);
}

bool header_batch_place_work(struct header_batch *batch, const struct header_work *work,
                             u64 *offset)
{
    for (u32 i = batch->work_count; i-- > 0;) {
        if (batch->known_works[i].serial == work->serial) {
            *offset = batch->known_works[i].offset;
            return true;
        }
    }
    if (batch->work_count == BATCH_WORKS_MAX || batch->works_size + work->size > WORKS_BYTES)
        return false;
    memcpy((char *)batch->works.host + batch->works_size, work, work->size);
    batch->known_works[batch->work_count].serial = work->serial;
    *offset = batch->known_works[batch->work_count++].offset = batch->works_size;
    batch->works_size += work->size;
    return true;
}

void header_batch_forget_works(struct header_batch *batch)
{
    batch->work_count = 0;
    batch->works_size = batch->works_sent = 0;
}

bool header_batch_send(struct header_batch *batch, u32 count, bool of_shares,
                       struct failure *failure)
{
    struct lane *lane = &batch->lane;
    struct kernel *kernel = of_shares ? &batch->for_shares : &batch->for_headers;
    if (batch->works_sent < batch->works_size)
        lane_write(lane, batch->works.device, batch->works.host,
                   batch->works_sent = batch->works_size);
    if (batch->place_count)
        lane_write(lane, batch->places.device, batch->places.host,
                   batch->place_count * sizeof(struct arena_place));
    lane_write(lane, batch->orders.device, batch->orders.host,
               count * (of_shares ? sizeof(struct share_order) : sizeof(struct header_order)));

    if (of_shares)
        lane_argument(lane, kernel, &batch->works.device, sizeof(cl_mem));
    lane_argument(lane, kernel, &batch->orders.device, sizeof(cl_mem));
    lane_argument(lane, kernel, &count, sizeof count);
    batch->stamp = batch->stamp % 254 + 2;
    lane_argument(lane, kernel, &batch->stamp, sizeof batch->stamp);
    lane_argument(lane, kernel, &batch->hashes.device, sizeof(cl_mem));
    lane_argument(lane, kernel, &batch->verdicts.device, sizeof(cl_mem));
    lane_argument(lane, kernel, &batch->places.device, sizeof(cl_mem));
    static const struct arena no_arena; /* a driver may order launches that share a buffer */
    arena_arguments(batch->place_count ? &batch->workshop->arena : &no_arena, lane, kernel);
    lane_launch(lane, kernel, count);

    lane_read(lane, batch->hashes.device, batch->hashes.host, (size_t)count * HASH_BYTES);
    lane_read(lane, batch->verdicts.device, batch->verdicts.host, count);
    return lane_send(lane, failure);
}

bool header_batch_is_fresh(const struct header_batch *batch, size_t count)
{
    const u8 *verdicts = batch->verdicts.host;
    u32 differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= verdicts[i] ^ batch->stamp;
    return differing <= 1;
}
