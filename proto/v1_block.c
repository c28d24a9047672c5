#include "proto/v1_block.h"

#include "hashcore/queue.h"
#include "proto/json_text.h"
#include "proto/v1_stratum.h"
#include "proto/wide_target.h"

enum { OP_1 = 0x51, OP_RETURN = 0x6a, SHA256_BLOCK = 64 };

struct output {
    u64 value;
    struct span script;
};

static void add_number(struct buffer *out, u64 value, u32 size)
{
    store_le(buffer_extend(out, size), value, size);
}

/* `count` is below 2^32. */
static void add_count(struct buffer *out, u64 count)
{
    if (count >= 0xfd)
        add_number(out, count <= UINT16_MAX ? 0xfd : 0xfe, 1);
    add_number(out, count, count < 0xfd ? 1 : count <= UINT16_MAX ? 2 : 4);
}

/* As a script's shortest signed number, which is what BIP 34 demands. */
static void add_height(struct buffer *script, u64 height)
{
    if (height <= 16) {
        add_number(script, height ? OP_1 + height - 1 : 0, 1);
        return;
    }
    u32 size = 1;
    while (height >> (8 * size - 1))
        size++;
    add_number(script, size, 1);
    add_number(script, height, size);
}

static void make_coinbase(struct block_template *block, const struct output *outputs, size_t count)
{
    struct buffer *out = &block->transaction;
    add_number(out, 1, 4); /* version */
    add_count(out, 1);     /* inputs */
    buffer_add_zeros(out, HASH_BYTES);
    add_number(out, UINT32_MAX, 4);
    add_count(out, SHA256_BLOCK + V1_RESERVED_BYTES - out->size - 1); /* the script: three pushes */
    add_height(out, block->height);
    /* Padded so that the extranonce starts a SHA-256 block, and all before it is hashed once. */
    static const char tag[SHA256_BLOCK] = "/assay/";
    size_t padded = SHA256_BLOCK - out->size - 2;
    add_number(out, padded, 1);
    buffer_add(out, tag, padded);
    add_number(out, V1_RESERVED_BYTES, 1);
    block->reserved_offset = (u32)out->size;
    buffer_add_zeros(out, V1_RESERVED_BYTES);
    add_number(out, UINT32_MAX, 4); /* sequence */
    add_count(out, count);
    for (const struct output *output = outputs; output < outputs + count; output++) {
        add_number(out, output->value, 8);
        add_count(out, output->script.size);
        buffer_add(out, output->script.data, output->script.size);
    }
    buffer_add_zeros(out, 4); /* lock time */
}

static bool make_header(struct block_template *block, u32 version, const u8 previous[HASH_BYTES],
                        u32 time, u32 bits)
{
    add_number(&block->header, version, 4);
    buffer_add(&block->header, previous, HASH_BYTES);
    buffer_add_zeros(&block->header, HASH_BYTES);
    add_number(&block->header, time, 4);
    add_number(&block->header, bits, 4);
    buffer_add_zeros(&block->header, 4);
    return v1_target_of_bits(block->target, bits);
}

void v1_template_generate(struct block_template *block, u64 height, u32 time, u32 bits,
                          const u8 *noise)
{
    static const u8 payment[25] = {OP_RETURN, 23}, commitment[38] = {OP_RETURN, 36};
    *block = (struct block_template){.height = height};
    make_header(block, 0x20000000, noise, time, bits);
    buffer_add(&block->branches, noise + HASH_BYTES, V1_GENERATED_BRANCHES * HASH_BYTES);
    const struct output outputs[] = {{0, {payment, sizeof payment}},
                                     {0, {commitment, sizeof commitment}}};
    make_coinbase(block, outputs, COUNT_OF(outputs));
}

void v1_reverse(u8 hash[HASH_BYTES])
{
    for (u8 *low = hash, *high = hash + HASH_BYTES - 1; low < high; low++, high--) {
        u8 byte = *low;
        *low = *high;
        *high = byte;
    }
}

static bool read_whole(const json_t *object, const char *key, u64 most, u64 *value,
                       struct failure *failure)
{
    u128 read = 0;
    bool fits = json_whole(json_object_get(object, key), &read) && read <= most;
    *value = (u64)read;
    return fits || FAIL(failure, "%s must be a whole number, and not too large", key);
}

static bool read_word(const json_t *object, const char *key, u32 *word, struct failure *failure)
{
    return v1_read_word(json_object_get(object, key), word) ||
           FAIL(failure, "%s must be 8 hex digits", key);
}

static bool read_hash(const json_t *object, const char *key, u8 hash[HASH_BYTES],
                      struct failure *failure)
{
    return json_hex(json_object_get(object, key), hash, HASH_BYTES) ||
           FAIL(failure, "%s must be 64 hex digits", key);
}

