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

INLINE void load_words_le(u64 *words, const u8 *p, u32 count)
{
    for (u32 i = 0; i < count; i++, p += 8)
        words[i] = load64_le(p);
}

INLINE void store_words_le(u8 *p, const u64 *words, u32 count)
{
    for (u32 i = 0; i < count; i++, p += 8)
        store_le(p, words[i], 8);
}

INLINE void load_words32_be(u32 *words, const u8 *p, u32 count)
{
    for (u32 i = 0; i < count; i++, p += 4)
        words[i] = load32_be(p);
}

INLINE void store_words32_be(u8 *p, const u32 *words, u32 count)
{
    for (u32 i = 0; i < count; i++, p += 4)
        store_be(p, words[i], 4);
}

/* Block number `index` of the endless string: message, `marker`, zeros. */
INLINE void padded_block(u8 *block, u32 size, u32 index, const u8 *message, u32 length, u8 marker)
{
    for (u32 i = 0, at = index * size; i < size; i++, at++)
        block[i] = (u8)(at < length ? message[at] : at == length ? marker : 0);
}

#endif
