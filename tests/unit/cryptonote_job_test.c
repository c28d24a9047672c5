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

RUN_TESTS(cmocka_unit_test(targets_are_what_xmrig_derives))
