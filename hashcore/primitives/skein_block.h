/* One block of Skein-512 (version 1.3): Threefish-512 in UBI chaining. It stands apart from
 * skein512.h because the table generator needs it to work out the initial values. */
#ifndef HASHCORE_PRIMITIVES_SKEIN_BLOCK_H
#define HASHCORE_PRIMITIVES_SKEIN_BLOCK_H

#include "hashcore/dialect.h"

/* The upper word of the tweak. */
#define SKEIN_CONFIG ((u64)4 << 56)
#define SKEIN_MESSAGE ((u64)48 << 56)
#define SKEIN_OUTPUT ((u64)63 << 56)
#define SKEIN_FIRST ((u64)1 << 62)
#define SKEIN_FINAL ((u64)1 << 63)

TABLE u8 threefish_rotations[8][4] = {
    {46, 36, 19, 37}, {33, 27, 14, 42}, {17, 49, 36, 39}, {44, 9, 54, 56},
    {39, 30, 34, 24}, {13, 50, 10, 17}, {25, 29, 39, 43}, {8, 35, 56, 22},
};

INLINE void threefish_round(u64 v[8], u32 round)
{
    u64 mixed[8];
    UNROLL
    for (u32 i = 0; i < 8; i += 2) {
        mixed[i] = v[i] + v[i + 1];
        mixed[i + 1] = rotl64(v[i + 1], threefish_rotations[round % 8][i / 2]) ^ mixed[i];
    }
    UNROLL
    for (u32 i = 0; i < 8; i++)
        v[i] = mixed[0x21476503 >> (28 - 4 * i) & 7]; /* the word permutation, a digit each */
}

/* `position` counts the bytes of this UBI call up to the end of this block. */
static inline void skein_block(u64 chain[8], const u64 words[8], u64 position, u64 flags)
{
    u64 key[9], v[8], tweak[3] = {position, flags, position ^ flags};
    key[8] = 0x1bd11bdaa9fc1a22;
    UNROLL
    for (u32 i = 0; i < 8; i++) {
        key[i] = chain[i];
        key[8] ^= chain[i];
        v[i] = words[i];
    }
    UNROLL
    for (u32 subkey = 0; subkey <= 18; subkey++) {
        UNROLL
        for (u32 i = 0; i < 8; i++)
            v[i] += key[(subkey + i) % 9];
        v[5] += tweak[subkey % 3];
        v[6] += tweak[(subkey + 1) % 3];
        v[7] += subkey;
        if (subkey == 18)
            break;
        UNROLL
        for (u32 i = 0; i < 4; i++)
            threefish_round(v, 4 * subkey + i);
    }
    UNROLL
    for (u32 i = 0; i < 8; i++)
        chain[i] = v[i] ^ words[i];
}

#endif
