#include "proto/cryptonote_block.h"

#include "hashcore/primitives/keccak.h"
#include "proto/fields.h"
#include "proto/json_text.h"
#include "proto/wide_target.h"

enum {
    TX_INPUT_MINED = 0xff,
    TX_OUTPUT_KEY = 2,
    TX_OUTPUT_TAGGED_KEY = 3,
    TX_EXTRA_NONCE = 2,
    UNLOCK_BLOCKS = 60,
};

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

static u8 take_byte(struct fields *fields)
{
    const u8 *byte = take_bytes(fields, 1).data;
    return byte ? *byte : 0;
}

static bool read_header(struct block_template *block, struct fields *blob, struct failure *failure)
{
    const u8 *header = take_bytes(blob, CN_HEADER_BYTES).data;
    struct fields fields = {{header, header ? CN_PREVIOUS_OFFSET : 0}, false};
    u64 version = take_number(&fields);
    take_number(&fields); /* the version that the miner votes for */
    take_number(&fields); /* the time */
    if (!header || fields.broken || fields.rest.size || version > INT8_MAX)
        return FAIL(failure, "the nonce is not at byte 39 of the header, where miners expect it");
    buffer_add(&block->header, header, CN_NONCE_OFFSET);
    buffer_add_zeros(&block->header, CN_NONCE_BYTES);
    return true;
}

/* Sets `extra` to that part of it. */
static bool read_transaction(struct block_template *block, struct fields *blob, struct span *extra,
                             struct failure *failure)
{
    struct span start = blob->rest;
    u8 version = take_byte(blob);
    take_number(blob); /* unlock time */
    if (version < 1 || version > 2 || take_byte(blob) != 1 || take_byte(blob) != TX_INPUT_MINED)
        return FAIL(failure, "the miner transaction is not of version 1 or 2 with one input");
    block->height = take_number(blob);
    for (u64 outputs = take_number(blob); outputs; outputs--) {
        if (__builtin_add_overflow(block->reward, take_number(blob), &block->reward))
            return FAIL(failure, "the miner transaction pays out 2^64 or more");
        u8 tag = take_byte(blob);
        if (tag != TX_OUTPUT_KEY && tag != TX_OUTPUT_TAGGED_KEY)
            return FAIL(failure, "the miner transaction has an output of unknown type %u", tag);
        take_bytes(blob, HASH_BYTES + (tag == TX_OUTPUT_TAGGED_KEY));
    }
    *extra = take_span(blob);
    if ((version == 2 && take_byte(blob)) || blob->broken || block->height >= HEIGHT_MAX)
        return FAIL(failure, "the miner transaction is cut short or has unknown parts");
    buffer_add(&block->transaction, start.data, start.size - blob->rest.size);
    return true;
}

/* The last leaves are paired off first, so that a power of two is left. */
static bool read_tree(struct block_template *block, struct fields *blob, struct failure *failure)
{
    u64 others = take_number(blob), count = others + 1, width = 1;
    if (blob->broken || others >= CN_TRANSACTIONS_MAX || blob->rest.size != others * HASH_BYTES)
        return FAIL(failure, "the block does not end with its list of transactions");
    block->other_transactions = others;
    buffer_add(&block->rest, blob->rest.data, blob->rest.size);

    struct buffer level = {0};
    buffer_add_zeros(&level, HASH_BYTES);
    buffer_add(&level, blob->rest.data, blob->rest.size);
    u8 *leaves = (u8 *)level.data;
    while (2 * width <= count)
        width *= 2;
    for (u64 to = 2 * width - count, from = to; from < count; to++, from += 2)
        keccak256(leaves + from * HASH_BYTES, 2 * HASH_BYTES, leaves + to * HASH_BYTES);
    block_template_set_branches(block, keccak256, leaves, width);
    buffer_free(&level);
    return true;
}

static bool read_blob(struct block_template *block, const struct buffer *bytes, u64 offset,
                      u32 reserved, struct failure *failure)
{
    struct fields blob = {span_of_buffer(bytes), false};
    struct span extra;
    if (!read_header(block, &blob, failure) || !read_transaction(block, &blob, &extra, failure))
        return false;
    u64 extra_offset = (u64)((const char *)extra.data - bytes->data);
    if (offset < extra_offset || offset + reserved > extra_offset + extra.size)
        return FAIL(failure,
                    "reserved_offset does not give %u bytes of the miner transaction's extra",
                    reserved);
    block->reserved_offset = (u32)offset - CN_HEADER_BYTES;
    for (u32 i = 0; i < reserved; i++)
        if (bytes->data[offset + i])
            return FAIL(failure, "the %u bytes at reserved_offset are not zeros", reserved);
    return read_tree(block, &blob, failure);
}

