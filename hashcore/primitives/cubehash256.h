/* CubeHash16/32-256 with 160 final rounds, of a 32-byte message. */
#ifndef HASHCORE_PRIMITIVES_CUBEHASH256_H
#define HASHCORE_PRIMITIVES_CUBEHASH256_H

#include "hashcore/bytes.h"
#include "hashcore/primitives/cubehash_rounds.h"
#include "hashcore/tables.h"

static inline void cubehash256(const u8 message[32], u8 hash[32])
{
    u32 state[32];
    UNROLL
    for (u32 i = 0; i < 32; i++)
        state[i] = cubehash256_initial[i] ^ (i < 8 ? load32_le(message + 4 * i) : 0);
    cubehash_rounds(state, CUBEHASH_ROUNDS);
    state[0] ^= 0x80;
    cubehash_rounds(state, CUBEHASH_ROUNDS);
    state[31] ^= 1;
    cubehash_rounds(state, 10 * CUBEHASH_ROUNDS);
    store_words32_le(hash, state, 8);
}

#endif
