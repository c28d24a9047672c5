#include "server/capture/survey.h"

#include "proto/memory.h"
#include "server/capture/reader.h"

static const struct algo *algo_of(const json_t *pool)
{
    return algo_find(json_text_member(pool, "algo"));
}

static bool add_port(struct survey *survey, const struct event *event)
{
    json_t *name = json_stringn(event->bytes[0].data, event->bytes[0].size);
    json_t *pool = json_array_get(survey->pools, json_array_size(survey->pools) - 1);
    if (!json_equal(name, json_object_get(pool, "name"))) {
        pool = json_pack("{sO ss% s{sssf} s[]}", "name", name, "algo", event->bytes[1].data,
                         event->bytes[1].size, "source", "type", "demo", "block_seconds", 1e9,
                         "ports");
        json_array_append_new(survey->pools, pool);
    }
    json_decref(name);
    const struct algo *algo = algo_of(pool);
    json_t *port = json_pack("{sssi}", "listen", "127.0.0.1:0", "difficulty", 1);
    if (algo && algo->family != FAMILY_HEADER) {
        json_object_set_new(port, "target_digits", json_integer(event->numbers[0] ? 8 : 16));
        json_object_set_new(port, "nicehash", json_boolean(event->numbers[1]));
    }
    bool added = json_array_append_new(json_object_get(pool, "ports"), port) == 0;
    survey->port_count += added;
    return added;
}

static bool add_block(struct survey *survey, const struct event *event)
{
    const struct algo *algo = algo_of(json_array_get(survey->pools, event->numbers[0]));
    struct block *block = algo ? block_decode(algo, event->bytes[0]) : NULL;
    if (block)
        script_add_block(&survey->script, block);
    return block;
}

/* Loops number their connections before they write, so numbers come out of order; but a file holds
 * fewer connections than bytes. */
static bool add_connection(struct survey *survey, const struct event *event)
{
    if (event->connection >= survey->file_size || event->numbers[0] >= survey->port_count)
        return false;
    for (; survey->connection_count <= event->connection; survey->connection_count++) {
        size_t count = survey->connection_count;
        if ((count & (count - 1)) == 0)
            survey->verdicts =
                must_have(reallocarray(survey->verdicts, 2 * count + 1, sizeof *survey->verdicts));
        survey->verdicts[count] = (struct buffer){0};
    }
    if (++survey->open > survey->most_open)
        survey->most_open = survey->open;
    return true;
}

/* An object or "junk". The player waits for one answer to each, and nothing else is sure of one. */
static bool is_one_line(struct span line)
{
    const char *text = line.data;
    return line.size && (*text == '{' || *text == 'j') && !memchr(text, '\n', line.size);
}

static bool add_event(struct survey *survey, const struct event *event)
{
    if (event->type == EVENT_PORT || event->type == EVENT_BLOCK || event->type == EVENT_OPEN)
        return (event->type == EVENT_PORT    ? add_port
                : event->type == EVENT_BLOCK ? add_block
                                             : add_connection)(survey, event);
    if (event->connection >= survey->connection_count)
        return false;
    struct buffer *verdicts = &survey->verdicts[event->connection];
    if (event->type == EVENT_LINE) {
        if (!is_one_line(event->bytes[0]))
            return false;
        buffer_add(verdicts, &(u8){NO_VERDICT}, 1);
    } else if (event->type == EVENT_CLOSE) {
        if (!survey->open)
            return false;
        survey->open--;
    } else if (event->type == EVENT_VERDICT) {
        if (event->numbers[0] >= verdicts->size || event->numbers[1] >= VERDICT_COUNT)
            return false;
        verdicts->data[event->numbers[0]] = (char)event->numbers[1];
    }
    return true;
}

bool survey_take(struct survey *survey, const char *path, struct failure *failure)
{
    struct capture_reader reader;
    if (!capture_reader_open(&reader, path, failure))
        return false;
    *survey = (struct survey){.pools = json_array(), .file_size = reader.frames.size};
    for (struct event event; capture_next(&reader, &event) && add_event(survey, &event);)
        survey->events++;
    survey->whole = reader.whole;
    script_finish(&survey->script);
    capture_reader_close(&reader);
    if (survey->port_count)
        return true;
    survey_free(survey);
    return FAIL(failure, "%s is cut off or damaged before its first event", path);
}

void survey_free(struct survey *survey)
{
    json_decref(survey->pools);
    script_free(&survey->script);
    for (size_t i = 0; i < survey->connection_count; i++)
        buffer_free(&survey->verdicts[i]);
    free(survey->verdicts);
}
