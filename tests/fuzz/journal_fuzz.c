/* The input is a journal segment. It is read as it is, then with sound checksums, and then with
 * one bit of that damaged. Its records are counted as for Redis, and explained. */
#include "server/ledger/evidence.h"
#include "server/ledger/tally.h"
#include "server/ledger/walk.h"
#include "tests/fuzz/frames.h"
#include "tests/fuzz/support.h"

static struct tally *tally;

static void open_tally(void)
{
    static struct config config;
    json_t *document = json_loads(
        "{\"node\": 1, \"redis\": {\"url\": \"unix:///unused\"}, \"pools\": [{\"name\": \"main\","
        "\"algo\": \"sha256d\", \"layout\": \"nomp\", \"source\": {\"type\": \"demo\"},"
        "\"ports\": [{\"listen\": \"127.0.0.1:0\", \"difficulty\": 1}]}]}",
        0, NULL);
    json_object_set_new(document, "data_dir", json_string(scratch_directory()));
    REQUIRE(config_read(&config, document, &(struct failure){""}));
    tally = tally_open(&config, memo_open(&config, 1));
}

/* Redis must find as many arguments as it is told to expect. */
static void check_arguments(struct arguments *arguments)
{
    buffer_add(&arguments->wire, "", 1);
    char *at = arguments->wire.data;
    for (size_t i = 0; i < arguments->count; i++) {
        REQUIRE(*at == '$');
        size_t size = strtoul(at + 1, &at, 10);
        REQUIRE(memcmp(at, "\r\n", 2) == 0 && memcmp(at + 2 + size, "\r\n", 2) == 0);
        at += size + 4;
    }
    REQUIRE(at == arguments->wire.data + arguments->wire.size - 1);
    buffer_free(&arguments->wire);
}

static void drain_tally(void)
{
    struct script_call call = {0};
    tally_drain(tally, &call);
    check_arguments(&call.keys);
    check_arguments(&call.values);
}

static void write_record(struct buffer *out, enum record_type type,
                         const struct record_reader *records)
{
    if (type == RECORD_WORKER)
        record_worker(out, &records->worker);
    else if (type == RECORD_JOB)
        record_job(out, &records->job);
    else if (type == RECORD_SHARE)
        record_share(out, &records->share);
    else if (type == RECORD_BLOCK)
        record_block(out, records->block);
    else
        record_find(out, &records->find);
}

/* Adds the records that can be read to `out`. False if there is one that cannot. */
static bool copy_records(struct buffer *out, struct span payload)
{
    struct record_reader records = {.fields.rest = payload};
    enum record_type type;
    while ((type = record_next(&records)) != RECORD_END && type != RECORD_UNREADABLE)
        write_record(out, type, &records);
    return type == RECORD_END;
}

static void explain_shares(struct span payload, struct span *block)
{
    struct record_reader records = {.fields.rest = payload};
    for (enum record_type type; (type = record_next(&records)) && type != RECORD_UNREADABLE;) {
        struct evidence evidence;
        if (type == RECORD_BLOCK)
            *block = records.block;
        else if (type == RECORD_SHARE &&
                 evidence_spell_out(&evidence, &records, *block, &(struct failure){""}))
            REQUIRE(evidence.length >= algo_min_input(evidence.algo) &&
                    evidence.length <= algo_max_input(evidence.algo));
    }
}

/* Returns whether it reports damage. */
static bool walk_through(struct span file, struct buffer *records)
{
    scratch_file("0000000000000001.log", file);
    struct walk walk;
    struct failure failure;
    REQUIRE(walk_open(&walk, path_of(scratch_directory()), ALL_TIME, &failure));
    enum record_type type;
    while ((type = walk_next(&walk, &failure)) != RECORD_END && type != RECORD_UNREADABLE)
        write_record(records, type, &walk.records);
    walk_close(&walk);
    return type == RECORD_UNREADABLE || walk.gaps;
}

/* One bit of damage costs the frame that it is in, and no other. */
static void check_damage(struct buffer *file, struct span input, u64 choice)
{
    size_t damaged = choice / 8 % file->size, start = SEGMENT_HEADER_BYTES;
    ((u8 *)file->data)[damaged] ^= (u8)(1 << choice % 8);
    struct buffer expected = {0}, read = {0};
    for (struct span payload; damaged >= SEGMENT_HEADER_BYTES && next_payload(&input, &payload);) {
        size_t end = start + FRAME_HEADER_BYTES + payload.size;
        if (damaged < start || damaged >= end)
            copy_records(&expected, payload);
        start = end;
    }
    walk_through(span_of_buffer(file), &read);
    REQUIRE(spans_equal(span_of_buffer(&read), span_of_buffer(&expected)));
    buffer_free(&expected);
    buffer_free(&read);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    if (!tally)
        open_tally();
    const struct span input = {data, size};
    struct buffer expected = {0}, read = {0}, again = {0};
    bool all_sound = true;
    struct frame frame = {.sequence = 1};
    for (struct span rest = input, block = {0}; next_payload(&rest, &frame.payload);) {
        bool sound = copy_records(&expected, frame.payload);
        all_sound &= sound;
        explain_shares(frame.payload, &block);
        REQUIRE(tally_add(tally, &frame) == sound);
        if (tally_is_full(tally))
            drain_tally();
    }
    drain_tally();
    REQUIRE(copy_records(&again, span_of_buffer(&expected)));
    REQUIRE(spans_equal(span_of_buffer(&again), span_of_buffer(&expected)));

    struct buffer file = framed_again(JOURNAL_MAGIC, input);
    REQUIRE(walk_through(span_of_buffer(&file), &read) == !all_sound);
    REQUIRE(spans_equal(span_of_buffer(&read), span_of_buffer(&expected)));
    check_damage(&file, input, choice_from(data, size));
    walk_through(input, &read);
    struct buffer *all[] = {&expected, &read, &again, &file};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_free(all[i]);
    return 0;
}
