#include "proto/lines.h"

#include "tests/unit/support.h"

/* Feeds `stream` in pieces, taking at most `most` lines after each, as a paused connection would.
 */
static void expect_lines(const char *stream, size_t piece, size_t most, const char *expected)
{
    struct lines lines = {0};
    struct buffer seen = {0};
    for (size_t left = strlen(stream), turns = left + 9; turns--;) {
        size_t size = left < piece ? left : piece;
        char *borrowed = must_have(strndup(stream, size));
        lines_add(&lines, borrowed, size);
        stream += size;
        left -= size;
        struct line line;

        for (size_t taken = 0; taken < most && lines_next(&lines, 5, &line); taken++)
            buffer_printf(&seen, "%d:%.*s ", (int)line.offset, line.size <= 5 ? (int)line.size : 4,
                          line.size <= 5 ? line.text : "LONG");
        lines_keep(&lines);
        free(borrowed);
    }
    assert_buffer_is(&seen, expected);
    lines_free(&lines);
}

TEST(lines_are_the_same_however_the_stream_is_cut)
{
    for (size_t piece = 1; piece < 40; piece++)
        for (size_t most = 1; most < 4; most++)
            expect_lines("a\n\n \r\n12345\n123456\nb\n0123456789abcdef\nc\nrest", piece, most,
                         "0:a 6:12345 12:LONG 19:b 21:LONG 38:c ");
}

TEST(blank_and_overlong_lines_count_toward_a_lines_number)
{
    static const char stream[] = "\xef\xbb\xbf\r\n\n0123456789\na\n";
    struct lines lines = {0};
    struct buffer numbers = {0};
    for (const char *at = stream; *at; at++) {
        lines_add(&lines, at, 1);
        for (struct line line; lines_next(&lines, 5, &line);)
            buffer_add_decimal(&numbers, line.number);
        lines_keep(&lines);
    }
    assert_buffer_is(&numbers, "34");
}

TEST(an_overlong_line_is_refused_before_it_ends)
{
    expect_lines("123456", 1, 1, "0:LONG ");
}

RUN_TESTS(cmocka_unit_test(lines_are_the_same_however_the_stream_is_cut),
          cmocka_unit_test(blank_and_overlong_lines_count_toward_a_lines_number),
          cmocka_unit_test(an_overlong_line_is_refused_before_it_ends))
