/* Groestl-256, in its final (tweaked) form. A word is a column, with row r in byte r. */
#ifndef HASHCORE_PRIMITIVES_GROESTL256_H
#define HASHCORE_PRIMITIVES_GROESTL256_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

/* Permutation Q if `q`, else P. */
INLINE void groestl_permute(u64 columns[8], bool q)
{
    for (u32 round = 0; round < 10; round++) {
        u64 keyed[8];
        UNROLL
        for (u32 i = 0; i < 8; i++) {
            u64 constant_byte = i << 4 ^ round;
            keyed[i] = columns[i] ^ (q ? ~(constant_byte << 56) : constant_byte);
        }
        UNROLL
        for (u32 i = 0; i < 8; i++) {
            columns[i] = 0;
            UNROLL
            for (u32 row = 0; row < 8; row++) {
                u32 shift = !q ? row : row < 4 ? 2 * row + 1 : 2 * (row - 4);
                u8 entry = (u8)(keyed[(i + shift) % 8] >> 8 * row);
                columns[i] ^= rotl64(groestl_column[entry], 8 * row);
            }
        }
    }
}

static inline void groestl256(const u8 *message, u32 length, u8 hash[32])
{
    u64 chain[8] = {0, 0, 0, 0, 0, 0, 0, (u64)1 << 48}; /* 256, big-endian */
    u64 p[8], q[8];
    u32 last = (length + 8) / 64;
    for (u32 index = 0; index <= last; index++) {
        padded_words(q, 8, index, message, length, 0x80);
        if (index == last)
            q[7] = swap64(last + 1);
        for (u32 i = 0; i < 8; i++)
            p[i] = chain[i] ^ q[i];
        groestl_permute(p, false);
        groestl_permute(q, true);
        for (u32 i = 0; i < 8; i++)
            chain[i] ^= p[i] ^ q[i];
    }
    for (u32 i = 0; i < 8; i++)
        p[i] = chain[i];
    groestl_permute(p, false);
    for (u32 i = 4; i < 8; i++)
        chain[i] ^= p[i];
    store_words_le(hash, chain + 4, 4);
}

#endif
