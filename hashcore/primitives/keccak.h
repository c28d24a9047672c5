/* Keccak with a 136-byte rate and the original 0x01 padding, which SHA-3 later changed. */
#ifndef HASHCORE_PRIMITIVES_KECCAK_H
#define HASHCORE_PRIMITIVES_KECCAK_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

#define KECCAK_LANES 25
#define KECCAK_RATE 136

/* Keccak-f[1600] (FIPS 202, section 3). Lane (x, y) is lanes[x + 5 * y]. */
static inline void keccak_permute(u64 lanes[KECCAK_LANES])
{
    for (u32 round = 0; round < 24; round++) {
        u64 parity[5], moved[KECCAK_LANES];
        UNROLL
        for (u32 x = 0; x < 5; x++)
            parity[x] = lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20];
        UNROLL
        for (u32 i = 0; i < KECCAK_LANES; i++) {
            u32 x = i % 5, y = i / 5;
            u64 lane = lanes[i] ^ parity[(x + 4) % 5] ^ rotl64(parity[(x + 1) % 5], 1);
            moved[y + 5 * ((2 * x + 3 * y) % 5)] = rotl64(lane, keccak_rotations[i]);
        }
        UNROLL
        for (u32 i = 0; i < KECCAK_LANES; i++) {
            u32 row = i - i % 5;
            lanes[i] = moved[i] ^ (~moved[row + (i + 1) % 5] & moved[row + (i + 2) % 5]);
        }
        lanes[0] ^= keccak_round_constants[round];
    }
}

/* The whole state after absorbing `message`. */
INLINE void keccak1600(const u8 *message, u32 length, u64 lanes[KECCAK_LANES])
{
    for (u32 i = 0; i < KECCAK_LANES; i++)
        lanes[i] = 0;
    u32 last = length / KECCAK_RATE;
    for (u32 index = 0; index <= last; index++) {
        u64 words[KECCAK_RATE / 8];
        padded_words(words, KECCAK_RATE / 8, index, message, length, 0x01);
        if (index == last)
            words[KECCAK_RATE / 8 - 1] |= (u64)1 << 63;
        for (u32 i = 0; i < KECCAK_RATE / 8; i++)
            lanes[i] ^= words[i];
        keccak_permute(lanes);
    }
}

static inline void keccak256(const u8 *message, u32 length, u8 hash[32])
{
    u64 lanes[KECCAK_LANES];
    keccak1600(message, length, lanes);
    store_words_le(hash, lanes, 4);
}

#endif
