/* Skein-512 as a plain hash. Each output length has its own initial value, so Skein-512-256 is
 * not a truncated Skein-512-512. */
#ifndef HASHCORE_PRIMITIVES_SKEIN512_H
#define HASHCORE_PRIMITIVES_SKEIN512_H

#include "hashcore/bytes.h"
#include "hashcore/primitives/skein_block.h"
#include "hashcore/tables.h"

/* Takes `chain` from the initial value to the output words. */
static inline void skein512(u64 chain[8], const u8 *message, u32 length)
{
    u64 words[8];
    u32 last = length ? (length - 1) / 64 : 0;
    for (u32 index = 0; index <= last; index++) {
        u8 block[64];
        padded_block(block, 64, index, message, length, 0);
        load_words_le(words, block, 8);
        u64 flags = SKEIN_MESSAGE | (index ? 0 : SKEIN_FIRST) | (index == last ? SKEIN_FINAL : 0);
        skein_block(chain, words, index == last ? length : 64 * (index + 1), flags);
    }
    for (u32 i = 0; i < 8; i++)
        words[i] = 0;
    skein_block(chain, words, 8, SKEIN_OUTPUT | SKEIN_FIRST | SKEIN_FINAL);
}

static inline void skein512_256(const u8 *message, u32 length, u8 hash[32])
{
    u64 chain[8];
    for (u32 i = 0; i < 8; i++)
        chain[i] = skein512_256_initial[i];
    skein512(chain, message, length);
    store_words_le(hash, chain, 4);
}

#endif
