/* Skein-512 as a plain hash. Each output length has its own initial value, so Skein-512-256 is
 * not a truncated Skein-512-512. */
#ifndef HASHCORE_PRIMITIVES_SKEIN512_H
#define HASHCORE_PRIMITIVES_SKEIN512_H

#include "hashcore/bytes.h"
#include "hashcore/primitives/skein_block.h"
#include "hashcore/tables.h"

/* `size` is 32 or 64. */
INLINE void skein512(const u8 *message, u32 length, u8 *hash, u32 size)
{
    u64 chain[8], words[8];
    for (u32 i = 0; i < 8; i++)
        chain[i] = size == 32 ? skein512_256_initial[i] : skein512_512_initial[i];
    u32 last = length ? (length - 1) / 64 : 0;
    for (u32 index = 0; index <= last; index++) {
        padded_words(words, 8, index, message, length, 0);
        u64 flags = SKEIN_MESSAGE | (index ? 0 : SKEIN_FIRST) | (index == last ? SKEIN_FINAL : 0);
        skein_block(chain, words, index == last ? length : 64 * (index + 1), flags);
    }
    for (u32 i = 0; i < 8; i++)
        words[i] = 0;
    skein_block(chain, words, 8, SKEIN_OUTPUT | SKEIN_FIRST | SKEIN_FINAL);
    store_words_le(hash, chain, size / 8);
}

static inline void skein512_256(const u8 *message, u32 length, u8 hash[32])
{
    skein512(message, length, hash, 32);
}

#endif
