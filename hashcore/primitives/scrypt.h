/* scrypt (RFC 7914) with N = 1024 and r = p = 1, of 80 bytes that are both password and salt. */
#ifndef HASHCORE_PRIMITIVES_SCRYPT_H
#define HASHCORE_PRIMITIVES_SCRYPT_H

#include "hashcore/primitives/sha256.h"

#define SCRYPT_BLOCKS 1024

struct scrypt_block {
    u32 words[32];
} __attribute__((aligned(16)));

/* Block number `index`, from 1, of PBKDF2-HMAC-SHA-256 with one iteration and a hashed key. */
static inline void pbkdf2_block(const u8 key[32], const u8 *salt, u32 length, u32 index, u8 out[32])
{
    u8 inner[64 + sizeof(struct scrypt_block) + 4], outer[64 + 32];
    for (u32 i = 0; i < 64; i++) {
        inner[i] = (u8)((i < 32 ? key[i] : 0) ^ 0x36);
        outer[i] = inner[i] ^ 0x36 ^ 0x5c;
    }
    for (u32 i = 0; i < length; i++)
        inner[64 + i] = salt[i];
    store_be(inner + 64 + length, index, 4);
    sha256(inner, 64 + length + 4, outer + 64);
    sha256(outer, sizeof outer, out);
}

/* `block` = Salsa20/8(`block` ^ `other`). */
INLINE void salsa_mix(u32 block[16], const u32 other[16])
{
    u32 x[16];
    UNROLL
    for (u32 i = 0; i < 16; i++)
        x[i] = block[i] ^= other[i];
    UNROLL
    for (u32 round = 0; round < 8; round++) {
        UNROLL
        for (u32 step = 0; step < 16; step++) {
            /* Four lines, columns or rows by turns, each walked from its word on the diagonal. */
            u32 line = step % 4, place = line + step / 4;
            u32 start = round % 2 ? 4 * line : line, stride = round % 2 ? 1 : 4;
            u32 sum = x[start + place % 4 * stride] + x[start + (place + 3) % 4 * stride];
            x[start + (place + 1) % 4 * stride] ^= rotl32(sum, 0x120d0907 >> 8 * (step / 4) & 255);
        }
    }
    UNROLL
    for (u32 i = 0; i < 16; i++)
        block[i] += x[i];
}

static inline void scrypt(const u8 input[80], u8 hash[32],
                          DEVICE_MEM struct scrypt_block *scratchpad)
{
    u8 key[32], bytes[sizeof(struct scrypt_block)];
    struct scrypt_block x;
    sha256(input, 80, key);
    for (u32 i = 0; i < 4; i++)
        pbkdf2_block(key, input, 80, i + 1, bytes + 32 * i);
    UNROLL
    for (u32 i = 0; i < 32; i++)
        x.words[i] = load32_le(bytes + 4 * i);
    for (u32 step = 0; step < 2 * SCRYPT_BLOCKS; step++) {
        if (step < SCRYPT_BLOCKS) {
            scratchpad[step] = x;
        } else {
            struct scrypt_block earlier = scratchpad[x.words[16] % SCRYPT_BLOCKS];
            UNROLL
            for (u32 i = 0; i < 32; i++)
                x.words[i] ^= earlier.words[i];
        }
        salsa_mix(x.words, x.words + 16);
        salsa_mix(x.words + 16, x.words);
    }
    store_words32_le(bytes, x.words, 32);
    pbkdf2_block(key, bytes, sizeof bytes, 1, hash);
}

#endif
