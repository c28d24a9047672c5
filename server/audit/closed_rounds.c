#include "server/audit/closed_rounds.h"

#include "server/audit/counts.h"

static void check_sum(const json_t *round, const char *noted, const char *place, struct view *view)
{
    struct work sum = {0}, expected = amount_read(noted, place, "round_work", view->findings);
    for (size_t i = 0; i + 1 < json_array_size(round); i += 2)
        work_add(&sum, amount_read(json_string_value(json_array_get(round, i + 1)), place,
                                   json_string_value(json_array_get(round, i)), view->findings));
    amount_check(sum, expected, expected, place, "the sum", "its block", view->findings);
}

/* The round is read last: once its block is confirmed, only its payer touches it, to delete it. */
static bool check_round(const char *name, struct view *view)
{
    const char *height = strchr(name, ':') + 1;
    if (!*height || height[strspn(height, "0123456789")])
        return true;
    store_ask(view->store, "ZRANGEBYSCORE assay:{%s}:blocks %s %s", view->pool, height, height);
    json_t *listing = store_answers(view->store, view->failure), *each;
    if (!listing)
        return false;
    size_t i, count = json_array_size(json_array_get(listing, 0));
    json_array_foreach (json_array_get(listing, 0), i, each)
        store_ask(view->store, "HGETALL assay:{%s}:block:%s", view->pool, json_string_value(each));
    json_decref(listing);
    store_ask(view->store, "HGETALL assay:{%s}:%s", view->pool, name);
    json_t *replies = store_answers(view->store, view->failure);
    if (!replies)
        return false;
    const json_t *round = json_array_get(replies, count);
    for (i = 0; i < count && json_array_size(round); i++) {
        const json_t *block = json_array_get(replies, i);
        if (strcmp(reply_field(block, "state", ""), "confirmed") == 0)
            check_sum(round, reply_field(block, "round_work", "0"), view_key(view, name).text,
                      view);
    }
    json_decref(replies);
    return true;
}

bool closed_rounds_check(struct view *view)
{
    json_t *names = view_scan(view, "round:*"), *unused;
    bool fine = names;
    const char *name;
    json_object_foreach (names, name, unused)
        fine = fine && check_round(name, view);
    json_decref(names);
    return fine;
}
