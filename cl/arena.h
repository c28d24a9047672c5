/* The scratchpad memory of one device, shared by all algorithms and grown on demand. Each buffer is
 * cut into scratchpads for one tenant, and is anyone's once it is empty. Tenants that all want more
 * end up with equal numbers of buffers. One thread uses an arena. */
#ifndef CL_ARENA_H
#define CL_ARENA_H

#include "cl/arena_layout.h"
#include "cl/lane.h"

/* Buffers are multiples of this. It holds two of any scratchpad: a share's and a known answer's. */
#define ARENA_GRAIN ((u64)8 << 20)

struct algo;

struct arena {
    cl_context context;
    u64 buffer_size;
    unsigned buffer_count, buffer_limit;
    struct arena_buffer {
        cl_mem memory;
        const struct algo *tenant;
        const struct algo *heir; /* if set, the buffer gives out nothing until the heir has it */
        u32 scratchpad_size, free_count, used_count;
        u32 *free_scratchpads;
    } buffers[ARENA_BUFFERS];
};

/* `limit` is in bytes; 0 picks what suits the device. Allocates nothing yet. */
void arena_open(struct arena *arena, cl_context context, const struct device *device, u64 limit);
void arena_close(struct arena *arena);

/* How many scratchpads of `size` bytes the arena could hold. It falls if the device runs out. */
size_t arena_capacity(const struct arena *arena, u32 size);

/* A tenant always asks for the same `size`. False if there is no room now. A tenant that has less
 * than its part is then promised a buffer, so that it cannot starve, and must try again. Growing
 * uses `lane`, which must be idle, for up to `patience`. */
bool arena_take(struct arena *arena, struct lane *lane, double patience, const struct algo *tenant,
                u32 size, struct arena_place *place);
void arena_give_back(struct arena *arena, struct arena_place place);
/* For a tenant that has stopped asking: gives up any buffer that it was promised. */
void arena_renounce(struct arena *arena, const struct algo *tenant);

/* Passes the kernel its ARENA_PARAMETERS. */
void arena_arguments(const struct arena *arena, struct lane *lane, struct kernel *kernel);

#endif
