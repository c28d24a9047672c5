/* The input is a capture, read as it is and then with sound checksums. Every event that the survey
 * lets through must be one that a replay can act on. */
#include "proto/cryptonote_block.h"
#include "server/capture/reader.h"
#include "server/capture/survey.h"
#include "server/jobs/extranonce.h"
#include "tests/fuzz/frames.h"
#include "tests/fuzz/support.h"

static void check_round_trip(const struct event *event)
{
    struct buffer bytes = {0};
    event_write(&bytes, event);
    struct fields fields = {span_of_buffer(&bytes), false};
    struct event again;
    REQUIRE(event_read(&fields, &again) && !fields.rest.size);
    REQUIRE(again.type == event->type && again.connection == event->connection &&
            again.unix_milliseconds == event->unix_milliseconds);
    REQUIRE(memcmp(again.numbers, event->numbers, sizeof again.numbers) == 0);
    for (size_t i = 0; i < COUNT_OF(again.bytes); i++)
        REQUIRE(spans_equal(again.bytes[i], event->bytes[i]));
    buffer_free(&bytes);
}

/* The player waits for one answer to each. */
static void check_line(const struct event *event)
{
    struct buffer sent = {0};
    script_write_cue(&sent, event);
    buffer_add(&sent, event->bytes[0].data, event->bytes[0].size);
    buffer_add_text(&sent, "\n");
    struct lines lines = {0};
    struct line line;
    lines_add(&lines, sent.data, sent.size);
    REQUIRE(lines_next(&lines, STRATUM_LINE_MAX, &line) && line.text[0] == '!');
    REQUIRE(lines_next(&lines, STRATUM_LINE_MAX, &line) && line.text[0] != '!');
    REQUIRE(!lines.unread_size);
    buffer_free(&sent);
}

static void check_events(const struct survey *survey, const char *path)
{
    struct capture_reader reader;
    REQUIRE(capture_reader_open(&reader, path, &(struct failure){""}));
    u64 opened = 0;
    for (u64 i = 0; i < survey->events; i++) {
        struct event event;
        REQUIRE(capture_next(&reader, &event));
        check_round_trip(&event);
        if (event.type != EVENT_PORT && event.type != EVENT_BLOCK)
            REQUIRE(event.connection < survey->connection_count);
        if (event.type == EVENT_OPEN)
            REQUIRE(event.numbers[0] < survey->port_count);
        if (event.type == EVENT_LINE)
            check_line(&event);
        opened += event.type == EVENT_OPEN;
    }
    REQUIRE(survey->open <= survey->most_open && survey->most_open <= opened);
    capture_reader_close(&reader);
}

static void check_blocks(const struct script *script)
{
    static const u8 extranonce[V1_RESERVED_BYTES];
    for (size_t i = 0; i < script->count; i++) {
        const struct block *block = script->blocks[i];
        u8 hashed[ALGO_MAX_INPUT];
        if (block->work)
            v1_header(hashed, &block->form, extranonce, 0, 0, 0);
        else
            cn_hashing_blob(hashed, &block->form, extranonce, EXTRANONCE_BYTES);
        REQUIRE(!i || script->blocks[i - 1]->id <= block->id);
    }
}

static void check_capture(struct span file)
{
    const char *path = scratch_file("capture", file);
    struct survey survey;
    if (!survey_take(&survey, path, &(struct failure){""}))
        return;
    size_t i, ports = 0;
    const json_t *pool;
    json_array_foreach (survey.pools, i, pool)
        ports += json_array_size(json_object_get(pool, "ports"));
    REQUIRE(ports == survey.port_count);
    REQUIRE(survey.connection_count <= file.size); /* memory in proportion to the file */
    check_events(&survey, path);
    check_blocks(&survey.script);
    survey_free(&survey);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct buffer file = framed_again(CAPTURE_MAGIC, (struct span){data, size});
    check_capture((struct span){data, size});
    check_capture(span_of_buffer(&file));
    buffer_free(&file);
    return 0;
}
