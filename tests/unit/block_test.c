#include "proto/cryptonote_address.h"
#include "proto/cryptonote_block.h"
#include "proto/v1_block.h"
#include "proto/wide_target.h"

#include "tests/unit/support.h"

static const char testnet_address[] = "9xYXsQQFVAd9QVfjxSrHyi6dztd5Hb3FPXsxjDnJgf9SF15ZXJs9144XA7cP"
                                      "ipRvaN8hJc1RMk28j4VGfrUnijtxVhqjGGL";
static const char mainnet_address[] = "46zzP9jzCoX9QVfjxSrHyi6dztd5Hb3FPXsxjDnJgf9SF15ZXJs9144XA7cP"
                                      "ipRvaN8hJc1RMk28j4VGfrUnijtxVfdwptN";

static void expect_hex(const void *bytes, size_t size, const char *hex)
{
    struct buffer text = {0};
    buffer_add_hex(&text, bytes, size);
    assert_buffer_is(&text, hex);
}

static json_t *as_from_daemon(const json_t *vector)
{
    return json_pack("{sO sO sO sO}", "blocktemplate_blob",
                     json_object_get(vector, "template_blob"), "blockhashing_blob",
                     json_object_get(vector, "template_hashing_blob"), "reserved_offset",
                     json_object_get(vector, "reserved_offset"), "difficulty",
                     json_object_get(vector, "difficulty"));
}

TEST(blocks_are_the_ones_that_monerod_accepted)
{
    json_t *vectors = load_vectors("cryptonote-templates"), *vector;
    size_t i;
    json_array_foreach (vectors, i, vector) {
        u8 extranonce[128], nonce[4], blob[CN_BLOB_MAX];
        u32 size = vector_bytes(vector, "extra_nonce", extranonce, sizeof extranonce);
        vector_bytes(vector, "nonce", nonce, sizeof nonce);
        json_t *result = as_from_daemon(vector);
        struct block_template block;
        struct failure failure;
        assert_true(cn_template_read(&block, result, size, &failure));
        assert_int_equal(block.height, json_integer_value(json_object_get(vector, "height")));
        expect_hex(blob, cn_hashing_blob(blob, &block, extranonce, size),
                   json_text_member(vector, "hashing_blob"));

        struct solved_block solved;
        cn_solve(&solved, &block, extranonce, size, load32_le(nonce));
        expect_hex(solved.bytes.data, solved.bytes.size, json_text_member(vector, "block_blob"));
        expect_hex(solved.id, HASH_BYTES, json_text_member(vector, "block_id"));
        expect_hex(solved.transaction_id, HASH_BYTES, json_text_member(vector, "miner_tx_hash"));
        vector_bytes(vector, "pow_hash", blob, HASH_BYTES);
        assert_true(meets_wide_target(blob, block.target));
        buffer_free(&solved.bytes);
        block_template_free(&block);
        json_decref(result);
    }
    assert_int_equal(i, 4);
    json_decref(vectors);
}

static bool reads(const json_t *result, struct failure *failure)
{
    struct block_template block;
    bool read = cn_template_read(&block, result, 8, failure);
    block_template_free(&block);
    return read;
}

TEST(a_template_that_is_cut_changed_or_lengthened_is_refused)
{
    json_t *vectors = load_vectors("cryptonote-templates");
    json_t *result = as_from_daemon(json_array_get(vectors, 3));
    const char *whole = json_text_member(json_array_get(vectors, 3), "template_blob");
    struct failure failure;
    for (size_t at = 0; at < strlen(whole); at += 2) {
        json_object_set_new(result, "blocktemplate_blob", json_stringn(whole, at));
        assert_false(reads(result, &failure));
        json_object_set_new(
            result, "blocktemplate_blob",
            json_sprintf("%.*s%c%s", (int)at, whole, whole[at] == 'f' ? '0' : 'f', whole + at + 1));
        assert_int_equal(reads(result, &failure), at / 2 - CN_NONCE_OFFSET < CN_NONCE_BYTES);
    }
    json_object_set_new(result, "blocktemplate_blob", json_sprintf("%s00", whole));
    assert_false(reads(result, &failure));
    json_decref(result);
    json_decref(vectors);
}

TEST(a_reward_that_would_wrap_around_is_refused)
{
    for (u64 second = 0; second < 2; second++) {
        struct buffer blob = {0}, hex = {0};
        buffer_add_text(&blob, "\1\1\x80\x80\x80\x80\6");
        buffer_add_zeros(&blob, HASH_BYTES + CN_NONCE_BYTES);
        buffer_add_text(&blob, "\1\x3d\1\xff\1\2");
        for (int output = 0; output < 2; output++) {
            buffer_add_varint(&blob, output ? second : UINT64_MAX);
            buffer_add_text(&blob, "\2thirty-two bytes of a public key");
        }
        buffer_add_varint(&blob, 8);
        buffer_add_zeros(&blob, 8 + 1);
        buffer_add_hex(&hex, (const u8 *)blob.data, blob.size);
        json_t *result = json_pack("{ss si si}", "blocktemplate_blob", hex.data, "reserved_offset",
                                   (int)blob.size - 9, "difficulty", 1);
        assert_int_equal(reads(result, &(struct failure){""}), !second);
        json_decref(result);
        buffer_free(&blob);
        buffer_free(&hex);
    }
}

