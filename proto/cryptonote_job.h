/* CryptoNote work: where a blob's nonce is, and a share's target. */
#ifndef PROTO_CRYPTONOTE_JOB_H
#define PROTO_CRYPTONOTE_JOB_H

#include "hashcore/target.h"

#define CN_NONCE_OFFSET 39
#define CN_NONCE_BYTES 4
#define CN_NICEHASH_OFFSET 42
#define CN_HEADER_BYTES (CN_NONCE_OFFSET + CN_NONCE_BYTES)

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
