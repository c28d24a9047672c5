#include "server/verify/hash_line.h"

#include "hashcore/hex.h"
#include "proto/json_mistake.h"
#include "proto/json_text.h"
#include "proto/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Numbers are read as doubles, which are exact below this. */
#define HEIGHT_LIMIT 0x1p53

static bool read_input(struct hash_line *line, const json_t *input, struct failure *failure)
{
    struct hash_item *item = &line->task.item;
    size_t length = json_string_length(input) / 2;
    if (length < algo_min_input(item->algo) || length > algo_max_input(item->algo))
        return item->algo->family == FAMILY_HEADER
                   ? FAIL(failure, "input for %s must be a header of 80 bytes, not %zu",
                          item->algo->name, length)
                   : FAIL(failure, "input for %s must be %u to %u bytes, not %zu", item->algo->name,
                          algo_min_input(item->algo), algo_max_input(item->algo), length);
    if (!json_hex(input, line->input, length))
        return FAIL(failure, "input must be an even number of hex digits and nothing else");
    item->input = line->input;
    item->length = (u32)length;
    return true;
}

static bool read_target(struct hash_line *line, const json_t *target, struct failure *failure)
{
    u8 bytes[8] = {0};
    line->has_target = target && !json_is_null(target);
    if (line->has_target && !json_hex(target, bytes, sizeof bytes))
        return FAIL(failure, "target must be 16 hex digits");
    line->task.item.target = load64_le(bytes);
    return true;
}

static bool read_height(struct hash_item *item, const json_t *height, struct failure *failure)
{
    if (!algo_needs_height(item->algo))
        return true;
    double number = json_number_value(height);
    if (!json_is_number(height) || number < 0 || number >= HEIGHT_LIMIT || number != floor(number))
        return FAIL(failure, "%s needs the block's height, a whole number from 0 to 2^53 - 1",
                    item->algo->name);
    item->height = (u64)number;
    return true;
}

static bool read_seed(struct hash_line *line, const json_t *seed, struct failure *failure)
{
    struct hash_item *item = &line->task.item;
    if (!algo_needs_seed(item->algo))
        return true;
    if (!json_hex(seed, line->seed, HASH_BYTES))
        return FAIL(failure, "%s needs a seed_hash of 64 hex digits", item->algo->name);
    item->seed = line->seed;
    return true;
}

static bool read_object(struct hash_line *line, const json_t *object, struct failure *failure)
{
    struct hash_item *item = &line->task.item;
    const json_t *input = json_object_get(object, "input");
    if (!json_is_string(json_object_get(object, "algo")) || !json_is_string(input))
        return FAIL(failure, "each line must be one JSON object with the strings algo and input");
    if (!(item->algo = algo_find(json_text_member(object, "algo"))))
        return FAIL(failure, "unknown algo \"%s\"", json_text_member(object, "algo"));
    return read_input(line, input, failure) &&
           read_target(line, json_object_get(object, "target"), failure) &&
           read_height(item, json_object_get(object, "height"), failure) &&
           read_seed(line, json_object_get(object, "seed_hash"), failure);
}

static bool refuse(struct hash_line *line, struct failure *failure)
{
    failure_make_plain(failure);
    line->error = must_have(strdup(failure->text));
    return false;
}

bool hash_line_take(struct hash_line *line, const json_t *object)
{
    struct failure failure;
    failure.text[0] = '\0';
    return read_object(line, object, &failure) || refuse(line, &failure);
}

static bool read_text(struct hash_line *line, const struct line *text, struct failure *failure)
{
    if (text->size > HASH_LINE_MAX)
        return FAIL(failure, "it is longer than %d bytes", HASH_LINE_MAX);
    json_error_t error;
    json_t *object = json_parse(text->text, text->size, JSON_DECODE_INT_AS_REAL, &error);
    if (!object) {
        json_explain(&error, text->text, text->size);
        return FAIL(failure, "not JSON, one object to a line: %s", error.text);
    }
    bool read = read_object(line, object, failure);
    json_decref(object);
    return read;
}

bool hash_line_read(struct hash_line *line, const struct line *text)
{
    struct failure failure;
    if (read_text(line, text, &failure))
        return true;
    failure_set(&failure, "line %" PRIu64 ": %s", text->number, failure.text);
    return refuse(line, &failure);
}

void hash_line_write(const struct hash_line *line, struct buffer *out)
{
    if (line->error || line->task.unchecked) {
        json_t *answer = must_have(json_pack(
            "{ss}", "error", line->error ? line->error : "too busy or short of memory to hash it"));
        json_append(out, answer);
        json_decref(answer);
        buffer_add(out, "\n", 1);
        return;
    }
    const struct hash_item *item = &line->task.item;
    char hash[2 * HASH_BYTES + 1];
    buffer_printf(out, "{\"hash\":\"%s\"%s}\n", hex_encode(hash, item->hash, HASH_BYTES),
                  !line->has_target    ? ""
                  : item->meets_target ? ",\"meets_target\":true"
                                       : ",\"meets_target\":false");
}

void hash_line_free(struct hash_line *line)
{
    free(line->error);
}
