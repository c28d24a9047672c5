#include "proto/cryptonote_job.h"

#include "hashcore/primitives/keccak.h"

#include <string.h>

enum { TX_INPUT_MINED = 0xff, TX_EXTRA_NONCE = 2, UNLOCK_BLOCKS = 60 };

void cn_template_generate(struct block_template *block, u64 height, u64 timestamp,
                          const u8 previous_id[HASH_BYTES], u8 reserved)
{
    *block = (struct block_template){.height = height};
    buffer_add(&block->header, (u8[]){1, 0}, 2); /* block version */
    buffer_add_varint(&block->header, timestamp);
    buffer_add(&block->header, previous_id, HASH_BYTES);
    buffer_add_zeros(&block->header, CN_NONCE_BYTES);

    struct buffer *out = &block->transaction;
    buffer_add_varint(out, 1); /* version */
    buffer_add_varint(out, height + UNLOCK_BLOCKS);
    buffer_add(out, (u8[]){1, TX_INPUT_MINED}, 2);
    buffer_add_varint(out, height);
    buffer_add_varint(out, 0);             /* outputs */
    buffer_add_varint(out, reserved + 2u); /* bytes of `extra` */
    buffer_add(out, (u8[]){TX_EXTRA_NONCE, reserved}, 2);
    block->reserved_offset = (u32)out->size;
    buffer_add_zeros(out, reserved);
}

void cn_hashing_blob(u8 blob[CN_BLOB_BYTES], const struct block_template *block,
                     const u8 *extranonce, u32 extranonce_size)
{
    struct buffer own = {0};
    memcpy(buffer_extend(&own, block->transaction.size), block->transaction.data,
           block->transaction.size);
    memcpy(own.data + block->reserved_offset, extranonce, extranonce_size);
    memcpy(blob, block->header.data, CN_HEADER_BYTES);
    keccak256((const u8 *)own.data, (u32)own.size, blob + CN_HEADER_BYTES);
    blob[CN_BLOB_BYTES - 1] = 1; /* transactions */
    buffer_free(&own);
}

bool cn_target_read(struct cn_target *target, const u8 *wire, u32 size)
{
    if (size != 4 && size != 8)
        return false;
    *target = (struct cn_target){.wire_size = (u8)size};
    memcpy(target->wire, wire, size);
    u64 sent = load64_le(target->wire);
    if (!sent)
        return false;
    target->difficulty = (size == 4 ? UINT32_MAX : UINT64_MAX) / sent;
    target->value = size == 4 ? target_of_difficulty(target->difficulty) : sent;
    return true;
}

struct cn_target cn_target_make(u64 difficulty, bool short_form)
{
    struct cn_target target = {target_of_difficulty(difficulty), difficulty, .wire_size = 8};
    store_le(target.wire, target.value, 8);
    if (short_form) {
        u8 wire[4];
        store_le(wire, UINT32_MAX / difficulty, 4);
        cn_target_read(&target, wire, 4);
    }
    return target;
}
