/* CryptoNote work: from a block template to the blob that a miner hashes, and its target. */
#ifndef PROTO_CRYPTONOTE_JOB_H
#define PROTO_CRYPTONOTE_JOB_H

#include "proto/block_template.h"

#define CN_NONCE_OFFSET 39
#define CN_NONCE_BYTES 4
#define CN_NICEHASH_OFFSET 42
#define CN_HEADER_BYTES (CN_NONCE_OFFSET + CN_NONCE_BYTES)
#define CN_BLOB_BYTES (CN_HEADER_BYTES + HASH_BYTES + 1)

/* A well-formed template that pays no one, with `reserved` bytes (up to 125) for the extranonce.
 * `timestamp` must take five bytes as a varint, as any date from 1979 to 3058 does. */
void cn_template_generate(struct block_template *block, u64 height, u64 timestamp,
                          const u8 previous_id[HASH_BYTES], u8 reserved);

/* For a block whose only transaction is a version 1 miner transaction. */
void cn_hashing_blob(u8 blob[CN_BLOB_BYTES], const struct block_template *block,
                     const u8 *extranonce, u32 extranonce_size);

/* A target as a miner is told it and as the miner then understands it. */
struct cn_target {
    u64 value;      /* what hashes are held to */
    u64 difficulty; /* what meeting it is worth */
    u8 wire[8];
    u8 wire_size;
};

/* `difficulty` is at least 1, and below 2^32 if `short_form`. That form is four bytes, from which
 * miners derive a difficulty that can be above the one asked for. */
struct cn_target cn_target_make(u64 difficulty, bool short_form);

/* As a miner reads four or eight bytes. False for any other size, and for zero. */
bool cn_target_read(struct cn_target *target, const u8 *wire, u32 size);

#endif
