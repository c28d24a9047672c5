/* SHA-256 (FIPS 180-4). The compression is a leaf operation: SHA-NI where the file is compiled for
 * it. It takes several independent blocks, because one alone leaves that unit half idle. */
#ifndef HASHCORE_PRIMITIVES_SHA256_H
#define HASHCORE_PRIMITIVES_SHA256_H

#include "hashcore/bytes.h"
#include "hashcore/tables.h"

#define SHA256_MAX_WAYS 2

#if defined(__SHA__) && !defined(__OPENCL_C_VERSION__)
#include <immintrin.h>

#define SHA256_WAYS SHA256_MAX_WAYS
#define SHA_NI_LOAD(words) _mm_loadu_si128((const __m128i *)(words))
#define SHA_NI_SWAP_PAIRS(vector) _mm_shuffle_epi32(vector, 0xb1)

INLINE void sha256_compress(u32 chains[][8], u32 blocks[][16], u32 ways)
{
    __m128i abef[SHA256_WAYS], cdgh[SHA256_WAYS], schedules[SHA256_WAYS][4];
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        __m128i abcd = SHA_NI_LOAD(chains[way]), efgh = SHA_NI_LOAD(chains[way] + 4);
        abef[way] = SHA_NI_SWAP_PAIRS(_mm_unpacklo_epi64(efgh, abcd));
        cdgh[way] = SHA_NI_SWAP_PAIRS(_mm_unpackhi_epi64(efgh, abcd));
    }
    UNROLL
    for (u32 i = 0; i < 16; i++) {
        UNROLL
        for (u32 way = 0; way < ways; way++) {
            __m128i *w = schedules[way];
            if (i < 4) {
                w[i] = SHA_NI_LOAD(blocks[way] + 4 * i);
            } else {
                __m128i early = _mm_sha256msg1_epu32(w[i % 4], w[(i + 1) % 4]);
                __m128i middle = _mm_alignr_epi8(w[(i + 3) % 4], w[(i + 2) % 4], 4);
                w[i % 4] = _mm_sha256msg2_epu32(_mm_add_epi32(early, middle), w[(i + 3) % 4]);
            }
            __m128i keyed = _mm_add_epi32(w[i % 4], SHA_NI_LOAD(prime_cube_roots + 4 * i));
            cdgh[way] = _mm_sha256rnds2_epu32(cdgh[way], abef[way], keyed);
            abef[way] = _mm_sha256rnds2_epu32(abef[way], cdgh[way], _mm_srli_si128(keyed, 8));
        }
    }
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        __m128i efab = SHA_NI_SWAP_PAIRS(abef[way]), ghcd = SHA_NI_SWAP_PAIRS(cdgh[way]);
        __m128i *chain = (__m128i *)chains[way];
        _mm_storeu_si128(chain, _mm_add_epi32(SHA_NI_LOAD(chain), _mm_unpackhi_epi64(efab, ghcd)));
        _mm_storeu_si128(chain + 1,
                         _mm_add_epi32(SHA_NI_LOAD(chain + 1), _mm_unpacklo_epi64(efab, ghcd)));
    }
}
#else
#define SHA256_WAYS 1

INLINE u32 rotr32(u32 x, u32 bits)
{
    return rotl32(x, 32 - bits);
}

static inline void sha256_compress_one(u32 chain[8], const u32 block[16])
{
    u32 v[8], w[16];
    UNROLL
    for (u32 i = 0; i < 8; i++)
        v[i] = chain[i];
    UNROLL
    for (u32 i = 0; i < 64; i++) {
        if (i < 16) {
            w[i] = block[i];
        } else {
            u32 x = w[(i + 1) % 16], y = w[(i + 14) % 16];
            w[i % 16] += (rotr32(x, 7) ^ rotr32(x, 18) ^ x >> 3) + w[(i + 9) % 16] +
                         (rotr32(y, 17) ^ rotr32(y, 19) ^ y >> 10);
        }
        u32 at = 64 - i; /* the names move round the array, so that the values need not */
        u32 a = v[at % 8], b = v[(at + 1) % 8], c = v[(at + 2) % 8];
        u32 e = v[(at + 4) % 8], f = v[(at + 5) % 8], g = v[(at + 6) % 8];
        u32 t = v[(at + 7) % 8] + (rotr32(e, 6) ^ rotr32(e, 11) ^ rotr32(e, 25)) +
                (g ^ (e & (f ^ g))) + prime_cube_roots[i] + w[i % 16];
        v[(at + 3) % 8] += t;
        v[(at + 7) % 8] =
            t + (rotr32(a, 2) ^ rotr32(a, 13) ^ rotr32(a, 22)) + ((a & b) | (c & (a | b)));
    }
    UNROLL
    for (u32 i = 0; i < 8; i++)
        chain[i] += v[i];
}

INLINE void sha256_compress(u32 chains[][8], u32 blocks[][16], u32 ways)
{
    for (u32 way = 0; way < ways; way++)
        sha256_compress_one(chains[way], blocks[way]);
}
#endif

INLINE void sha256_start(u32 chain[8])
{
    UNROLL
    for (u32 i = 0; i < 8; i++)
        chain[i] = (u32)(prime_square_roots[i] >> 32);
}

INLINE u32 sha256_block_count(u32 length)
{
    return (length + 8) / 64 + 1;
}

/* Block number `index` of the padded message. `length` is below 2^29. */
INLINE void sha256_block(u32 block[16], u32 index, const u8 *message, u32 length)
{
    padded_words32(block, true, index, message, length);
    if (index + 1 == sha256_block_count(length))
        block[15] = 8 * length;
}

/* Replaces each finished hash with the hash of it. */
INLINE void sha256_again(u32 chains[][8], u32 ways)
{
    u32 blocks[SHA256_MAX_WAYS][16];
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        UNROLL
        for (u32 i = 0; i < 16; i++)
            blocks[way][i] = i < 8 ? chains[way][i] : i == 8 ? 0x80000000 : i == 15 ? 256 : 0;
        sha256_start(chains[way]);
    }
    sha256_compress(chains, blocks, ways);
}

static inline void sha256(const u8 *message, u32 length, u8 hash[32])
{
    u32 chain[1][8], block[1][16];
    sha256_start(chain[0]);
    for (u32 index = 0; index < sha256_block_count(length); index++) {
        sha256_block(block[0], index, message, length);
        sha256_compress(chain, block, 1);
    }
    store_words32_be(hash, chain[0], 8);
}

#endif
