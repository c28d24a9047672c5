/* The input is a block template in JSON: monerod's, bitcoind's or a job maker's. One that is taken
 * must give a block with the right merkle root, and survive the journal. */
#include "hashcore/primitives/keccak.h"
#include "proto/cryptonote_block.h"
#include "proto/v1_block.h"
#include "server/jobs/block.h"
#include "server/jobs/extranonce.h"
#include "tests/fuzz/support.h"

static const u8 extranonce[V1_RESERVED_BYTES] = "twenty-four bytes of it.";
enum { VERSION = 0x20000004, TIME = 1700000000, NONCE = 0x01020304 };

static bool starts_with(const void *bytes, struct span start)
{
    return spans_equal((struct span){bytes, start.size}, start);
}

/* The whole tree, level by level. CryptoNote's first level pairs only the last leaves. */
static bool has_root(const u8 *root, struct buffer *leaves, bool is_v1)
{
    u8(*node)[HASH_BYTES] = (void *)leaves->data;
    for (size_t count = leaves->size / HASH_BYTES, next; count > 1; count = next) {
        for (next = 1; 2 * next < count;)
            next *= 2;
        size_t lone = is_v1 ? 0 : 2 * next - count;
        next = lone + (count - lone + 1) / 2;
        for (size_t to = lone, from = lone; to < next; to++, from += 2) {
            u8 pair[2][HASH_BYTES];
            memcpy(pair[0], node[from], HASH_BYTES);
            memcpy(pair[1], node[from + 1 < count ? from + 1 : from], HASH_BYTES);
            (is_v1 ? sha256d : keccak256)((const u8 *)pair, sizeof pair, node[to]);
        }
    }
    bool has = memcmp(root, node[0], HASH_BYTES) == 0;
    buffer_free(leaves);
    return has;
}

static void check_cryptonote(const struct block_template *form, const json_t *object)
{
    struct solved_block solved;
    cn_solve(&solved, form, extranonce, EXTRANONCE_BYTES, NONCE);
    struct buffer given = {0}, leaves = {0};
    REQUIRE(json_add_hex(&given, json_object_get(object, "blocktemplate_blob")));
    store_le((u8 *)given.data + CN_NONCE_OFFSET, NONCE, CN_NONCE_BYTES);
    memcpy(given.data + CN_HEADER_BYTES + form->reserved_offset, extranonce, EXTRANONCE_BYTES);
    REQUIRE(spans_equal(span_of_buffer(&solved.bytes), span_of_buffer(&given)));
    REQUIRE(cn_template_version(form) <= INT8_MAX);

    u8 blob[CN_BLOB_MAX];
    struct fields count = {
        {blob, cn_hashing_blob(blob, form, extranonce, EXTRANONCE_BYTES)},
        false,
    };
    const u8 *root = (const u8 *)take_bytes(&count, CN_HEADER_BYTES + HASH_BYTES).data;
    REQUIRE(root && take_number(&count) == form->other_transactions + 1 && !count.rest.size);
    buffer_add(&leaves, solved.transaction_id, HASH_BYTES);
    buffer_add(&leaves, form->rest.data, form->rest.size);
    REQUIRE(has_root(root + CN_HEADER_BYTES, &leaves, false));
    buffer_free(&given);
    buffer_free(&solved.bytes);
}

static void check_bitcoind(const struct block_template *form, const json_t *object)
{
    struct solved_block solved;
    v1_solve(&solved, form, extranonce, VERSION, TIME, NONCE);
    struct buffer leaves = {0};
    buffer_add(&leaves, solved.transaction_id, HASH_BYTES);
    size_t i;
    const json_t *each;
    json_array_foreach (json_object_get(object, "transactions"), i, each)
        REQUIRE(json_add_hex(&leaves, json_object_get(each, "txid")) ||
                json_add_hex(&leaves, json_object_get(each, "hash")));
    for (size_t at = 0; at < leaves.size; at += HASH_BYTES)
        v1_reverse((u8 *)leaves.data + at);
    REQUIRE(has_root((const u8 *)solved.bytes.data + V1_ROOT, &leaves, true));
    REQUIRE(starts_with(solved.bytes.data + solved.transaction_offset + solved.transaction_size,
                        span_of_buffer(&form->rest)));
    buffer_free(&solved.bytes);
}

/* A miner puts the coinbase together from mining.notify. */
static void check_notify(const struct block *block)
{
    struct buffer line = {0}, sent = {0}, own = {0};
    v1_write_notify(&line, &block->notify, 1, extranonce, true);
    json_t *notify = take_json_line(&line), *params = json_object_get(notify, "params");
    REQUIRE(json_array_size(params) == 9 && json_add_hex(&sent, json_array_get(params, 2)));
    buffer_add(&sent, extranonce + V1_SALT_BYTES, V1_RESERVED_BYTES - V1_SALT_BYTES);
    REQUIRE(json_add_hex(&sent, json_array_get(params, 3)));
    size_t i;
    const json_t *branch;
    json_array_foreach (json_array_get(params, 4), i, branch)
        REQUIRE(json_add_hex(&sent, branch));
    v1_add_coinbase(&own, (u8[HASH_BYTES]){0}, &block->form, extranonce);
    buffer_add(&own, block->form.branches.data, block->form.branches.size);
    REQUIRE(spans_equal(span_of_buffer(&sent), span_of_buffer(&own)));
    json_decref(notify);
    buffer_free(&sent);
    buffer_free(&own);
}

static void check_block(struct block_template *form, const char *algo)
{
    struct block *block = block_new(algo_find(algo), 1, form, &(struct failure){""});
    if (!block)
        return;
    REQUIRE(block->form.height < HEIGHT_MAX && block_difficulty(block) > 0);
    if (block->work)
        check_notify(block);
    struct buffer stored = {0}, again = {0};
    block_encode(&stored, block);
    struct block *decoded = block_decode(algos, span_of_buffer(&stored));
    REQUIRE(decoded && decoded->algo == block->algo && block_has_parent_of(decoded, block));
    block_encode(&again, decoded);
    REQUIRE(spans_equal(span_of_buffer(&stored), span_of_buffer(&again)));
    buffer_free(&stored);
    buffer_free(&again);
    block_release(decoded);
    block_release(block);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    json_error_t error;
    size_t flags = choice_from(data, size) % 2 ? JSON_DECODE_INT_AS_REAL : 0; /* as for monerod */
    json_t *object = json_parse((const char *)data, size, flags, &error);
    struct block_template form;
    struct failure failure;
    if (cn_template_read(&form, object, EXTRANONCE_BYTES, &failure)) {
        check_cryptonote(&form, object);
        check_block(&form, "rx/0");
    }
    block_template_free(&form);
    if (v1_template_build(&form, object, span_of("script"), &failure)) {
        check_bitcoind(&form, object);
        check_block(&form, "sha256d");
    }
    block_template_free(&form);
    if (v1_template_read(&form, object, &failure))
        check_block(&form, "scrypt");
    block_template_free(&form);
    json_decref(object);
    return 0;
}
