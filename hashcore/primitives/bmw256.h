/* Blue Midnight Wish 256, in its second-round form, of a 32-byte message. */
#ifndef HASHCORE_PRIMITIVES_BMW256_H
#define HASHCORE_PRIMITIVES_BMW256_H

#include "hashcore/bytes.h"

/* W[j] sums words j + 5, 7, 10, 13 and 14 of M ^ H, with the signs in row j. */
TABLE u8 bmw_terms[5] = {5, 7, 10, 13, 14};
TABLE char bmw_signs[16][6] = {"+-+++", "+-++-", "++-++", "+-++-", "+--++", "+-+-+",
                               "-+--+", "--+--", "+-+--", "++-+-", "+---+", "---++",
                               "++--+", "+++++", "+-+--", "---++"};
/* For s0 to s3: a right shift, a left shift and two rotations. */
TABLE u8 bmw_spreads[4][4] = {{1, 3, 4, 19}, {1, 2, 8, 23}, {2, 1, 12, 25}, {2, 2, 15, 29}};
TABLE u8 bmw_rotations[7] = {3, 7, 13, 16, 19, 23, 27};
/* The shifts in f2, left if positive: of XH and of Q for words 0 to 7, of XL for words 8 to 15. */
TABLE int bmw_shifts[8][3] = {{5, -5, 8},  {-7, 8, -6}, {-5, 5, 6},  {-1, 5, 4},
                              {-3, 0, -3}, {6, -6, -4}, {-4, 6, -7}, {-11, 2, -2}};

INLINE u32 bmw_s(u32 which, u32 x)
{
    if (which >= 4)
        return x >> (which - 3) ^ x;
    return x >> bmw_spreads[which][0] ^ x << bmw_spreads[which][1] ^
           rotl32(x, bmw_spreads[which][2]) ^ rotl32(x, bmw_spreads[which][3]);
}

INLINE u32 bmw_shift(u32 x, int bits)
{
    return bits < 0 ? x >> -bits : x << bits;
}

INLINE void bmw_f0(u32 q[32], const u32 chain[16], const u32 words[16])
{
    UNROLL
    for (u32 j = 0; j < 16; j++) {
        u32 sum = 0;
        UNROLL
        for (u32 term = 0; term < 5; term++) {
            u32 i = (j + bmw_terms[term]) % 16, word = words[i] ^ chain[i];
            sum += bmw_signs[j][term] == '+' ? word : 0 - word;
        }
        q[j] = bmw_s(j % 5, sum) + chain[(j + 1) % 16];
    }
}

INLINE void bmw_f1(u32 q[32], const u32 chain[16], const u32 words[16])
{
    UNROLL
    for (u32 j = 0; j < 16; j++) {
        u32 second = (j + 3) % 16, third = (j + 10) % 16;
        u32 sum = (rotl32(words[j], j + 1) + rotl32(words[second], second + 1) -
                   rotl32(words[third], third + 1) + (j + 16) * 0x05555555u) ^
                  chain[(j + 7) % 16];
        UNROLL
        for (u32 k = 0; k < 16; k++) {
            if (j < 2 || k >= 14)
                sum += bmw_s(j < 2 ? (k + 1) % 4 : k - 10, q[j + k]);
            else
                sum += rotl32(q[j + k], k % 2 ? bmw_rotations[k / 2] : 0);
        }
        q[j + 16] = sum;
    }
}

static inline void bmw_compress(u32 chain[16], const u32 words[16])
{
    u32 q[32], low = 0, high = 0;
    bmw_f0(q, chain, words);
    bmw_f1(q, chain, words);
    UNROLL
    for (u32 j = 0; j < 8; j++) {
        low ^= q[16 + j];
        high ^= q[16 + j] ^ q[24 + j];
    }
    UNROLL
    for (u32 j = 0; j < 8; j++)
        chain[j] = (bmw_shift(high, bmw_shifts[j][0]) ^ bmw_shift(q[16 + j], bmw_shifts[j][1]) ^
                    words[j]) +
                   (low ^ q[24 + j] ^ q[j]);
    UNROLL
    for (u32 j = 0; j < 8; j++)
        chain[8 + j] = rotl32(chain[(j + 4) % 8], j + 9) + (high ^ q[24 + j] ^ words[8 + j]) +
                       (bmw_shift(low, bmw_shifts[j][2]) ^ q[16 + (j + 7) % 8] ^ q[8 + j]);
}

static inline void bmw256(const u8 message[32], u8 hash[32])
{
    u32 chain[16], last[16], words[16];
    UNROLL
    for (u32 i = 0; i < 16; i++) {
        chain[i] = 0x40414243 + 0x04040404 * i;
        last[i] = 0xaaaaaaa0 + i;
    }
    padded_words32(words, false, 0, message, 32);
    words[14] = 256;
    bmw_compress(chain, words);
    bmw_compress(last, chain);
    store_words32_le(hash, last + 8, 8);
}

#endif
