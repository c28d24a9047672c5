/* A block to be mined, in the terms that both dialects share. */
#ifndef PROTO_BLOCK_TEMPLATE_H
#define PROTO_BLOCK_TEMPLATE_H

#include "hashcore/target.h"
#include "proto/buffer.h"

struct block_template {
    u64 height;
    struct buffer header;      /* with zeros for the nonce, and for the merkle root if it has one */
    struct buffer transaction; /* the miner's, with zeros where the extranonce goes */
    u32 reserved_offset;       /* of that room */
    struct buffer branches;    /* from that transaction up to the root */
};

static inline void block_template_free(struct block_template *block)
{
    buffer_free(&block->header);
    buffer_free(&block->transaction);
    buffer_free(&block->branches);
}

#endif
