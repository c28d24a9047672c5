/* The stages of CryptoNight, for host and device:
 *
 *     keccak1600 -> cn_fill -> cn_walk_start, cn_step... -> cn_fold -> cn_finish
 *
 * Fill and fold work on eight independent streams of cells. A caller takes `streams` of them from
 * `first_stream`: a core takes all eight to keep its AES unit busy, a work-item takes one. */
#ifndef HASHCORE_CRYPTONIGHT_STAGES_H
#define HASHCORE_CRYPTONIGHT_STAGES_H

#include "hashcore/cryptonight/variant.h"
#include "hashcore/primitives/aes.h"
#include "hashcore/primitives/blake256.h"
#include "hashcore/primitives/groestl256.h"
#include "hashcore/primitives/jh256.h"
#include "hashcore/primitives/keccak.h"
#include "hashcore/primitives/skein512.h"

#define CN_STREAMS 8

/* All that the main loop carries from one iteration to the next. */
struct cn_walk {
    cell b;
    u64 a_low, a_high;
};

INLINE void cn_load_streams(cell *text, DEVICE_MEM const u64 *state, u32 first_stream, u32 streams)
{
    UNROLL
    for (u32 i = 0, word = 8 + 2 * first_stream; i < streams; i++, word += 2)
        text[i] = CELL(state[word], state[word + 1]);
}

INLINE void cn_scramble(aes_tables tables, cell *text, const cell *keys, u32 streams)
{
    UNROLL
    for (u32 round = 0; round < AES_ROUND_KEYS; round++) {
        UNROLL
        for (u32 i = 0; i < streams; i++)
            text[i] = aes_round(tables, text[i], keys[round]);
    }
}

INLINE void cn_fill(struct cn_variant variant, aes_tables tables, DEVICE_MEM const u64 *state,
                    DEVICE_MEM cell *scratchpad, u32 first_stream, u32 streams)
{
    cell keys[AES_ROUND_KEYS], text[CN_STREAMS];
    aes_expand_key(tables, state, keys);
    cn_load_streams(text, state, first_stream, streams);
    for (u32 at = first_stream; at < variant.memory / 16; at += CN_STREAMS) {
        cn_scramble(tables, text, keys, streams);
        UNROLL
        for (u32 i = 0; i < streams; i++)
            scratchpad[at + i] = text[i];
    }
}

INLINE struct cn_walk cn_walk_start(DEVICE_MEM const u64 *state)
{
    struct cn_walk walk = {CELL(state[2] ^ state[6], state[3] ^ state[7]), state[0] ^ state[4],
                           state[1] ^ state[5]};
    return walk;
}

INLINE DEVICE_MEM cell *cn_address(struct cn_variant variant, DEVICE_MEM cell *scratchpad, u64 word)
{
    return (DEVICE_MEM cell *)((DEVICE_MEM u8 *)scratchpad + ((u32)word & variant.address_mask));
}

/* An iteration is the AES half and then the multiply half. They are apart so that a core can start
 * one half of several hashes before it waits for any. */
INLINE void cn_step_aes(struct cn_variant variant, aes_tables tables, struct cn_walk *walk,
                        DEVICE_MEM cell *scratchpad)
{
    DEVICE_MEM cell *place = cn_address(variant, scratchpad, walk->a_low);
    cell c = aes_round(tables, *place, CELL(walk->a_low, walk->a_high));
    *place = walk->b ^ c;
    walk->b = c;
}

INLINE void cn_step_multiply(struct cn_variant variant, struct cn_walk *walk,
                             DEVICE_MEM cell *scratchpad)
{
    u64 c = CELL_LOW(walk->b);
    DEVICE_MEM cell *place = cn_address(variant, scratchpad, c);
    cell d = *place;
    u64 low = walk->a_low + multiply_high(c, CELL_LOW(d)), high = walk->a_high + c * CELL_LOW(d);
    *place = CELL(low, high);
    walk->a_low = low ^ CELL_LOW(d);
    walk->a_high = high ^ CELL_HIGH(d);
}

INLINE void cn_fold(struct cn_variant variant, aes_tables tables, DEVICE_MEM u64 *state,
                    DEVICE_MEM const cell *scratchpad, u32 first_stream, u32 streams)
{
    cell keys[AES_ROUND_KEYS], text[CN_STREAMS];
    aes_expand_key(tables, state + 4, keys);
    cn_load_streams(text, state, first_stream, streams);
    for (u32 at = first_stream; at < variant.memory / 16; at += CN_STREAMS) {
        UNROLL
        for (u32 i = 0; i < streams; i++)
            text[i] ^= scratchpad[at + i];
        cn_scramble(tables, text, keys, streams);
    }
    UNROLL
    for (u32 i = 0, word = 8 + 2 * first_stream; i < streams; i++, word += 2) {
        state[word] = CELL_LOW(text[i]);
        state[word + 1] = CELL_HIGH(text[i]);
    }
}

static inline void cn_finish(u64 state[KECCAK_LANES], u8 hash[32])
{
    u8 bytes[8 * KECCAK_LANES];
    keccak_permute(state);
    store_words_le(bytes, state, KECCAK_LANES);
    switch (bytes[0] & 3) {
    case 0:
        blake256(bytes, sizeof bytes, hash);
        break;
    case 1:
        groestl256(bytes, sizeof bytes, hash);
        break;
    case 2:
        jh256(bytes, sizeof bytes, hash);
        break;
    default:
        skein512_256(bytes, sizeof bytes, hash);
    }
}

#endif
