#include "proto/block_template.h"

void block_template_free(struct block_template *block)
{
    buffer_free(&block->header);
    buffer_free(&block->transaction);
    buffer_free(&block->branches);
    buffer_free(&block->rest);
}

void block_template_set_branches(struct block_template *block, chain_hash *hash, u8 *leaves,
                                 size_t count)
{
    for (; count > 1; count = (count + 1) / 2) {
        buffer_add(&block->branches, leaves + HASH_BYTES, HASH_BYTES);
        for (size_t left = 2; left < count; left += 2) {
            u8 pair[2][HASH_BYTES];
            memcpy(pair[0], leaves + left * HASH_BYTES, HASH_BYTES);
            memcpy(pair[1], leaves + (left + (left + 1 < count)) * HASH_BYTES, HASH_BYTES);
            hash((const u8 *)pair, sizeof pair, leaves + left / 2 * HASH_BYTES);
        }
    }
}

void block_template_climb(const struct block_template *block, chain_hash *hash, u8 node[HASH_BYTES])
{
    for (size_t at = 0; at + HASH_BYTES <= block->branches.size; at += HASH_BYTES) {
        u8 pair[2 * HASH_BYTES];
        memcpy(pair, node, HASH_BYTES);
        memcpy(pair + HASH_BYTES, block->branches.data + at, HASH_BYTES);
        hash(pair, sizeof pair, node);
    }
}
