/* The input is for `assay hash` or POST /api/verify. Each line gives a task that an engine can
 * take, or a reason; either way its answer is a line of JSON. */
#include "server/verify/hash_line.h"
#include "tests/fuzz/support.h"

static void check_line(const struct line *given)
{
    struct hash_line line = {0};
    bool taken = hash_line_read(&line, given);
    const struct hash_item *item = &line.task.item;
    if (taken) {
        REQUIRE(item->length >= algo_min_input(item->algo) &&
                item->length <= algo_max_input(item->algo));
        REQUIRE(!algo_needs_seed(item->algo) || item->seed);
    }
    struct buffer out = {0};
    hash_line_write(&line, &out);
    json_t *answer = take_json_line(&out);
    REQUIRE(*json_text_member(answer, taken ? "hash" : "error"));
    REQUIRE(json_object_size(answer) == (taken && line.has_target ? 2 : 1));
    json_decref(answer);
    hash_line_free(&line);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    check_lines(data, size, HASH_LINE_MAX, check_line);
    return 0;
}
