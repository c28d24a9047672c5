/* Whirlpool in its final (2003) form. A word is a row, with column c in byte c. One table serves
 * all eight columns by rotation, so it takes only 2 KiB of a work-group's memory. */
#ifndef HASHCORE_PRIMITIVES_WHIRLPOOL_H
#define HASHCORE_PRIMITIVES_WHIRLPOOL_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

/* `whirlpool_row`, or on a device its copy in the work-group's memory. */
typedef GROUP_MEM const u64 *whirlpool_table;
#define WHIRLPOOL_TABLE_WORDS 256

/* A round without its key. */
INLINE void whirlpool_mix(whirlpool_table table, u64 rows[8])
{
    u64 mixed[8];
    UNROLL
    for (u32 i = 0; i < 8; i++) {
        mixed[i] = 0;
        UNROLL
        for (u32 column = 0; column < 8; column++)
            mixed[i] ^= rotl64(table[(u8)(rows[(i + 8 - column) % 8] >> 8 * column)], 8 * column);
    }
    UNROLL
    for (u32 i = 0; i < 8; i++)
        rows[i] = mixed[i];
}

INLINE void whirlpool_compress(whirlpool_table table, u64 chain[8], const u64 words[8])
{
    u64 key[8], state[8];
    UNROLL
    for (u32 i = 0; i < 8; i++) {
        key[i] = chain[i];
        state[i] = chain[i] ^= words[i];
    }
    for (u32 round = 0; round < 10; round++) {
        whirlpool_mix(table, key);
        key[0] ^= whirlpool_round_constants[round];
        whirlpool_mix(table, state);
        UNROLL
        for (u32 i = 0; i < 8; i++)
            state[i] ^= key[i];
    }
    UNROLL
    for (u32 i = 0; i < 8; i++)
        chain[i] ^= state[i];
}

/* The hash's 64 bytes as little-endian words. */
INLINE void whirlpool(whirlpool_table table, const u8 *message, u32 length, u64 chain[8])
{
    for (u32 i = 0; i < 8; i++)
        chain[i] = 0;
    u32 last = (length + 32) / 64;
    for (u32 index = 0; index <= last; index++) {
        u64 words[8];
        padded_words(words, 8, index, message, length, 0x80);
        if (index == last)
            words[7] = swap64((u64)length * 8);
        whirlpool_compress(table, chain, words);
    }
}

#endif