/* A block that left these out would be refused, and its miners' work lost. */
static bool demands_nothing_unknown(const json_t *result, struct failure *failure)
{
    static const char *const demands[] = {
        "masternode", "superblock", "coinbase_payload",          "coinbasetxn", "payee", "founder",
        "smartnode",  "minerfund",  "CommunityAutonomousAddress"};
    for (size_t i = 0; i < COUNT_OF(demands); i++) {
        const json_t *value = json_object_get(result, demands[i]);
        if (json_string_length(value) || json_array_size(value) || json_object_size(value))
            return FAIL(failure, "this chain's coinbase needs %s; use a source of type redis",
                        demands[i]);
    }
    size_t i;
    const json_t *rule;
    json_array_foreach (json_object_get(result, "rules"), i, rule) {
        const char *name = json_string_value(rule);
        if (name && *name == '!' && strcmp(name, "!segwit") != 0 && strcmp(name, "!mweb") != 0)
            return FAIL(failure, "this chain has the rule %.40s; use a source of type redis",
                        name + 1);
    }
    return true;
}

static bool read_transactions(struct block_template *block, const json_t *result,
                              struct failure *failure)
{
    const json_t *list = json_object_get(result, "transactions"), *each;
    struct buffer leaves = {0};
    buffer_add_zeros(&leaves, HASH_BYTES);
    bool read = json_is_array(list);
    size_t i;
    json_array_foreach (list, i, each) {
        const json_t *id = json_object_get(each, "txid"); /* before segwit there was only `hash` */
        u8 *leaf = buffer_extend(&leaves, HASH_BYTES);
        read = read && json_hex(id ? id : json_object_get(each, "hash"), leaf, HASH_BYTES) &&
               json_add_hex(&block->rest, json_object_get(each, "data"));
        v1_reverse(leaf);
    }
    block->other_transactions = json_array_size(list);
    if (read)
        block_template_set_branches(block, sha256d, (u8 *)leaves.data,
                                    block->other_transactions + 1);
    buffer_free(&leaves);

    const json_t *extension = json_object_get(result, "mweb");
    if (extension)
        add_number(&block->rest, 1, 1);
    return (read && (!extension || json_add_hex(&block->rest, extension))) ||
           FAIL(failure, "the transactions are not a list with txid and data in hex");
}

bool v1_template_build(struct block_template *block, const json_t *result, struct span payee,
                       struct failure *failure)
{
    *block = (struct block_template){0};
    u8 previous[HASH_BYTES];
    u64 version, time;
    u32 bits;
    if (!demands_nothing_unknown(result, failure) ||
        !read_whole(result, "height", HEIGHT_MAX - 1, &block->height, failure) ||
        !read_whole(result, "coinbasevalue", INT64_MAX, &block->reward, failure) ||
        !read_whole(result, "version", UINT32_MAX, &version, failure) ||
        !read_whole(result, "curtime", UINT32_MAX, &time, failure) ||
        !read_word(result, "bits", &bits, failure) ||
        !read_hash(result, "previousblockhash", previous, failure) ||
        !read_transactions(block, result, failure))
        return false;
    v1_reverse(previous);
    if (!make_header(block, (u32)version, previous, (u32)time, bits))
        return FAIL(failure, "bits is not a target");

    const json_t *text = json_object_get(result, "default_witness_commitment");
    struct buffer commitment = {0};
    bool read = !text || json_add_hex(&commitment, text);
    make_coinbase(block,
                  (struct output[]){{block->reward, payee}, {0, span_of_buffer(&commitment)}},
                  text ? 2 : 1);
    buffer_free(&commitment);
    return read || FAIL(failure, "default_witness_commitment must be hex");
}

bool v1_template_read(struct block_template *block, const json_t *object, struct failure *failure)
{
    *block = (struct block_template){0};
    u8 sent[HASH_BYTES], previous[HASH_BYTES];
    u32 version, time, bits;
    if (!read_whole(object, "height", HEIGHT_MAX - 1, &block->height, failure) ||
        !read_word(object, "version", &version, failure) ||
        !read_word(object, "ntime", &time, failure) ||
        !read_word(object, "nbits", &bits, failure) ||
        !read_hash(object, "prevhash", sent, failure))
        return false;
    v1_swap_previous(previous, sent);
    if (!make_header(block, version, previous, time, bits))
        return FAIL(failure, "nbits is not a target");
    const json_t *branches = json_object_get(object, "branches");
    if (!json_add_hex(&block->branches, branches) || block->branches.size % HASH_BYTES)
        return FAIL(failure, "branches must be 64 hex digits for each, with nothing between them");
    bool read = json_add_hex(&block->transaction, json_object_get(object, "coinb1"));
    block->reserved_offset = (u32)block->transaction.size;
    buffer_add_zeros(&block->transaction, V1_RESERVED_BYTES);
    return (read && json_add_hex(&block->transaction, json_object_get(object, "coinb2"))) ||
           FAIL(failure, "coinb1 and coinb2 must be hex");
}

void v1_solve(struct solved_block *solved, const struct block_template *block,
              const u8 reserved[V1_RESERVED_BYTES], u32 version, u32 time, u32 nonce)
{
    *solved = (struct solved_block){.header_size = HEADER_BYTES,
                                    .transaction_size = block->transaction.size};
    struct buffer *out = &solved->bytes;
    v1_header(buffer_extend(out, HEADER_BYTES), block, reserved, version, time, nonce);
    sha256d((const u8 *)out->data, HEADER_BYTES, solved->id);
    add_count(out, block->other_transactions + 1);
    solved->transaction_offset = out->size;
    v1_add_coinbase(out, solved->transaction_id, block, reserved);
    buffer_add(out, block->rest.data, block->rest.size);
    v1_reverse(solved->id);
    v1_reverse(solved->transaction_id);
}
