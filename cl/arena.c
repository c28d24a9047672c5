#include "cl/arena.h"

#include <stdlib.h>
#include <unistd.h>

static u64 smaller(u64 a, u64 b)
{
    return a < b ? a : b;
}

void arena_open(struct arena *arena, cl_context context, const struct device *device, u64 limit)
{
    if (limit == 0)
        limit = device->memory / 5 * 4;
    if (!device->is_gpu) /* more than a few scratchpads a core would only fill the host's memory */
        limit = smaller(limit, 4 * ARENA_GRAIN * device->compute_units);
    u64 grains = smaller(limit, device->memory) / ARENA_GRAIN;
    u64 grains_each = grains < ARENA_BUFFERS ? 1 : grains / ARENA_BUFFERS;
    *arena = (struct arena){
        .context = context,
        .buffer_size = smaller(grains_each, device->max_buffer / ARENA_GRAIN) * ARENA_GRAIN,
        .buffer_limit = (unsigned)smaller(grains, ARENA_BUFFERS),
    };
}

void arena_close(struct arena *arena)
{
    for (unsigned i = 0; i < arena->buffer_count; i++) {
        clReleaseMemObject(arena->buffers[i].memory);
        free(arena->buffers[i].free_scratchpads);
    }
}

size_t arena_capacity(const struct arena *arena, u32 size)
{
    return arena->buffer_limit * (arena->buffer_size / size);
}

/* Drivers put off allocating until first use. Find out now, while failing costs nothing. */
static bool is_backed(cl_mem memory, struct lane *lane, double patience)
{
    static const u32 word = 0;
    struct failure ignored;
    lane_write(lane, memory, &word, sizeof word);
    enum lane_state state = lane_send(lane, &ignored) ? LANE_BUSY : LANE_FAILED;
    while (state == LANE_BUSY) {
        usleep(100);
        state = lane_poll(lane, patience, &ignored);
    }
    lane->status = CL_SUCCESS;
    return state == LANE_FINISHED;
}

static bool grow(struct arena *arena, struct lane *lane, double patience)
{
    if (arena->buffer_count == arena->buffer_limit)
        return false;
    cl_mem memory =
        clCreateBuffer(arena->context, CL_MEM_READ_WRITE, arena->buffer_size, NULL, NULL);
    if (memory && is_backed(memory, lane, patience)) {
        arena->buffers[arena->buffer_count++] = (struct arena_buffer){.memory = memory};
        return true;
    }
    if (memory)
        clReleaseMemObject(memory);
    arena->buffer_limit = arena->buffer_count;
    return false;
}

static bool is_empty(const struct arena *arena, const struct arena_buffer *buffer)
{
    return !buffer->scratchpad_size ||
           buffer->free_count == arena->buffer_size / buffer->scratchpad_size;
}

static void cut(const struct arena *arena, struct arena_buffer *buffer, u32 size)
{
    u32 count = (u32)(arena->buffer_size / size);
    u32 *list = realloc(buffer->free_scratchpads, count * sizeof *list);
    if (!list)
        return;
    for (u32 i = 0; i < count; i++)
        list[i] = count - 1 - i;
    *buffer = (struct arena_buffer){buffer->memory, size, count, list, 0};
}

static void promise_buffer(struct arena *arena, u32 size)
{
    struct arena_buffer *last = NULL;
    for (struct arena_buffer *buffer = arena->buffers;
         buffer < arena->buffers + arena->buffer_count; buffer++) {
        if ((buffer->promised_size ? buffer->promised_size : buffer->scratchpad_size) == size)
            return;
        if (!buffer->promised_size)
            last = buffer;
    }
    if (last)
        last->promised_size = size;
}

static void withdraw_promise(struct arena *arena, u32 size)
{
    for (unsigned i = 0; i < arena->buffer_count; i++)
        if (arena->buffers[i].promised_size == size)
            arena->buffers[i].promised_size = 0;
}

bool arena_take(struct arena *arena, struct lane *lane, double patience, u32 size,
                struct arena_place *place)
{
    for (unsigned i = 0; i < arena->buffer_count || grow(arena, lane, patience); i++) {
        struct arena_buffer *buffer = &arena->buffers[i];
        if (buffer->promised_size && buffer->promised_size != size)
            continue;
        if (buffer->scratchpad_size != size && is_empty(arena, buffer)) {
            withdraw_promise(arena, size);
            cut(arena, buffer, size);
        }
        if (buffer->scratchpad_size == size && buffer->free_count) {
            u64 offset = (u64)buffer->free_scratchpads[--buffer->free_count] * size;
            *place = (struct arena_place){.offset = offset, .buffer = i};
            return true;
        }
    }
    promise_buffer(arena, size);
    return false;
}

void arena_give_back(struct arena *arena, struct arena_place place)
{
    struct arena_buffer *buffer = &arena->buffers[place.buffer];
    buffer->free_scratchpads[buffer->free_count++] = (u32)(place.offset / buffer->scratchpad_size);
}

void arena_arguments(const struct arena *arena, struct lane *lane, struct kernel *kernel)
{
    for (unsigned i = 0; i < ARENA_BUFFERS; i++)
        lane_argument(lane, kernel, &arena->buffers[i].memory, sizeof(cl_mem));
}
