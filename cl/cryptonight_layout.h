/* What the CryptoNight kernels and their host exchange. */
#ifndef CL_CRYPTONIGHT_LAYOUT_H
#define CL_CRYPTONIGHT_LAYOUT_H

#include "cl/arena_layout.h"
#include "hashcore/cryptonight/stages.h"
#include "hashcore/target.h"

/* The largest work-group that the stages have local memory for. */
#define CN_GROUP_MAX 128

/* Each kernel works on the `count` slots whose numbers are in `list`. */
#define SLOT_PARAMETERS \
    __global struct cn_slot *slots, __global const u32 *list, u32 count, struct cn_variant variant

enum cn_stage { CN_FILL, CN_WALK, CN_FOLD };

/* To walk any variant but cn/gpu, `list` goes on with the places in it where each work-group's
 * slots start, and where the last one's end. The slots of a group have one program. */
struct cn_task {
    u32 stage;      /* an enum cn_stage */
    u32 iterations; /* of a slice of the walk */
};

struct cn_order {
    struct arena_place place;
    u64 target;
    u64 ticket; /* comes back with the result, so that an older result cannot pass for it */
    u32 length, program;
    u8 input[CN_MAX_INPUT + 1]; /* to a multiple of 8 bytes */
};

/* A hash under way. It stays on the device. */
struct cn_slot {
    struct cn_walk walk;
    struct arena_place place;
    u64 state[KECCAK_LANES];
    u64 target, ticket;
    u32 program; /* cn/r: its number in the device's array of them */
};

struct cn_result {
    u8 hash[HASH_BYTES];
    u32 meets_target;
    u64 ticket;
};

#endif
