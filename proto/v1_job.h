/* Bitcoin-style work: from a block template to what engines take, and to a header. */
#ifndef PROTO_V1_JOB_H
#define PROTO_V1_JOB_H

#include "hashcore/header/work.h"
#include "proto/block_template.h"

/* The coinbase's room holds a salt for each job, sent as the end of coinb1, and both extranonces.
 */
#define V1_SALT_BYTES 4
#define V1_EXTRANONCE1_BYTES 12
#define V1_EXTRANONCE2_BYTES 8
#define V1_RESERVED_BYTES (V1_SALT_BYTES + V1_EXTRANONCE1_BYTES + V1_EXTRANONCE2_BYTES)

/* Offsets in a header. */
enum { V1_VERSION = 0, V1_PREVIOUS = 4, V1_ROOT = 36, V1_TIME = 68, V1_BITS = 72, V1_NONCE = 76 };

/* NULL if the template is past the engines' limits. */
struct header_work *v1_work_new(const struct block_template *block, u32 reserved);

static inline u32 v1_header_field(const struct block_template *block, u32 offset)
{
    return load32_le((const u8 *)block->header.data + offset);
}

chain_hash sha256d;

/* Also gives its hash. */
void v1_add_coinbase(struct buffer *out, u8 hash[HASH_BYTES], const struct block_template *block,
                     const u8 reserved[V1_RESERVED_BYTES]);

void v1_header(u8 header[HEADER_BYTES], const struct block_template *block,
               const u8 reserved[V1_RESERVED_BYTES], u32 version, u32 time, u32 nonce);

#endif