static bool read_seed(const json_t *object, const char *key, u8 seed[HASH_BYTES], bool *has,
                      struct failure *failure)
{
    *has = *json_text_member(object, key);
    return !*has || json_hex(json_object_get(object, key), seed, HASH_BYTES) ||
           FAIL(failure, "%s must be 64 hex digits", key);
}

/* The maker's own hashing blob shows whether this chain builds its blocks as we think. */
static bool agrees(const struct block_template *block, const json_t *theirs)
{
    u8 own[CN_BLOB_MAX], given[CN_BLOB_MAX];
    u32 size = cn_hashing_blob(own, block, (const u8 *)"", 0);
    if (!json_hex(theirs, given, size))
        return false;
    memset(given + CN_NONCE_OFFSET, 0, CN_NONCE_BYTES);
    return memcmp(own, given, size) == 0;
}

bool cn_template_read(struct block_template *block, const json_t *object, u32 reserved,
                      struct failure *failure)
{
    *block = (struct block_template){0};
    const json_t *wide = json_object_get(object, "wide_difficulty"),
                 *theirs = json_object_get(object, "blockhashing_blob");
    u128 difficulty, offset;
    if (!json_whole(wide ? wide : json_object_get(object, "difficulty"), &difficulty) ||
        !difficulty)
        return FAIL(failure, "difficulty must be a whole number from 1 to 2^128 - 1");
    cn_network_target(block->target, difficulty);
    if (!json_whole(json_object_get(object, "reserved_offset"), &offset) || offset > UINT32_MAX)
        return FAIL(failure, "reserved_offset must be a whole number");

    struct buffer bytes = {0};
    bool read = json_add_hex(&bytes, json_object_get(object, "blocktemplate_blob"))
                    ? read_blob(block, &bytes, (u64)offset, reserved, failure)
                    : FAIL(failure, "blocktemplate_blob must be hex");
    buffer_free(&bytes);
    return read && read_seed(object, "seed_hash", block->seed, &block->has_seed, failure) &&
           read_seed(object, "next_seed_hash", block->next_seed, &block->has_next_seed, failure) &&
           (!theirs || agrees(block, theirs) ||
            FAIL(failure, "blockhashing_blob shows that this chain builds its blocks another way"));
}

/* Adds the miner's transaction to `out`. Version 2 hashes its prefix and its last byte apart. */
static void add_transaction(struct buffer *out, u8 id[HASH_BYTES],
                            const struct block_template *block, const u8 *extranonce,
                            u32 extranonce_size)
{
    u32 size = (u32)block->transaction.size;
    u8 *bytes = memcpy(buffer_extend(out, size), block->transaction.data, size);
    memcpy(bytes + block->reserved_offset, extranonce, extranonce_size);
    if (bytes[0] == 1) {
        keccak256(bytes, size, id);
        return;
    }
    u8 parts[3][HASH_BYTES] = {0};
    keccak256(bytes, size - 1, parts[0]);
    keccak256(bytes + size - 1, 1, parts[1]);
    keccak256((const u8 *)parts, sizeof parts, id);
}

u32 cn_hashing_blob(u8 blob[CN_BLOB_MAX], const struct block_template *block, const u8 *extranonce,
                    u32 extranonce_size)
{
    struct buffer scratch = {0};
    memcpy(blob, block->header.data, CN_HEADER_BYTES);
    add_transaction(&scratch, blob + CN_HEADER_BYTES, block, extranonce, extranonce_size);
    block_template_climb(block, keccak256, blob + CN_HEADER_BYTES);
    scratch.size = 0;
    buffer_add_varint(&scratch, block->other_transactions + 1);
    memcpy(blob + CN_HEADER_BYTES + HASH_BYTES, scratch.data, scratch.size);
    buffer_free(&scratch);
    return cn_blob_size(block);
}

u32 cn_blob_size(const struct block_template *block)
{
    u64 count = block->other_transactions + 1;
    return CN_HEADER_BYTES + HASH_BYTES + 1u + (count >= 1 << 7) + (count >= 1 << 14);
}

void cn_solve(struct solved_block *solved, const struct block_template *block, const u8 *extranonce,
              u32 extranonce_size, u32 nonce)
{
    u8 sized[1 + CN_BLOB_MAX], *blob = sized + 1;
    sized[0] = (u8)cn_hashing_blob(blob, block, extranonce, extranonce_size);
    store_le(blob + CN_NONCE_OFFSET, nonce, CN_NONCE_BYTES);
    *solved = (struct solved_block){.header_size = CN_HEADER_BYTES,
                                    .transaction_offset = CN_HEADER_BYTES,
                                    .transaction_size = block->transaction.size};
    keccak256(sized, 1u + sized[0], solved->id);
    buffer_add(&solved->bytes, blob, CN_HEADER_BYTES);
    add_transaction(&solved->bytes, solved->transaction_id, block, extranonce, extranonce_size);
    buffer_add_varint(&solved->bytes, block->other_transactions);
    buffer_add(&solved->bytes, block->rest.data, block->rest.size);
}
