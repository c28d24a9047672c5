/* CubeHash's rounds. They stand apart from cubehash256.h because the table generator needs them to
 * work out the initial value. */
#ifndef HASHCORE_PRIMITIVES_CUBEHASH_ROUNDS_H
#define HASHCORE_PRIMITIVES_CUBEHASH_ROUNDS_H

#include "hashcore/dialect.h"

#define CUBEHASH_ROUNDS 16

/* Half a round: add, rotate, swap, XOR, swap. A swap exchanges words whose numbers differ by a bit.
 */
INLINE void cubehash_step(u32 state[32], u32 rotation, u32 lower_swap, u32 upper_swap)
{
    u32 sums[16], rotated[16];
    UNROLL
    for (u32 i = 0; i < 16; i++) {
        sums[i] = state[16 + i] + state[i];
        rotated[i] = rotl32(state[i], rotation);
    }
    UNROLL
    for (u32 i = 0; i < 16; i++) {
        state[i] = rotated[i ^ lower_swap] ^ sums[i];
        state[16 + i] = sums[i ^ upper_swap];
    }
}

static inline void cubehash_rounds(u32 state[32], u32 rounds)
{
    for (; rounds; rounds--) {
        cubehash_step(state, 7, 8, 2);
        cubehash_step(state, 11, 4, 1);
    }
}

#endif
