#include "proto/cryptonote_job.h"

#include "tests/unit/support.h"

static void expect_target(u64 asked, bool short_form, const char *wire, u64 credited)
{
    struct cn_target target = cn_target_make(asked, short_form);
    struct buffer text = {0};
    buffer_add_hex(&text, target.wire, target.wire_size);
    assert_buffer_is(&text, wire);
    assert_int_equal(target.difficulty, credited);
    assert_int_equal(target.value, UINT64_MAX / credited);
}

TEST(targets_are_what_xmrig_derives)
{
    expect_target(1, false, "ffffffffffffffff", 1);
    expect_target(1000, false, "efa7c64b37894100", 1000);
    expect_target((u64)1 << 40, false, "ffffff0000000000", (u64)1 << 40);
    expect_target(INT64_MAX, false, "0200000000000000", INT64_MAX);
    expect_target(1000, true, "37894100", 1000);
    expect_target(1000000, true, "c6100000", 1000225);
    expect_target(100000000, true, "2a000000", 102261126);
    expect_target(3000000000, true, "01000000", UINT32_MAX);
}

TEST(the_hashing_blob_is_the_one_that_monerod_accepted)
{
    json_t *vectors = load_vectors("cryptonote-templates"), *vector = json_array_get(vectors, 0);
    u8 bytes[512], extranonce[8], expected[CN_BLOB_BYTES], blob[CN_BLOB_BYTES];
    size_t size = vector_bytes(vector, "template_blob", bytes, sizeof bytes);
    struct block_template block = {
        .reserved_offset =
            (u32)json_integer_value(json_object_get(vector, "reserved_offset")) - CN_HEADER_BYTES};
    buffer_add(&block.header, bytes, CN_HEADER_BYTES);
    buffer_add(&block.transaction, bytes + CN_HEADER_BYTES, size - CN_HEADER_BYTES - 1);
    cn_hashing_blob(blob, &block, extranonce,
                    vector_bytes(vector, "extra_nonce", extranonce, sizeof extranonce));
    vector_bytes(vector, "hashing_blob", expected, sizeof expected);
    assert_memory_equal(blob, expected, sizeof blob);
    block_template_free(&block);
    json_decref(vectors);
}

RUN_TESTS(cmocka_unit_test(targets_are_what_xmrig_derives),
          cmocka_unit_test(the_hashing_blob_is_the_one_that_monerod_accepted))
