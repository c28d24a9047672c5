/* Captures whose checksums are right and whose events are not. */
#include "server/capture/survey.h"
#include "server/ledger/segment.h"

#include "tests/unit/support.h"

#include <sys/mman.h>
#include <unistd.h>

#define BYTES(literal) \
    { \
        literal, sizeof(literal) - 1 \
    }

static const struct event start[] = {
    {EVENT_PORT, .bytes = {BYTES("main"), BYTES("cn/0")}},
    {EVENT_OPEN, .bytes = {BYTES("twelve bytes")}},
    {EVENT_LINE, .bytes = {BYTES("junk")}},
    {.type = EVENT_CLOSE},
};

static bool is_played(struct event last)
{
    struct buffer events = {0}, bytes = {0};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        event_write(&events, &start[i]);
    event_write(&events, &last);
    segment_header(buffer_extend(&bytes, SEGMENT_HEADER_BYTES), CAPTURE_MAGIC,
                   (struct journal_identity){0});
    frame_append(&bytes, 0,
                 &(struct frame){.sequence = bytes.size, .payload = span_of_buffer(&events)});
    int file = memfd_create("capture", MFD_CLOEXEC);
    assert_true(write_all_at(file, bytes.data, bytes.size, 0));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    struct survey survey;
    assert_true(survey_take(&survey, path, &(struct failure){""}));
    assert_int_equal(survey.port_count, 1);
    assert_in_range(survey.events, COUNT_OF(start), COUNT_OF(start) + 1);
    bool played = survey.events > COUNT_OF(start);
    survey_free(&survey);
    close(file);
    buffer_free(&events);
    buffer_free(&bytes);
    return played;
}

TEST(a_replay_ends_before_an_event_that_no_server_writes)
{
    assert_true(is_played((struct event){EVENT_OPEN, .connection = 9}));
    assert_false(is_played((struct event){EVENT_OPEN, .connection = 1000000}));
    assert_false(is_played((struct event){EVENT_PORT, .bytes = {BYTES("\xff"), BYTES("cn/0")}}));
    assert_false(is_played((struct event){.type = EVENT_CLOSE}));
}

TEST(a_replay_sends_no_line_that_would_go_unanswered)
{
    static const struct span lines[] = {BYTES(""), BYTES(" "), BYTES("!00"), BYTES("{}\n{}")};
    assert_true(is_played((struct event){EVENT_LINE, .bytes = {BYTES("{}")}}));
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_false(is_played((struct event){EVENT_LINE, .bytes = {lines[i]}}));
}

RUN_TESTS(cmocka_unit_test(a_replay_ends_before_an_event_that_no_server_writes),
          cmocka_unit_test(a_replay_sends_no_line_that_would_go_unanswered))
