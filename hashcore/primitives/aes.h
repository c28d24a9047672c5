/* The parts of AES that CryptoNight uses: a full round and the start of the AES-256 key schedule.
 * The round is a leaf operation: AES-NI where the file is compiled for it, else table lookups. */
#ifndef HASHCORE_PRIMITIVES_AES_H
#define HASHCORE_PRIMITIVES_AES_H

#include "hashcore/dialect.h"
#include "hashcore/tables.h"

/* Sixteen bytes as two little-endian words. Cells can be XORed with `^`. */
#ifdef __OPENCL_C_VERSION__
typedef ulong2 cell;
#define CELL(low, high) ((cell)((low), (high)))
#define CELL_LOW(c) ((c).x)
#define CELL_HIGH(c) ((c).y)
#else
typedef u64 cell __attribute__((vector_size(16), may_alias));
#define CELL(low, high) ((cell){(low), (high)})
#define CELL_LOW(c) ((c)[0])
#define CELL_HIGH(c) ((c)[1])
#endif

/* `aes_columns`, or on a device its copy in the work-group's memory. */
typedef GROUP_MEM const u32 *aes_tables;
#define AES_TABLE_WORDS 1024
#define AES_ROUND_KEYS 10

#if defined(__AES__) && !defined(__OPENCL_C_VERSION__)
#include <wmmintrin.h>

INLINE cell aes_round(aes_tables tables, cell block, cell key)
{
    (void)tables;
    return (cell)_mm_aesenc_si128((__m128i)block, (__m128i)key);
}
#else
INLINE u64 aes_output_column(aes_tables tables, u32 a, u32 b, u32 c, u32 d)
{
    return tables[a & 255] ^ tables[256 + (b >> 8 & 255)] ^ tables[512 + (c >> 16 & 255)] ^
           tables[768 + (d >> 24)];
}

INLINE cell aes_round(aes_tables tables, cell block, cell key)
{
    u32 a = (u32)CELL_LOW(block), b = (u32)(CELL_LOW(block) >> 32);
    u32 c = (u32)CELL_HIGH(block), d = (u32)(CELL_HIGH(block) >> 32);
    u64 low = aes_output_column(tables, a, b, c, d) | aes_output_column(tables, b, c, d, a) << 32;
    u64 high = aes_output_column(tables, c, d, a, b) | aes_output_column(tables, d, a, b, c) << 32;
    return CELL(low, high) ^ key;
}
#endif

INLINE u32 aes_substitute_word(aes_tables tables, u32 word)
{
    u32 result = 0;
    UNROLL
    for (u32 shift = 0; shift < 32; shift += 8) /* byte 1 of a first-row column is the S-box */
        result |= (tables[word >> shift & 255] >> 8 & 255) << shift;
    return result;
}

/* The first ten round keys of AES-256 (FIPS 197, section 5.2). */
INLINE void aes_expand_key(aes_tables tables, DEVICE_MEM const u64 key[4],
                           cell round_keys[AES_ROUND_KEYS])
{
    u32 words[4 * AES_ROUND_KEYS];
    UNROLL
    for (u32 i = 0; i < 8; i++)
        words[i] = (u32)(key[i / 2] >> 32 * (i % 2));
    UNROLL
    for (u32 i = 8; i < 4 * AES_ROUND_KEYS; i++) {
        u32 word = words[i - 1];
        if (i % 4 == 0)
            word = aes_substitute_word(tables, word);
        if (i % 8 == 0)
            word = rotl32(word, 24) ^ 1u << (i / 8 - 1);
        words[i] = words[i - 8] ^ word;
    }
    UNROLL
    for (u32 i = 0; i < 4 * AES_ROUND_KEYS; i += 4)
        round_keys[i / 4] =
            CELL(words[i] | (u64)words[i + 1] << 32, words[i + 2] | (u64)words[i + 3] << 32);
}

#endif
