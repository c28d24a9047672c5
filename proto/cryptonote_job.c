#include "proto/cryptonote_job.h"

#include "hashcore/primitives/keccak.h"

#include <string.h>

enum { TX_INPUT_MINED = 0xff, TX_EXTRA_NONCE = 2, UNLOCK_BLOCKS = 60 };

static u8 *put_varint(u8 *out, u64 value)
{
    for (; value > 127; value >>= 7)
        *out++ = (u8)(value | 128);
    *out++ = (u8)value;
    return out;
}

void cn_template_generate(struct cn_template *block, u64 height, u64 timestamp,
                          const u8 previous_id[HASH_BYTES], u8 reserved)
{
    *block = (struct cn_template){.height = height, .header = {1, 0} /* block version */};
    memcpy(put_varint(block->header + 2, timestamp), previous_id, HASH_BYTES);

    u8 *out = put_varint(block->miner_tx, 1); /* transaction version */
    out = put_varint(out, height + UNLOCK_BLOCKS);
    out = put_varint(out, 1); /* inputs */
    *out++ = TX_INPUT_MINED;
    out = put_varint(out, height);
    out = put_varint(out, 0);             /* outputs */
    out = put_varint(out, reserved + 2u); /* bytes of `extra` */
    *out++ = TX_EXTRA_NONCE;
    *out++ = reserved;
    block->reserved_offset = (u32)(out - block->miner_tx);
    block->miner_tx_size = block->reserved_offset + reserved;
}

void cn_hashing_blob(u8 blob[CN_BLOB_BYTES], const struct cn_template *block, const u8 *extranonce,
                     u32 extranonce_size)
{
    u8 miner_tx[CN_MINER_TX_MAX];
    memcpy(miner_tx, block->miner_tx, block->miner_tx_size);
    memcpy(miner_tx + block->reserved_offset, extranonce, extranonce_size);
    memcpy(blob, block->header, CN_HEADER_BYTES);
    keccak256(miner_tx, block->miner_tx_size, blob + CN_HEADER_BYTES);
    blob[CN_BLOB_BYTES - 1] = 1; /* transactions */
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
