/* How kernels reach the scratchpad arena. Drivers limit a buffer's size, so it spans several. */
#ifndef CL_ARENA_LAYOUT_H
#define CL_ARENA_LAYOUT_H

#include "hashcore/dialect.h"

#define ARENA_BUFFERS 16

struct arena_place {
    u64 offset;
    u64 buffer;
};

#ifdef __OPENCL_C_VERSION__
/* OpenCL 1.2 cannot keep pointers in memory, so every buffer is an argument. */
#define ARENA_FOUR(each, n) each(n##0), each(n##1), each(n##2), each(n##3)
#define ARENA_ALL(each) \
    ARENA_FOUR(each, a), ARENA_FOUR(each, b), ARENA_FOUR(each, c), ARENA_FOUR(each, d)
#define ARENA_PARAMETER(n) __global u8 *arena_##n
#define ARENA_NAME(n) arena_##n
#define ARENA_PARAMETERS ARENA_ALL(ARENA_PARAMETER)
#define ARENA_ARGUMENTS ARENA_ALL(ARENA_NAME)

INLINE __global void *arena_address(struct arena_place place, ARENA_PARAMETERS)
{
    __global u8 *buffers[ARENA_BUFFERS] = {ARENA_ARGUMENTS};
    __global u8 *chosen = buffers[0];
    UNROLL
    for (u32 i = 1; i < ARENA_BUFFERS; i++) /* constant indices keep the array in registers */
        chosen = place.buffer == i ? buffers[i] : chosen;
    return chosen + place.offset;
}
#endif

#endif
