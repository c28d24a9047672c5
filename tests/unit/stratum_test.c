#include "proto/stratum.h"

#include "tests/unit/support.h"

/* `format` has a %s for a list of numbers that take five times the room in full. */
static void expect_kept(const char *format, const char *expected_start)
{
    struct buffer numbers = {0}, line = {0}, kept = {0};
    for (int i = 0; i < 1000; i++)
        buffer_printf(&numbers, i ? ",0.1" : "0.1");
    buffer_printf(&line, format, numbers.data);
    struct envelope envelope;
    envelope_open(&envelope, line.data, line.size);
    envelope_write_without_secrets(&kept, &envelope, true);
    if (kept.size > strlen(expected_start))
        kept.size = strlen(expected_start);
    assert_buffer_is(&kept, expected_start);
    envelope_close(&envelope);
    buffer_free(&numbers);
    buffer_free(&line);
}

TEST(a_captured_line_keeps_its_meaning_and_nothing_that_is_not_read)
{
    expect_kept("{\"method\":\"mining.configure\",\"params\":[[\"a\"],"
                "{\"key\":\"secret\",\"more\":[%s],\"version-rolling.mask\":\"ff\"}]}",
                "{\"method\":\"mining.configure\",\"params\":[[\"a\"],"
                "{\"version-rolling.mask\":\"ff\"}]}");
    expect_kept("{\"method\":\"login\",\"params\":{\"algo\":[\"cn/0\",{\"pass\":\"secret\"},%s]}}",
                "{\"method\":\"login\",\"params\":{\"algo\":[\"cn/0\",0,0,");
}

RUN_TESTS(cmocka_unit_test(a_captured_line_keeps_its_meaning_and_nothing_that_is_not_read))
