#include "proto/login.h"

#include "tests/unit/support.h"

static void expect(const char *name, const char *password, const char *rig, const char *expected)
{
    struct login login;
    assert_null(login_parse(&login, name, password, rig));
    struct buffer seen = {0};
    buffer_printf(&seen, "%s|%s|", login.miner, login.worker);
    if (login.fixes_difficulty)
        work_format(&seen, login.difficulty);
    assert_buffer_is(&seen, expected);
}

TEST(every_form_of_login_is_read)
{
    expect("m", "x", "", "m|default|");
    expect("m.", "x", "", "m|default|");
    expect("m.w", "x", "", "m|w|");
    expect("m.w.2", "x", "", "m|w.2|");
    expect("m+5000", "x", "", "m|default|5000");
    expect("m.w+5000", "d=7", "", "m|w|5000");
    expect("m+5000.w", "x", "", "m|w|5000");
    expect("m.w+0.0000000001", "x", "", "m|w|0.0000000001");
    expect("m", "d=1e-05", "", "m|default|0.00001");
    expect("m+2.5E3.w", "x", "", "m|w|2500");
    expect("m+1e999999999999999999999", "", "", "m|default|18446744073709551615");
    expect("m.w", "x", "rig", "m|rig|");
    expect("m", "d=7", "", "m|default|7");
    expect("m", "x,d=7.50;y", "", "m|default|7.5");
    expect("m", "id=7,d=7x,d=", "", "m|default|");
    expect("m+99999999999999999999999999999999999999999", "", "", "m|default|18446744073709551615");
}

TEST(bad_logins_are_refused)
{
    struct login login;
    const char *names[] = {"", ".w", "+5", "m+", "m+x", "m+5x", "m+-5", "m+5+5", "m.w+5.w"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_non_null(login_parse(&login, names[i], "", ""));
    char name[MINER_NAME_MAX + 2] = {0};
    memset(name, 'n', sizeof name - 1);
    assert_non_null(login_parse(&login, name, "", ""));
    assert_null(login_parse(&login, name + 1, "", ""));
    const char *longest_rig = name + sizeof name - 1 - WORKER_NAME_MAX;
    assert_non_null(login_parse(&login, "m", "", longest_rig - 1));
    assert_null(login_parse(&login, "m", "", longest_rig));
}

TEST(work_sums_exactly_from_tiny_to_beyond_64_bits)
{
    struct work sum = {0}, huge = {.whole = UINT64_MAX}, tiny;
    assert_string_equal(work_parse(&tiny, "0.3333333334"), "");
    for (int i = 0; i < 3; i++) {
        work_add(&sum, huge);
        work_add(&sum, tiny);
    }
    struct buffer text = {0};
    work_format(&text, sum);
    assert_buffer_is(&text, "55340232221128654846.0000000002");
    work_format(&text, (struct work){.whole = ~(u128)0});
    assert_buffer_is(&text, "340282366920938463463374607431768211455");
}

TEST(a_double_becomes_the_decimal_that_was_meant)
{
    const struct {
        double number;
        const char *text;
    } cases[] = {{0.1, "0.1"},
                 {1e-10, "0.0000000001"},
                 {65536, "65536"},
                 {1.0 / 3, "0.3333333333333333"},
                 {1e-19, "0"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        work_format(&text, work_of_double(cases[i].number));
        assert_buffer_is(&text, cases[i].text);
    }
}

RUN_TESTS(cmocka_unit_test(a_double_becomes_the_decimal_that_was_meant),
          cmocka_unit_test(every_form_of_login_is_read), cmocka_unit_test(bad_logins_are_refused),
          cmocka_unit_test(work_sums_exactly_from_tiny_to_beyond_64_bits))
