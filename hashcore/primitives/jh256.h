/* JH-256 with 42 rounds, bit-sliced. The state is eight rows of 128 bits; row r is words 2r and
 * 2r + 1. The even rows hold the bits of the even S-boxes, and the odd rows those of the odd. */
#ifndef HASHCORE_PRIMITIVES_JH256_H
#define HASHCORE_PRIMITIVES_JH256_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

/* 64 S-boxes side by side, on x[0], x[4], x[8] and x[12]; a set bit of `choice` picks S1. */
INLINE void jh_substitute(u64 *x, u64 choice)
{
    u64 a = x[0], b = x[4], c = x[8], d = ~x[12];
    a ^= choice & ~c;
    u64 t = choice ^ (a & b);
    a ^= c & d;
    d ^= ~b & c;
    b ^= a & c;
    c ^= a & ~d;
    a ^= b | d;
    x[0] = a;
    x[4] = b ^ (t & a);
    x[8] = c ^ t;
    x[12] = d ^ (b & c);
}

/* to += 2 * from in GF(16), on the same four words of each. */
INLINE void jh_add_double(u64 *to, const u64 *from)
{
    to[0] ^= from[4];
    to[4] ^= from[8];
    to[8] ^= from[12] ^ from[0];
    to[12] ^= from[0];
}

/* Exchanges neighbouring groups of 2^level bits in a row. */
INLINE void jh_swap(u64 row[2], u32 level)
{
    if (level == 6) {
        u64 first = row[0];
        row[0] = row[1];
        row[1] = first;
        return;
    }
    u32 width = 1u << level;
    u64 lower_groups = ~(u64)0 / (((u64)1 << width) + 1);
    UNROLL
    for (u32 i = 0; i < 2; i++) {
        u64 differences = (row[i] ^ row[i] >> width) & lower_groups;
        row[i] ^= differences | differences << width;
    }
}

static inline void jh_compress(u64 state[16], const u64 words[8])
{
    for (u32 i = 0; i < 8; i++)
        state[i] ^= words[i];
    for (u32 first_round = 0; first_round < 42; first_round += 7) {
        UNROLL
        for (u32 level = 0; level < 7; level++) {
            UNROLL
            for (u32 i = 0; i < 4; i++)
                jh_substitute(state + i, jh_round_constants[4 * (first_round + level) + i]);
            UNROLL
            for (u32 i = 0; i < 2; i++) {
                jh_add_double(state + 2 + i, state + i);
                jh_add_double(state + i, state + 2 + i);
            }
            UNROLL
            for (u32 word = 2; word < 16; word += 4)
                jh_swap(state + word, level);
        }
    }
    for (u32 i = 0; i < 8; i++)
        state[8 + i] ^= words[i];
}

static inline void jh256(const u8 *message, u32 length, u8 hash[32])
{
    u64 state[16] = {1}; /* 256, big-endian */
    u64 words[8] = {0};
    jh_compress(state, words);
    u32 last = (length + 63) / 64;
    for (u32 index = 0; index <= last; index++) {
        padded_words(words, 8, index, message, length, 0x80);
        if (index == last)
            words[7] = swap64((u64)length * 8);
        jh_compress(state, words);
    }
    store_words_le(hash, state + 12, 4);
}

#endif
