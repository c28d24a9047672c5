/* The parts of AES that CryptoNight uses: a full round and the start of the AES-256 key schedule.
 * The round is a leaf operation: AES-NI where the file is compiled for it, else table lookups. */
#ifndef HASHCORE_PRIMITIVES_AES_H
#define HASHCORE_PRIMITIVES_AES_H

#include "hashcore/dialect.h"
#include "hashcore/tables.h"

/* Sixteen bytes as two little-endian words. Cells can be XORed, and added word by word. */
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

/* `aes_columns`, or on a device its copy in the work-group's memory. With AES_COPIES above 1 it is
 * only the first table, with each word that many times over. A work-item then keeps to one copy,
 * and so to a bank of memory that its neighbours do not wait for. */
typedef GROUP_MEM const u32 *aes_tables;
#ifndef AES_COPIES
#define AES_COPIES 1
#endif
#define AES_TABLE_WORDS (AES_COPIES > 1 ? 256 * AES_COPIES : 1024)
#define AES_ROUND_KEYS 10

/* Rounds by table gain nothing from unrolling on a core, and take long to compile. */
#if defined(__AES__) || defined(__OPENCL_C_VERSION__)
#define UNROLL_ROUNDS UNROLL
#else
#define UNROLL_ROUNDS _Pragma("GCC unroll 1")
#endif

INLINE u32 cell_word(cell c, u32 index)
{
    return (u32)((index < 2 ? CELL_LOW(c) : CELL_HIGH(c)) >> 32 * (index % 2));
}

INLINE cell cell_of_words(const u32 words[4])
{
    return CELL(words[0] | (u64)words[1] << 32, words[2] | (u64)words[3] << 32);
}

INLINE u32 aes_look_up(aes_tables tables, u32 row, u32 byte)
{
    return AES_COPIES > 1 ? rotl32(tables[byte * AES_COPIES], 8 * row) : tables[256 * row + byte];
}

/* Column `i` of a round's output, before the key is added. */
INLINE u32 aes_output_column(aes_tables tables, const u32 input[4], u32 i)
{
    u32 column = 0;
    UNROLL
    for (u32 row = 0; row < 4; row++)
        column ^= aes_look_up(tables, row, input[(i + row) % 4] >> 8 * row & 255);
    return column;
}

#if defined(__AES__) && !defined(__OPENCL_C_VERSION__)
#include <wmmintrin.h>

INLINE cell aes_round(aes_tables tables, cell block, cell key)
{
    (void)tables;
    return (cell)_mm_aesenc_si128((__m128i)block, (__m128i)key);
}
#else
INLINE cell aes_round(aes_tables tables, cell block, cell key)
{
    u32 input[4], output[4];
    UNROLL
    for (u32 i = 0; i < 4; i++)
        input[i] = cell_word(block, i);
    UNROLL
    for (u32 i = 0; i < 4; i++)
        output[i] = aes_output_column(tables, input, i);
    return cell_of_words(output) ^ key;
}
#endif

INLINE u32 aes_substitute_word(aes_tables tables, u32 word)
{
    u32 result = 0;
    UNROLL
    for (u32 shift = 0; shift < 32; shift += 8) /* byte 1 of a first-row column is the S-box */
        result |= (aes_look_up(tables, 0, word >> shift & 255) >> 8 & 255) << shift;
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
    for (u32 i = 0; i < AES_ROUND_KEYS; i++)
        round_keys[i] = cell_of_words(words + 4 * i);
}

#endif
