/* The early Lyra2 that Lyra2RE chains use: a square matrix, time cost 1, and a 32-byte input as
 * both password and salt. It is not the Lyra2 of the final paper. */
#ifndef HASHCORE_PRIMITIVES_LYRA2_H
#define HASHCORE_PRIMITIVES_LYRA2_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

#define LYRA2_CELL 12 /* words */

/* BLAKE2b's rounds without message words. */
INLINE void lyra2_rounds(u64 v[16], u32 rounds)
{
    for (; rounds; rounds--) {
        UNROLL
        for (u32 g = 0; g < 8; g++) {
            u32 slant = g / 4, a = g % 4, b = 4 + (g + slant) % 4;
            u32 c = 8 + (g + 2 * slant) % 4, d = 12 + (g + 3 * slant) % 4;
            UNROLL
            for (u32 second = 0; second < 2; second++) {
                v[a] += v[b];
                v[d] = rotl64(v[d] ^ v[a], second ? 64 - 16 : 64 - 32);
                v[c] += v[d];
                v[b] = rotl64(v[b] ^ v[c], second ? 64 - 63 : 64 - 24);
            }
        }
    }
}

INLINE void lyra2_start(u64 v[16], const u8 input[32], u32 side)
{
    UNROLL
    for (u32 i = 0; i < 8; i++) {
        v[i] = load64_le(input + 8 * (i % 4));
        v[8 + i] = prime_square_roots[i];
    }
    lyra2_rounds(v, 12);
    /* The first Lyra2RE read blank memory in place of these parameters, and that is consensus. */
    u64 parameters[8] = {32, 32, 32, 1, side, side, 0x80, (u64)1 << 56};
    UNROLL
    for (u32 i = 0; i < 8; i++)
        v[i] ^= side == 8 ? 0 : parameters[i];
    lyra2_rounds(v, 12);
}

/* Absorbs the sum of two cells. Then `out` = `base` ^ state, and `partner` takes the state rotated.
 */
INLINE void lyra2_duplex(u64 v[16], const u64 *previous, u64 *partner, const u64 *base, u64 *out)
{
    UNROLL
    for (u32 i = 0; i < LYRA2_CELL; i++)
        v[i] ^= previous[i] + partner[i];
    lyra2_rounds(v, 1);
    UNROLL
    for (u32 i = 0; i < LYRA2_CELL; i++)
        out[i] = base[i] ^ v[i];
    UNROLL
    for (u32 i = 0; i < LYRA2_CELL; i++)
        partner[i] ^= v[(i + LYRA2_CELL - 1) % LYRA2_CELL];
}

INLINE void lyra2_first_rows(u64 v[16], u64 matrix[][LYRA2_CELL], u32 side)
{
    for (u32 column = side; column-- > 0;) {
        UNROLL
        for (u32 i = 0; i < LYRA2_CELL; i++)
            matrix[column][i] = v[i];
        lyra2_rounds(v, 1);
    }
    for (u32 column = 0; column < side; column++) {
        UNROLL
        for (u32 i = 0; i < LYRA2_CELL; i++)
            v[i] ^= matrix[column][i];
        lyra2_rounds(v, 1);
        UNROLL
        for (u32 i = 0; i < LYRA2_CELL; i++)
            matrix[2 * side - 1 - column][i] = matrix[column][i] ^ v[i];
    }
}

/* `side` is 8 for Lyra2RE and 4 for Lyra2REv2. `matrix` has room for `side` * `side` cells. */
INLINE void lyra2(const u8 input[32], u8 hash[32], u64 matrix[][LYRA2_CELL], u32 side)
{
    u64 v[16];
    lyra2_start(v, input, side);
    lyra2_first_rows(v, matrix, side);
    u32 partner = 0;
    for (u32 row = 2; row < side; row++) {
        partner = 0x12301000 >> 4 * row & 15; /* a digit for each row, from the right */
        for (u32 column = 0; column < side; column++) {
            const u64 *previous = matrix[(row - 1) * side + column];
            lyra2_duplex(v, previous, matrix[partner * side + column], previous,
                         matrix[(row + 1) * side - 1 - column]);
        }
    }
    for (u32 visit = 0, before = side - 1; visit < side; visit++) {
        u32 row = visit * (side / 2 - 1) % side;
        partner = (u32)v[0] % side;
        for (u32 column = 0; column < side; column++) {
            u64 *own = matrix[row * side + column];
            lyra2_duplex(v, matrix[before * side + column], matrix[partner * side + column], own,
                         own);
        }
        before = row;
    }
    UNROLL
    for (u32 i = 0; i < LYRA2_CELL; i++)
        v[i] ^= matrix[partner * side][i];
    lyra2_rounds(v, 12);
    store_words_le(hash, v, 4);
}

#endif
