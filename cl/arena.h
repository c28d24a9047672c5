/* The scratchpad memory of one device, shared by all algorithms and grown on demand. Each buffer is
 * cut into scratchpads of one size, and is cut anew once it is empty. One thread uses an arena. */
#ifndef CL_ARENA_H
#define CL_ARENA_H

#include "cl/arena_layout.h"
#include "cl/lane.h"

/* Buffers are multiples of this, so no scratchpad may be larger. */
#define ARENA_GRAIN ((u64)4 << 20)

struct arena {
    cl_context context;
    u64 buffer_size;
    unsigned buffer_count, buffer_limit;
    struct arena_buffer {
        cl_mem memory;
        u32 scratchpad_size, free_count;
        u32 *free_scratchpads;
        u32 promised_size; /* it gives out nothing more until it has been cut to this; or 0 */
    } buffers[ARENA_BUFFERS];
};

/* `limit` is in bytes; 0 picks what suits the device. Allocates nothing yet. */
void arena_open(struct arena *arena, cl_context context, const struct device *device, u64 limit);
void arena_close(struct arena *arena);

/* How many scratchpads of `size` bytes the arena could hold. It falls if the device runs out. */
size_t arena_capacity(const struct arena *arena, u32 size);

/* False if there is no room now. A size that has no buffer is then promised one, so that it cannot
 * starve, and the caller must try again. Growing uses `lane`, which must be idle, for up to
 * `patience`. */
bool arena_take(struct arena *arena, struct lane *lane, double patience, u32 size,
                struct arena_place *place);
void arena_give_back(struct arena *arena, struct arena_place place);

/* Passes the kernel its ARENA_PARAMETERS. */
void arena_arguments(const struct arena *arena, struct lane *lane, struct kernel *kernel);

#endif
