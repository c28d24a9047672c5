/* Byte order and message padding, for host and device. Nothing here assumes alignment. */
#ifndef HASHCORE_BYTES_H
#define HASHCORE_BYTES_H

#include "hashcore/dialect.h"

INLINE u32 load32_le(const u8 *p)
{
    return (u32)p[0] | (u32)p[1] << 8 | (u32)p[2] << 16 | (u32)p[3] << 24;
}

INLINE u32 load32_be(const u8 *p)
{
    return (u32)p[3] | (u32)p[2] << 8 | (u32)p[1] << 16 | (u32)p[0] << 24;
}

INLINE u64 load64_le(const u8 *p)
{
    return load32_le(p) | (u64)load32_le(p + 4) << 32;
}

/* Stores the low `size` bytes of `value`. */
INLINE void store_le(u8 *p, u64 value, u32 size)
{
    UNROLL
    for (u32 i = 0; i < size; i++)
        p[i] = (u8)(value >> 8 * i);
}

INLINE void store_be(u8 *p, u64 value, u32 size)
{
    UNROLL
    for (u32 i = 0; i < size; i++)
        p[size - 1 - i] = (u8)(value >> 8 * i);
}

INLINE u32 swap32(u32 x)
{
    return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
}

INLINE u64 swap64(u64 x)
{
    return (u64)swap32((u32)x) << 32 | swap32((u32)(x >> 32));
}

INLINE void store_words_le(u8 *p, const u64 *words, u32 count)
{
    UNROLL
    for (u32 i = 0; i < count; i++)
        store_le(p + 8 * i, words[i], 8);
}

INLINE void store_words32_le(u8 *p, const u32 *words, u32 count)
{
    UNROLL
    for (u32 i = 0; i < count; i++)
        store_le(p + 4 * i, words[i], 4);
}

INLINE void store_words32_be(u8 *p, const u32 *words, u32 count)
{
    UNROLL
    for (u32 i = 0; i < count; i++)
        store_be(p + 4 * i, words[i], 4);
}

/* Block number `index`, as `count` little-endian words, of the endless string: message, `marker`,
 * zeros. */
INLINE void padded_words(u64 *words, u32 count, u32 index, const u8 *message, u32 length, u8 marker)
{
    u64 last = marker;
    for (u32 at = length; at % 8; at--)
        last = last << 8 | message[at - 1];
    UNROLL
    for (u32 i = 0; i < count; i++) {
        u32 word = index * count + i;
        words[i] = word < length / 8    ? load64_le(message + 8 * word)
                   : word == length / 8 ? last
                                        : 0;
    }
}

/* The same for a block of 16 half-words, with 0x80 as the marker. */
INLINE void padded_words32(u32 words[16], bool big_endian, u32 index, const u8 *message, u32 length)
{
    u64 pairs[8];
    padded_words(pairs, 8, index, message, length, 0x80);
    UNROLL
    for (u32 i = 0; i < 16; i++) {
        u32 word = (u32)(pairs[i / 2] >> 32 * (i % 2));
        words[i] = big_endian ? swap32(word) : word;
    }
}

#endif
