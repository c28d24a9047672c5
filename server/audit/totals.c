#include "server/audit/totals.h"

#include "hashcore/queue.h"
#include "server/base/sockets.h"

#include <inttypes.h>

struct part {
    u64 segment;
    struct counts stored, journalled;
};

static struct part *part_at(const struct totals *totals, size_t index)
{
    return index < totals->parts.size / sizeof(struct part)
               ? (struct part *)totals->parts.data + index
               : NULL;
}

static struct part *part_of(struct totals *totals, u64 segment)
{
    struct part *part = part_at(totals, totals->latest);
    if (part && part->segment == segment)
        return part;
    for (totals->latest = 0; (part = part_at(totals, totals->latest)); totals->latest++)
        if (part->segment == segment)
            return part;
    part = buffer_extend(&totals->parts, sizeof *part);
    *part = (struct part){.segment = segment};
    return part;
}

static struct counts read_part(const char *field, const json_t *text, struct view *view)
{
    struct key_name key = view_key(view, "parts");
    json_t *object = json_loadb(json_string_value(text), json_string_length(text), 0, NULL);
    if (!json_is_object(object))
        findings_add(view->findings, "%s: %s is damaged", key.text, field);
    struct counts counts = counts_read(object, key.text, view->findings);
    json_decref(object);
    return counts;
}

static void take_parts(struct totals *totals, json_t *parts, struct view *view)
{
    char own[32];
    int size = snprintf(own, sizeof own, "%016" PRIx64 ":", view->journal.id);
    struct bounds sum = {.source = "the sum of its parts"};
    const char *field;
    json_t *text;
    json_object_foreach (parts, field, text) {
        if (strcmp(field, "rest") != 0 && strspn(field, "0123456789abcdef") + 1 != (size_t)size)
            continue;
        struct counts part = read_part(field, text, view);
        u64 segment;
        counts_add(&sum.least, &part);
        if (strncmp(field, own, (size_t)size) == 0 &&
            parse_unsigned(field + size, INT64_MAX, &segment))
            part_of(totals, segment)->stored = part;
    }
    sum.most = sum.least;
    if (json_object_get(parts, "rest"))
        counts_check(&totals->stored, &sum, view_key(view, "totals").text, view->findings);

    snprintf(own, sizeof own, "since:%016" PRIx64, view->journal.id);
    const json_t *since = json_object_get(parts, own);
    totals->since = since ? number_of_reply(since) : UINT64_MAX;
}

bool totals_read(struct totals *totals, struct view *view)
{
    view_begin(view);
    store_ask(view->store, "HGETALL assay:{%s}:totals", view->pool);
    store_ask(view->store, "HGETALL assay:{%s}:parts", view->pool);
    store_ask(view->store, "HGETALL assay:{%s}:cursors", view->pool);
    json_t *replies = view_end(view);
    if (!replies)
        return false;
    json_t *stored = hash_of_reply(json_array_get(replies, 0));
    json_t *parts = hash_of_reply(json_array_get(replies, 1));
    json_t *cursors = hash_of_reply(json_array_get(replies, 2));
    totals->cursor = view->cursor;
    totals->stored = counts_read(stored, view_key(view, "totals").text, view->findings);
    json_object_del(cursors, redis_cursor_field(view->journal.id).text);
    totals->has_one_source = !json_object_size(cursors);
    take_parts(totals, parts, view);
    json_t *used[] = {stored, parts, cursors, replies};
    for (size_t i = 0; i < COUNT_OF(used); i++)
        json_decref(used[i]);
    return true;
}

void totals_add_share(struct totals *totals, u64 segment, u64 sequence,
                      const struct record_reader *records)
{
    if (sequence > totals->cursor)
        return;
    counts_add_share(&totals->journalled, records);
    if (sequence > totals->since)
        counts_add_share(&part_of(totals, segment)->journalled, records);
}

struct counts totals_check(const struct totals *totals, struct reach reach, struct view *view)
{
    const struct part *part;
    for (size_t i = 0; (part = part_at(totals, i)); i++) {
        char name[64];
        snprintf(name, sizeof name, "parts, for segment %016" PRIx64 ".log", part->segment);
        if (part->segment >= reach.first_segment)
            counts_check(&part->stored,
                         &(struct bounds){part->journalled, part->journalled, "the journal"},
                         view_key(view, name).text, view->findings);
    }
    struct counts elsewhere = {0};
    if (!totals->has_one_source || !reach.is_whole) {
        elsewhere = totals->stored;
        counts_take_off(&elsewhere, &totals->journalled);
    }
    struct bounds bounds = {totals->journalled, totals->journalled, "the journal"};
    counts_add(&bounds.most, &elsewhere);
    counts_check(&totals->stored, &bounds, view_key(view, "totals").text, view->findings);
    return elsewhere;
}

void totals_free(struct totals *totals)
{
    buffer_free(&totals->parts);
}
