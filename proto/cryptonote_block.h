/* CryptoNote blocks: reading a template, and making a miner's blob and a whole block from it. */
#ifndef PROTO_CRYPTONOTE_BLOCK_H
#define PROTO_CRYPTONOTE_BLOCK_H

#include "hashcore/failure.h"
#include "proto/block_template.h"
#include "proto/cryptonote_job.h"

#include <jansson.h>

#define CN_PREVIOUS_OFFSET (CN_NONCE_OFFSET - HASH_BYTES)
#define CN_TRANSACTIONS_MAX (1 << 20)
#define CN_BLOB_MAX (CN_HEADER_BYTES + HASH_BYTES + 3)

/* A well-formed template that pays no one, with `reserved` bytes (up to 125) for the extranonce.
 * `timestamp` must take five bytes as a varint, as any date from 1979 to 3058 does. */
void cn_template_generate(struct block_template *block, u64 height, u64 timestamp,
                          const u8 previous_id[HASH_BYTES], u8 reserved);

/* From an object like the result of get_block_template, which must have left `reserved` bytes of
 * room. Its numbers may be strings. `block` must be freed either way. */
bool cn_template_read(struct block_template *block, const json_t *object, u32 reserved,
                      struct failure *failure);

static inline u32 cn_template_version(const struct block_template *block)
{
    return (u8)block->header.data[0];
}

/* Returns its size. */
u32 cn_hashing_blob(u8 blob[CN_BLOB_MAX], const struct block_template *block, const u8 *extranonce,
                    u32 extranonce_size);

/* The same size, without the work. */
u32 cn_blob_size(const struct block_template *block);

void cn_solve(struct solved_block *solved, const struct block_template *block, const u8 *extranonce,
              u32 extranonce_size, u32 nonce);

#endif
