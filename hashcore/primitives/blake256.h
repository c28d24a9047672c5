/* BLAKE-256 with 14 rounds and no salt, as submitted to the SHA-3 final. */
#ifndef HASHCORE_PRIMITIVES_BLAKE256_H
#define HASHCORE_PRIMITIVES_BLAKE256_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

/* The specification's ten message permutations, a hex digit for each element, first on the left. */
TABLE u64 blake_schedule[10] = {
    0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8,
    0x905724afe1bc683d, 0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a,
    0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0,
};

/* `counter` is the number of message bits up to the end of this block, or 0 if it holds none. */
static inline void blake256_compress(u32 chain[8], const u32 words[16], u32 counter)
{
    u32 v[16];
    UNROLL
    for (u32 i = 0; i < 8; i++) {
        v[i] = chain[i];
        v[i + 8] = pi_words[i];
    }
    v[12] ^= counter;
    v[13] ^= counter;
    UNROLL
    for (u32 round = 0; round < 14; round++) {
        UNROLL
        for (u32 g = 0; g < 8; g++) {
            u32 slant = g / 4; /* four columns, then four diagonals */
            u32 a = g % 4, b = 4 + (g + slant) % 4, c = 8 + (g + 2 * slant) % 4;
            u32 d = 12 + (g + 3 * slant) % 4;
            u32 pair = (u32)(blake_schedule[round % 10] >> (56 - 8 * g));
            u32 first = pair >> 4 & 15, second = pair & 15;
            v[a] += v[b] + (words[first] ^ pi_words[second]);
            v[d] = rotl32(v[d] ^ v[a], 32 - 16);
            v[c] += v[d];
            v[b] = rotl32(v[b] ^ v[c], 32 - 12);
            v[a] += v[b] + (words[second] ^ pi_words[first]);
            v[d] = rotl32(v[d] ^ v[a], 32 - 8);
            v[c] += v[d];
            v[b] = rotl32(v[b] ^ v[c], 32 - 7);
        }
    }
    UNROLL
    for (u32 i = 0; i < 8; i++)
        chain[i] ^= v[i] ^ v[i + 8];
}

/* `length` is below 2^29. */
static inline void blake256(const u8 *message, u32 length, u8 hash[32])
{
    u32 chain[8];
    for (u32 i = 0; i < 8; i++)
        chain[i] = (u32)(prime_square_roots[i] >> 32);
    u32 last = (length + 8) / 64;
    for (u32 index = 0; index <= last; index++) {
        u32 words[16];
        padded_words32(words, true, index, message, length);
        if (index == last) {
            words[13] |= 1;
            words[15] = 8 * length;
        }
        u32 start = 64 * index, end = length < start + 64 ? length : start + 64;
        blake256_compress(chain, words, end > start ? 8 * end : 0);
    }
    store_words32_be(hash, chain, 8);
}

#endif
