/* 64-bit share targets, for host and device. A target stands for hash bytes 24..31, read
 * little-endian; a hash that is at most the target meets it. */
#ifndef HASHCORE_TARGET_H
#define HASHCORE_TARGET_H

#include "hashcore/bytes.h"

#define HASH_BYTES 32

INLINE bool hash_meets_target(const u8 hash[HASH_BYTES], u64 target)
{
    return load64_le(hash + 24) <= target;
}

/* `difficulty` is at least 1. */
INLINE u64 target_of_difficulty(u64 difficulty)
{
    return ~(u64)0 / difficulty;
}

#endif
