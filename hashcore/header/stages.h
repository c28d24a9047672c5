/* From a share to its header, and from a header to its proof of work, for host and device. Headers
 * are 20 big-endian words. Both take up to SHA256_WAYS at a time, to keep a SHA unit busy. */
#ifndef HASHCORE_HEADER_STAGES_H
#define HASHCORE_HEADER_STAGES_H

#include "hashcore/header/work.h"
#include "hashcore/primitives/blake256.h"
#include "hashcore/primitives/bmw256.h"
#include "hashcore/primitives/cubehash256.h"
#include "hashcore/primitives/groestl256.h"
#include "hashcore/primitives/keccak.h"
#include "hashcore/primitives/lyra2.h"
#include "hashcore/primitives/scrypt.h"
#include "hashcore/primitives/sha256.h"
#include "hashcore/primitives/skein512.h"
#include "hashcore/primitives/whirlpool.h"

typedef DEVICE_MEM const struct header_share *share_pointer;

/* Ends SHA-256d of a message of `bits` whose last `count` words start each block. */
INLINE void sha256d_finish(u32 chains[][8], u32 blocks[][16], u32 count, u32 bits, u32 ways)
{
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        UNROLL
        for (u32 i = count; i < 16; i++)
            blocks[way][i] = i == count ? 0x80000000 : i == 15 ? bits : 0;
    }
    sha256_compress(chains, blocks, ways);
    sha256_again(chains, ways);
}

INLINE void hash_coinbases(u32 hashes[][8], DEVICE_MEM const struct header_work *work,
                           const share_pointer *shares, u32 ways)
{
    DEVICE_MEM const u32 *tail = (DEVICE_MEM const u32 *)(work + 1);
    u32 blocks[SHA256_MAX_WAYS][16];
    UNROLL
    for (u32 way = 0; way < ways; way++)
        for (u32 i = 0; i < 8; i++)
            hashes[way][i] = work->midstate[i];
    for (u32 start = 0; start < 16 * work->tail_blocks; start += 16) {
        UNROLL
        for (u32 way = 0; way < ways; way++) {
            UNROLL
            for (u32 i = 0; i < 16; i++) {
                u32 own = start + i - work->extranonce_offset / 4; /* wraps before the extranonce */
                blocks[way][i] =
                    tail[start + i] | (own < EXTRANONCE_WORDS ? shares[way]->extranonce[own] : 0);
            }
        }
        sha256_compress(hashes, blocks, ways);
    }
    sha256_again(hashes, ways);
}

INLINE void climb_branch(u32 hashes[][8], DEVICE_MEM const u32 *branch, u32 ways)
{
    u32 blocks[SHA256_MAX_WAYS][16];
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        for (u32 i = 0; i < 8; i++) {
            blocks[way][i] = hashes[way][i];
            blocks[way][8 + i] = branch[i];
        }
        sha256_start(hashes[way]);
    }
    sha256_compress(hashes, blocks, ways);
    sha256d_finish(hashes, blocks, 0, 512, ways);
}

INLINE void build_headers(u32 headers[][HEADER_WORDS], DEVICE_MEM const struct header_work *work,
                          const share_pointer *shares, u32 ways)
{
    u32 roots[SHA256_MAX_WAYS][8];
    hash_coinbases(roots, work, shares, ways);
    DEVICE_MEM const u32 *branches = (DEVICE_MEM const u32 *)(work + 1) + 16 * work->tail_blocks;
    for (u32 i = 0; i < work->branch_count; i++)
        climb_branch(roots, branches + 8 * i, ways);
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        headers[way][0] = shares[way]->version;
        for (u32 i = 0; i < 8; i++) {
            headers[way][1 + i] = work->previous_block[i];
            headers[way][9 + i] = roots[way][i];
        }
        headers[way][17] = shares[way]->time;
        headers[way][18] = work->bits;
        headers[way][19] = shares[way]->nonce;
    }
}

INLINE void sha256d_headers(u32 headers[][HEADER_WORDS], u8 hashes[][32], u32 ways)
{
    u32 chains[SHA256_MAX_WAYS][8], blocks[SHA256_MAX_WAYS][16];
    UNROLL
    for (u32 way = 0; way < ways; way++) {
        sha256_start(chains[way]);
        for (u32 i = 0; i < 16; i++)
            blocks[way][i] = headers[way][i];
    }
    sha256_compress(chains, blocks, ways);
    UNROLL
    for (u32 way = 0; way < ways; way++)
        for (u32 i = 0; i < 4; i++)
            blocks[way][i] = headers[way][16 + i];
    sha256d_finish(chains, blocks, 4, 8 * HEADER_BYTES, ways);
    UNROLL
    for (u32 way = 0; way < ways; way++)
        store_words32_be(hashes[way], chains[way], 8);
}

/* The two ranges overlap, and the last 16 bytes of Whirlpool go unused. */
INLINE void whirlpoolx(whirlpool_table table, const u8 header[HEADER_BYTES], u8 hash[32])
{
    u64 words[8];
    whirlpool(table, header, HEADER_BYTES, words);
    for (u32 i = 0; i < 4; i++)
        words[i] ^= words[i + 2];
    store_words_le(hash, words, 4);
}

static inline void skein_and(bool skein_again, const u8 header[HEADER_BYTES], u8 hash[32])
{
    u8 wide[64];
    skein512(header, HEADER_BYTES, wide, 64);
    if (!skein_again) {
        sha256(wide, 64, hash);
        return;
    }
    skein512(wide, 64, wide, 64);
    UNROLL
    for (u32 i = 0; i < 32; i++)
        hash[i] = wide[i];
}

static inline void lyra2re(const u8 header[HEADER_BYTES], u8 hash[32])
{
    u64 matrix[8 * 8][LYRA2_CELL];
    blake256(header, HEADER_BYTES, hash);
    keccak256(hash, 32, hash);
    lyra2(hash, hash, matrix, 8);
    skein512_256(hash, 32, hash);
    groestl256(hash, 32, hash);
}

static inline void lyra2rev2(const u8 header[HEADER_BYTES], u8 hash[32])
{
    u64 matrix[4 * 4][LYRA2_CELL];
    blake256(header, HEADER_BYTES, hash);
    keccak256(hash, 32, hash);
    cubehash256(hash, hash);
    lyra2(hash, hash, matrix, 4);
    skein512_256(hash, 32, hash);
    cubehash256(hash, hash);
    bmw256(hash, hash);
}

/* Only whirlpoolx reads `table`, and only scrypt uses `scratchpad`. */
INLINE void hash_headers(enum header_pow pow, whirlpool_table table,
                         DEVICE_MEM struct scrypt_block *scratchpad, u32 headers[][HEADER_WORDS],
                         u8 hashes[][32], u32 ways)
{
    if (pow == POW_SHA256D) {
        sha256d_headers(headers, hashes, ways);
        return;
    }
    for (u32 way = 0; way < ways; way++) {
        u8 bytes[HEADER_BYTES];
        store_words32_be(bytes, headers[way], HEADER_WORDS);
        if (pow == POW_SCRYPT)
            scrypt(bytes, hashes[way], scratchpad);
        else if (pow == POW_WHIRLPOOLX)
            whirlpoolx(table, bytes, hashes[way]);
        else if (pow == POW_LYRA2RE)
            lyra2re(bytes, hashes[way]);
        else if (pow == POW_LYRA2REV2)
            lyra2rev2(bytes, hashes[way]);
        else
            skein_and(pow == POW_SKEIN2, bytes, hashes[way]);
    }
}

#endif
