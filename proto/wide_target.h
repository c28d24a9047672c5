/* Targets of 256 bits. Their bytes are little-endian, like a hash's. */
#ifndef PROTO_WIDE_TARGET_H
#define PROTO_WIDE_TARGET_H

#include "hashcore/target.h"
#include "proto/work.h"

static inline bool meets_wide_target(const u8 hash[HASH_BYTES], const u8 target[HASH_BYTES])
{
    unsigned at = HASH_BYTES - 8;
    while (at && load64_le(hash + at) == load64_le(target + at))
        at -= 8;
    return load64_le(hash + at) <= load64_le(target + at);
}

/* The greatest hash whose product with `difficulty`, which is at least 1, is below 2^256. */
void cn_network_target(u8 target[HASH_BYTES], u128 difficulty);

/* floor(0xffff * 2^208 * multiplier / difficulty), or all ones if that is too large. `difficulty`
 * is above 0 and below 2^64, and `multiplier` at most 2^16. */
void v1_target(u8 target[HASH_BYTES], struct work difficulty, u32 multiplier);

/* From a header's compact form. False if that is zero, negative or too large. */
bool v1_target_of_bits(u8 target[HASH_BYTES], u32 bits);

/* The compact form, rounded down. */
u32 v1_bits_of_target(const u8 target[HASH_BYTES]);

/* The hashes that it takes on average to meet it. */
double wide_target_hashes(const u8 target[HASH_BYTES]);

#endif
