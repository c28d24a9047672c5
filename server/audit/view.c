#include "server/audit/view.h"

#include "server/base/sockets.h"

void view_begin(struct view *view)
{
    store_ask(view->store, "MULTI");
}

/* In a transaction a command's error is only one more reply. */
static bool has_no_error(const json_t *replies, struct failure *failure)
{
    for (size_t i = 0; i < json_array_size(replies); i++) {
        const char *text = json_string_value(json_array_get(replies, i));
        if (text && strncmp(text, "WRONGTYPE", strlen("WRONGTYPE")) == 0)
            return FAIL(failure, "Redis: %.200s", text);
    }
    return true;
}

json_t *view_end(struct view *view)
{
    struct redis_key field = redis_cursor_field(view->journal.id);
    store_ask(view->store, "HGET %s %s", redis_node_key(view->journal.node).text, field.text);
    store_ask(view->store, "HGET assay:{%s}:cursors %s", view->pool, field.text);
    store_ask(view->store, "EXEC");
    json_t *answers = store_answers(view->store, view->failure);
    json_t *replies = json_incref(json_array_get(answers, json_array_size(answers) - 1));
    json_decref(answers);
    if (!replies)
        return NULL;
    size_t count = json_array_size(replies);
    u64 own = number_of_reply(json_array_get(replies, count - 2));
    u64 copy = number_of_reply(json_array_get(replies, count - 1));
    u64 cursor = own > copy ? own : copy;
    if (!has_no_error(replies, view->failure) ||
        (cursor < view->cursor && !FAIL(view->failure, "Redis lost data meanwhile; try again"))) {
        json_decref(replies);
        return NULL;
    }
    view->cursor = cursor;
    return replies;
}

json_t *view_scan(struct view *view, const char *pattern)
{
    json_t *names = json_object(), *key;
    size_t start = strlen(view_key(view, "").text), i;
    char place[32] = "0";
    do {
        store_ask(view->store, "SCAN %s MATCH assay:{%s}:%s COUNT 2000", place, view->pool,
                  pattern);
        json_t *answers = store_answers(view->store, view->failure);
        if (!answers) {
            json_decref(names);
            return NULL;
        }
        const json_t *page = json_array_get(answers, 0);
        snprintf(place, sizeof place, "%s", json_string_value(json_array_get(page, 0)));
        json_array_foreach (json_array_get(page, 1), i, key)
            json_object_set_new_nocheck(names, json_string_value(key) + start, json_null());
        json_decref(answers);
    } while (strcmp(place, "0") != 0);
    return names;
}

json_t *hash_of_reply(const json_t *reply)
{
    json_t *hash = json_object();
    for (size_t i = 0; i + 1 < json_array_size(reply); i += 2)
        json_object_set_nocheck(hash, json_string_value(json_array_get(reply, i)),
                                json_array_get(reply, i + 1));
    return hash;
}

u64 number_of_reply(const json_t *reply)
{
    u64 number;
    const char *text = json_string_value(reply);
    return text && parse_unsigned(text, INT64_MAX, &number) ? number : 0;
}

struct key_name view_key(const struct view *view, const char *name)
{
    struct key_name key;
    snprintf(key.text, sizeof key.text, "assay:{%s}:%s", view->pool, name);
    return key;
}
