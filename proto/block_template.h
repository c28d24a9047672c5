/* A block to be mined, in the terms that both dialects share. */
#ifndef PROTO_BLOCK_TEMPLATE_H
#define PROTO_BLOCK_TEMPLATE_H

#include "hashcore/target.h"
#include "proto/buffer.h"

#define HEIGHT_MAX ((u64)1 << 53) /* exact as a double, in JSON and in Redis */

struct block_template {
    u64 height;
    struct buffer header;      /* with zeros for the nonce, and for the merkle root if it has one */
    struct buffer transaction; /* the miner's, with zeros where the extranonce goes */
    u32 reserved_offset;       /* of that room */
    struct buffer branches;    /* from that transaction up to the root */
    u64 other_transactions;    /* 0 too if only the branches are known */
    struct buffer rest;        /* what a block holds of those, and anything after them */
    u8 target[HASH_BYTES];     /* the network's */
    u64 reward;                /* in the coin's smallest unit; 0 if not known */
    u8 seed[HASH_BYTES], next_seed[HASH_BYTES];
    bool has_seed, has_next_seed;
    char name[48]; /* by which its maker knows it, or empty */
};

void block_template_free(struct block_template *block);

/* The chain's hash function, for trees and ids. `hash` may overlap `message`. */
typedef void chain_hash(const u8 *message, u32 size, u8 hash[HASH_BYTES]);

/* `leaves` are the hashes of one level of a tree, and are used up. The first stands for the miner's
 * transaction and is not read. The last of an odd number is paired with itself. */
void block_template_set_branches(struct block_template *block, chain_hash *hash, u8 *leaves,
                                 size_t count);

/* Turns the hash of the miner's transaction into the root. */
void block_template_climb(const struct block_template *block, chain_hash *hash,
                          u8 node[HASH_BYTES]);

/* A block that was found, as its chain wants it. */
struct solved_block {
    struct buffer bytes;
    size_t header_size, transaction_offset, transaction_size;
    u8 id[HASH_BYTES], transaction_id[HASH_BYTES]; /* in the order in which the chain prints them */
};

#endif
