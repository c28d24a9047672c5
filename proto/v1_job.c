#include "proto/v1_job.h"

#include "hashcore/primitives/sha256.h"

#include <string.h>

struct header_work *v1_work_new(const struct block_template *block, u32 reserved)
{
    if (block->header.size != HEADER_BYTES)
        return NULL;
    return header_work_new(&(struct header_parts){
        .coinbase = (const u8 *)block->transaction.data,
        .coinbase_size = (u32)block->transaction.size,
        .extranonce_offset = block->reserved_offset,
        .extranonce_size = reserved,
        .branches = (const u8 *)block->branches.data,
        .branch_count = (u32)(block->branches.size / HASH_BYTES),
        .previous_block = (const u8 *)block->header.data + V1_PREVIOUS,
        .bits = v1_header_field(block, V1_BITS),
    });
}

void sha256d(const u8 *message, u32 size, u8 hash[HASH_BYTES])
{
    u8 once[HASH_BYTES];
    sha256(message, size, once);
    sha256(once, sizeof once, hash);
}

void v1_add_coinbase(struct buffer *out, u8 hash[HASH_BYTES], const struct block_template *block,
                     const u8 reserved[V1_RESERVED_BYTES])
{
    u32 size = (u32)block->transaction.size;
    u8 *bytes = memcpy(buffer_extend(out, size), block->transaction.data, size);
    memcpy(bytes + block->reserved_offset, reserved, V1_RESERVED_BYTES);
    sha256d(bytes, size, hash);
}

void v1_header(u8 header[HEADER_BYTES], const struct block_template *block,
               const u8 reserved[V1_RESERVED_BYTES], u32 version, u32 time, u32 nonce)
{
    struct buffer coinbase = {0};
    memcpy(header, block->header.data, HEADER_BYTES);
    v1_add_coinbase(&coinbase, header + V1_ROOT, block, reserved);
    block_template_climb(block, sha256d, header + V1_ROOT);
    store_le(header + V1_VERSION, version, 4);
    store_le(header + V1_TIME, time, 4);
    store_le(header + V1_NONCE, nonce, 4);
    buffer_free(&coinbase);
}
