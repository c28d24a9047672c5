/* Bitcoin-style work: block templates, the work that engines take, and 256-bit targets. */
#ifndef PROTO_V1_JOB_H
#define PROTO_V1_JOB_H

#include "hashcore/header/work.h"
#include "proto/block_template.h"
#include "proto/work.h"

/* Offsets in a header. */
enum { V1_VERSION = 0, V1_PREVIOUS = 4, V1_TIME = 68, V1_BITS = 72 };

#define V1_GENERATED_BRANCHES 12

/* A well-formed template that pays no one, with `reserved` bytes (up to 75) for the extranonce.
 * `noise` is a hash for the previous block and one for each branch. */
void v1_template_generate(struct block_template *block, u64 height, u32 time, const u8 *noise,
                          u8 reserved);

/* NULL if the template is past the engines' limits. */
struct header_work *v1_work_new(const struct block_template *block, u32 reserved);

static inline u32 v1_header_field(const struct block_template *block, u32 offset)
{
    return load32_le((const u8 *)block->header.data + offset);
}

/* floor(0xffff * 2^208 * multiplier / difficulty), or all ones if that is too large. `difficulty`
 * is above 0 and below 2^64, and `multiplier` at most 2^16. The bytes are little-endian, like a
 * hash's. */
void v1_target(u8 target[HASH_BYTES], struct work difficulty, u32 multiplier);

bool v1_meets_target(const u8 hash[HASH_BYTES], const u8 target[HASH_BYTES]);

#endif
