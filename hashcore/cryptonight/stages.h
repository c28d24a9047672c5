/* The stages of CryptoNight, for host and device:
 *
 *     keccak1600 -> cn_fill -> the main loop (walk.h or float_walk.h) -> cn_fold -> cn_finish */
#ifndef HASHCORE_CRYPTONIGHT_STAGES_H
#define HASHCORE_CRYPTONIGHT_STAGES_H

#include "hashcore/cryptonight/float_walk.h"
#include "hashcore/primitives/blake256.h"
#include "hashcore/primitives/groestl256.h"
#include "hashcore/primitives/jh256.h"
#include "hashcore/primitives/keccak.h"
#include "hashcore/primitives/skein512.h"

#define CN_STREAMS 8
#define CN_RELAY_CELLS (2 * CN_STREAMS)
#define CN_BLENDING_PASSES 16

/* Fill and fold work on eight streams of cells. A core takes all eight to keep its AES unit busy.
 * A work-item takes one, and if they are blended, passes cells to the others through `relay`. */
struct cn_streams {
    aes_tables tables;
    u32 first, count;
    GROUP_MEM cell *relay;
};

INLINE void cn_load_streams(struct cn_streams streams, cell *text, DEVICE_MEM const u64 *state)
{
    UNROLL
    for (u32 i = 0, word = 8 + 2 * streams.first; i < streams.count; i++, word += 2)
        text[i] = CELL(state[word], state[word + 1]);
}

INLINE void cn_scramble(struct cn_streams streams, cell *text, const cell *keys)
{
    UNROLL_ROUNDS
    for (u32 round = 0; round < AES_ROUND_KEYS; round++) {
        UNROLL_ROUNDS
        for (u32 i = 0; i < streams.count; i++)
            text[i] = aes_round(streams.tables, text[i], keys[round]);
    }
}

/* XORs each stream with the next. Turns use the relay's halves in turn, which saves a wait. */
INLINE void cn_blend(struct cn_streams streams, cell *text, u32 turn)
{
    cell beyond = text[0];
    if (streams.count < CN_STREAMS) {
        GROUP_MEM cell *relay = streams.relay + turn % 2 * CN_STREAMS;
        relay[streams.first] = text[0];
        group_wait();
        beyond = relay[(streams.first + streams.count) % CN_STREAMS];
    }
    UNROLL
    for (u32 i = 0; i < streams.count; i++)
        text[i] ^= i + 1 < streams.count ? text[(i + 1) % CN_STREAMS] : beyond;
}

INLINE void cn_stir(struct cn_streams streams, cell *text, const cell *keys)
{
    for (u32 turn = 0; turn < CN_BLENDING_PASSES; turn++) {
        cn_scramble(streams, text, keys);
        cn_blend(streams, text, turn);
    }
}

/* cn/gpu makes each 512 bytes from the state and their number, by three permutations. */
INLINE void cn_squeeze(DEVICE_MEM const u64 *state, DEVICE_MEM cell *scratchpad, u32 number)
{
    u64 lanes[KECCAK_LANES];
    UNROLL
    for (u32 i = 0; i < KECCAK_LANES; i++)
        lanes[i] = state[i];
    lanes[0] ^= number;
    DEVICE_MEM cell *next = scratchpad + 32 * number;
    for (u32 piece = 0; piece < 3; piece++) {
        keccak_permute(lanes);
        UNROLL
        for (u32 i = 0; i < 11; i++)
            if (piece || i < 10)
                *next++ = CELL(lanes[2 * i], lanes[2 * i + 1]);
    }
}

INLINE void cn_fill(struct cn_variant variant, struct cn_streams streams,
                    DEVICE_MEM const u64 *state, DEVICE_MEM cell *scratchpad)
{
    if (variant.base == CN_BASE_GPU) {
        for (u32 at = streams.first; at < variant.memory / 512; at += CN_STREAMS / streams.count)
            cn_squeeze(state, scratchpad, at);
        return;
    }
    cell keys[AES_ROUND_KEYS], text[CN_STREAMS];
    aes_expand_key(streams.tables, state, keys);
    cn_load_streams(streams, text, state);
    if (variant.tweaks & CN_HEAVY)
        cn_stir(streams, text, keys);
    for (u32 at = streams.first; at < variant.memory / 16; at += CN_STREAMS) {
        cn_scramble(streams, text, keys);
        UNROLL
        for (u32 i = 0; i < streams.count; i++)
            scratchpad[at + i] = text[i];
    }
}

INLINE void cn_fold(struct cn_variant variant, struct cn_streams streams, DEVICE_MEM u64 *state,
                    DEVICE_MEM const cell *scratchpad)
{
    cell keys[AES_ROUND_KEYS], text[CN_STREAMS];
    aes_expand_key(streams.tables, state + 4, keys);
    cn_load_streams(streams, text, state);
    bool blends = cn_fold_blends(variant);
    u32 rows = variant.memory / 16 / CN_STREAMS; /* a power of two */
    DEVICE_MEM const cell *column = scratchpad + streams.first;
    cell coming = *column; /* a row ahead, which a work-item does not read by itself */
    for (u32 turn = 0; turn < (blends ? 2 * rows : rows); turn++) {
        text[0] ^= coming;
        UNROLL
        for (u32 i = 1; i < streams.count; i++)
            text[i] ^= column[(turn & (rows - 1)) * CN_STREAMS + (u64)i];
        coming = column[((turn + 1) & (rows - 1)) * CN_STREAMS];
        cn_scramble(streams, text, keys);
        if (blends)
            cn_blend(streams, text, turn);
    }
    if (blends)
        cn_stir(streams, text, keys);
    UNROLL
    for (u32 i = 0, word = 8 + 2 * streams.first; i < streams.count; i++, word += 2) {
        state[word] = CELL_LOW(text[i]);
        state[word + 1] = CELL_HIGH(text[i]);
    }
}

static inline void cn_finish(struct cn_variant variant, u64 state[KECCAK_LANES], u8 hash[32])
{
    u8 bytes[8 * KECCAK_LANES];
    keccak_permute(state);
    if (variant.base == CN_BASE_GPU) {
        store_words_le(hash, state, 4);
        return;
    }
    store_words_le(bytes, state, KECCAK_LANES);
    bool odd = bytes[0] & 1; /* not a switch: Oclgrind takes the wrong case of a two-bit one */
    if (bytes[0] & 2) {
        if (odd)
            skein512_256(bytes, sizeof bytes, hash);
        else
            jh256(bytes, sizeof bytes, hash);
    } else if (odd) {
        groestl256(bytes, sizeof bytes, hash);
    } else {
        blake256(bytes, sizeof bytes, hash);
    }
}

#endif
