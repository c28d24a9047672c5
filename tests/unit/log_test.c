#include "server/base/log.h"
#include "tests/unit/support.h"

#include <unistd.h>

static FILE *capture;
static int real_stderr;

static void start_capture(void)
{
    capture = tmpfile();
    assert_non_null(capture);
    real_stderr = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
}

/* Returns the lines, each with its newline. */
static json_t *end_capture(void)
{
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    rewind(capture);
    json_t *lines = json_array();
    for (char line[4096]; fgets(line, sizeof line, capture);)
        json_array_append_new(lines, json_string(line));
    fclose(capture);
    return lines;
}

static const char *after_stamp(const json_t *lines, size_t index)
{
    return json_string_value(json_array_get(lines, index)) + sizeof "2026-01-31T03:00:00Z";
}

TEST(a_miners_text_stays_on_its_line_and_is_no_control_code)
{
    static const char name[] = "a\r\n\x1b[2J \"\xc3\xa9\" \xc2\x9b \xe2\x80\xae \xff";
    static const char shown[] = "a   [2J \"\xc3\xa9\" \\xc2\\x9b \\xe2\\x80\\xae \\xff";
    start_capture();
    log_line(LOG_WARNING, "%s", name);
    log_as(LOG_JSON);
    log_line(LOG_ERROR, "%s", name);
    log_as(LOG_TEXT);
    json_t *lines = end_capture();
    assert_int_equal(json_array_size(lines), 2);
    struct buffer expected = {0};
    buffer_printf(&expected, "warning %s\n", shown);
    assert_buffer_is(&expected, after_stamp(lines, 0));
    json_t *object = json_loads(json_string_value(json_array_get(lines, 1)), 0, NULL);
    assert_string_equal(json_text_member(object, "level"), "error");
    assert_string_equal(json_text_member(object, "message"), shown);
    json_decref(object);
    json_decref(lines);
}

TEST(a_flood_is_counted_and_hides_no_other_line)
{
    start_capture();
    for (int i = 0; i < 1000; i++)
        log_line(LOG_WARNING, "flood %d", i);
    log_line(LOG_ERROR, "something else");
    log_report_omissions();
    log_report_omissions();
    json_t *lines = end_capture();
    assert_int_equal(json_array_size(lines), LOG_LINES_PER_WINDOW + 2);
    assert_string_equal(after_stamp(lines, LOG_LINES_PER_WINDOW), "error something else\n");
    assert_string_equal(after_stamp(lines, LOG_LINES_PER_WINDOW + 1),
                        "warning 900 lines were left out, the last being: flood 999\n");
    json_decref(lines);
}

RUN_TESTS(cmocka_unit_test(a_miners_text_stays_on_its_line_and_is_no_control_code),
          cmocka_unit_test(a_flood_is_counted_and_hides_no_other_line))
