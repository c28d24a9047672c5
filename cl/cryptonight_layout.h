/* What the CryptoNight kernels and their host exchange. */
#ifndef CL_CRYPTONIGHT_LAYOUT_H
#define CL_CRYPTONIGHT_LAYOUT_H

#include "cl/arena_layout.h"
#include "hashcore/cryptonight/stages.h"
#include "hashcore/target.h"

struct cn_order {
    struct arena_place place;
    u64 target;
    u32 length;
    u8 input[CN_MAX_INPUT + 5]; /* to a multiple of 8 bytes */
};

/* A hash under way. It stays on the device. */
struct cn_slot {
    struct cn_walk walk;
    struct arena_place place;
    u64 state[KECCAK_LANES];
    u64 target;
};

struct cn_result {
    u8 hash[HASH_BYTES];
    u32 meets_target;
};

#endif
