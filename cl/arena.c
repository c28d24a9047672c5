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
        limit = smaller(limit, 2 * ARENA_GRAIN * device->compute_units);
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

/* The new buffer, or NULL. */
static struct arena_buffer *grow(struct arena *arena, struct lane *lane, double patience)
{
    if (arena->buffer_count == arena->buffer_limit)
        return NULL;
    struct arena_buffer *buffer = &arena->buffers[arena->buffer_count];
    cl_mem memory =
        clCreateBuffer(arena->context, CL_MEM_READ_WRITE, arena->buffer_size, NULL, NULL);
    if (memory && is_backed(memory, lane, patience)) {
        buffer->memory = memory;
        arena->buffer_count++;
        return buffer;
    }
    if (memory)
        clReleaseMemObject(memory);
    arena->buffer_limit = arena->buffer_count;
    return NULL;
}

static bool cut(const struct arena *arena, struct arena_buffer *buffer, const struct algo *tenant,
                u32 size)
{
    if (buffer->scratchpad_size != size) {
        u32 count = (u32)(arena->buffer_size / size);
        u32 *list = realloc(buffer->free_scratchpads, count * sizeof *list);
        if (!list)
            return false;
        for (u32 i = 0; i < count; i++)
            list[i] = count - 1 - i;
        buffer->scratchpad_size = size;
        buffer->free_count = count;
        buffer->free_scratchpads = list;
    }
    buffer->tenant = tenant;
    buffer->heir = NULL;
    return true;
}

static struct arena_buffer *promised_to(struct arena *arena, const struct algo *tenant)
{
    for (unsigned i = 0; i < arena->buffer_count; i++)
        if (arena->buffers[i].heir == tenant)
            return &arena->buffers[i];
    return NULL;
}

/* Buffers that it has scratchpads in; with `to_keep`, only those not promised to another. */
static unsigned holdings(const struct arena *arena, const struct algo *tenant, bool to_keep)
{
    unsigned count = 0;
    for (unsigned i = 0; i < arena->buffer_count; i++) {
        const struct arena_buffer *buffer = &arena->buffers[i];
        count += buffer->tenant == tenant && buffer->used_count && !(to_keep && buffer->heir);
    }
    return count;
}

/* From the tenant with the most. With fewer buffers than tenants, they take turns. */
static void promise_buffer(struct arena *arena, const struct algo *tenant)
{
    struct arena_buffer *chosen = NULL;
    unsigned own = holdings(arena, tenant, false), most = own ? own + 2 : 1;
    for (unsigned i = 0; i < arena->buffer_count; i++) {
        struct arena_buffer *buffer = &arena->buffers[i];
        unsigned theirs = buffer->heir ? 0 : holdings(arena, buffer->tenant, true);
        if (theirs >= most) {
            chosen = buffer;
            most = theirs;
        }
    }
    if (chosen)
        chosen->heir = tenant;
}

static struct arena_buffer *find_room(struct arena *arena, const struct algo *tenant)
{
    struct arena_buffer *empty = NULL;
    for (struct arena_buffer *buffer = arena->buffers;
         buffer < arena->buffers + arena->buffer_count; buffer++) {
        if (buffer->heir == tenant && !buffer->used_count)
            return buffer;
        if (buffer->heir)
            continue;
        if (buffer->tenant == tenant && buffer->used_count && buffer->free_count)
            return buffer;
        if (!empty && !buffer->used_count)
            empty = buffer;
    }
    return empty;
}

bool arena_take(struct arena *arena, struct lane *lane, double patience, const struct algo *tenant,
                u32 size, struct arena_place *place)
{
    struct arena_buffer *buffer = find_room(arena, tenant);
    if (!buffer)
        buffer = grow(arena, lane, patience);
    if (!buffer && !promised_to(arena, tenant))
        promise_buffer(arena, tenant);
    if (!buffer || !cut(arena, buffer, tenant, size))
        return false;
    buffer->used_count++;
    *place =
        (struct arena_place){.offset = (u64)buffer->free_scratchpads[--buffer->free_count] * size,
                             .buffer = (u64)(buffer - arena->buffers)};
    return true;
}

void arena_give_back(struct arena *arena, struct arena_place place)
{
    struct arena_buffer *buffer = &arena->buffers[place.buffer];
    buffer->free_scratchpads[buffer->free_count++] = (u32)(place.offset / buffer->scratchpad_size);
    buffer->used_count--;
}

void arena_renounce(struct arena *arena, const struct algo *tenant)
{
    struct arena_buffer *promised = promised_to(arena, tenant);
    if (promised)
        promised->heir = NULL;
}

void arena_arguments(const struct arena *arena, struct lane *lane, struct kernel *kernel)
{
    for (unsigned i = 0; i < ARENA_BUFFERS; i++)
        lane_argument(lane, kernel, &arena->buffers[i].memory, sizeof(cl_mem));
}