/* The expected values are Python's, most significant byte first. */
static void expect_target(const u8 target[HASH_BYTES], const char *hex)
{
    u8 printed[HASH_BYTES];
    memcpy(printed, target, HASH_BYTES);
    v1_reverse(printed);
    expect_hex(printed, HASH_BYTES, hex);
}

TEST(a_network_target_takes_all_128_bits_of_a_difficulty)
{
    static const char *const cases[][2] = {
        {"1", "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"},
        {"0x14", "0ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"},
        {"18446744073709551616",
         "0000000000000000ffffffffffffffffffffffffffffffffffffffffffffffff"},
        {"0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF",
         "0000000000000000000000000000000100000000000000000000000000000001"},
    };
    u128 difficulty;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *text = json_string(cases[i][0]);
        u8 target[HASH_BYTES];
        assert_true(json_whole(text, &difficulty));
        cn_network_target(target, difficulty);
        expect_target(target, cases[i][1]);
        json_decref(text);
    }
    json_t *bad =
        json_pack("[ssssif]", "", "0x", "1e3", "0x100000000000000000000000000000000", -1, 0.5);
    for (size_t i = 0; i < json_array_size(bad); i++)
        assert_false(json_whole(json_array_get(bad, i), &difficulty));
    json_decref(bad);
}

TEST(compact_targets_go_both_ways)
{
    u8 target[HASH_BYTES];
    assert_true(v1_target_of_bits(target, 0x1d00ffff));
    expect_target(target, "00000000ffff0000000000000000000000000000000000000000000000000000");
    static const u32 good[] = {0x1d00ffff, 0x207fffff, 0x2100ffff,
                               0x17030000, 0x01120000, 0x02008000};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(v1_target_of_bits(target, good[i]));
        assert_int_equal(v1_bits_of_target(target), good[i]);
    }
    static const u32 bad[] = {0, 0x01003456, 0x04923456, 0x21010000, 0xff123456};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(v1_target_of_bits(target, bad[i]));
}

TEST(a_coinbase_starts_with_its_height_in_the_shortest_form)
{
    static const struct {
        u64 height;
        const char *script;
    } cases[] = {
        {1, "51"},       {16, "60"},          {17, "0111"},         {127, "017f"},
        {128, "028000"}, {32768, "03008000"}, {840000, "0340d10c"}, {8388608, "0400008000"}};
    static const u8 noise[(1 + V1_GENERATED_BRANCHES) * HASH_BYTES];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct block_template block;
        v1_template_generate(&block, cases[i].height, 0, 0x1d00ffff, noise);
        expect_hex(block.transaction.data + 42, strlen(cases[i].script) / 2, cases[i].script);
        assert_int_equal(42 + block.transaction.data[41],
                         block.reserved_offset + V1_RESERVED_BYTES);
        block_template_free(&block);
    }
}

TEST(an_address_needs_its_checksum_and_network)
{
    struct cn_network network;
    assert_null(cn_network_of(&network, testnet_address));
    assert_true(network.is_monero);
    assert_null(cn_address_check(&network, testnet_address));
    assert_string_equal(cn_address_check(&network, mainnet_address),
                        "the address is for another coin or network");
    char text[sizeof testnet_address + 1];
    for (size_t at = 0; at < sizeof testnet_address; at++) {
        snprintf(text, sizeof text, "%.*s", (int)at, testnet_address);
        assert_int_equal(!cn_address_check(&network, text), !testnet_address[at]);
        snprintf(text, sizeof text, "%s%c", testnet_address, 0);
        text[at] = text[at] == 'z' ? '1' : 'z';
        assert_non_null(cn_address_check(&network, text));
    }
}

RUN_TESTS(cmocka_unit_test(blocks_are_the_ones_that_monerod_accepted),
          cmocka_unit_test(a_template_that_is_cut_changed_or_lengthened_is_refused),
          cmocka_unit_test(a_reward_that_would_wrap_around_is_refused),
          cmocka_unit_test(a_network_target_takes_all_128_bits_of_a_difficulty),
          cmocka_unit_test(compact_targets_go_both_ways),
          cmocka_unit_test(a_coinbase_starts_with_its_height_in_the_shortest_form),
          cmocka_unit_test(an_address_needs_its_checksum_and_network))
