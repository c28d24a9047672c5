/* The view of the blocks that a pool, a miner or a worker found, highest first. */
#include "server/stats/values.h"
#include "server/stats/views.h"

#include <stdlib.h>

static json_t *text_field(const json_t *fields, const char *name)
{
    return text_value(span_of(reply_field(fields, name, "")));
}

static json_t *block_value(const json_t *id, const json_t *fields)
{
    json_t *block = json_pack(
        "{so so so so sb so so}", "height", count_value(reply_field(fields, "height", "0")), "time",
        count_value(reply_field(fields, "time", "0")), "id", text_value(reply_span(id)), "state",
        text_field(fields, "state"), "settled", *reply_field(fields, "settled", "0") == '1',
        "miner", name_value(span_of(reply_field(fields, "miner", ""))), "worker",
        name_value(span_of(reply_field(fields, "worker", ""))));
    json_object_set_new(block, "effort",
                        positive_value(strtod(reply_field(fields, "round_work", "0"), NULL) /
                                       strtod(reply_field(fields, "difficulty", "0"), NULL)));
    static const char *const texts[] = {"round_work", "difficulty",  "reward",
                                        "hash",       "transaction", "answer"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_object_set_new(block, texts[i], text_field(fields, texts[i]));
    return block;
}

json_t *view_blocks(struct store *store, const struct question *question, struct refusal *refusal)
{
    const char *pool = question->pool->name, *list = question->miner ? "found" : "blocks";
    u64 rank;
    if (question->worker && !question->miner)
        return REFUSE(refusal, REFUSAL_MISTAKE, "a worker needs its miner");
    if (!cursor_rank(question, &rank, refusal))
        return NULL;
    struct key_suffix finder = suffix_of(question->miner, question->worker);
    store_ask(store, "ZCARD assay:{%s}:%s%s", pool, list, finder.text);
    store_ask(store, "ZREVRANGE assay:{%s}:%s%s %lld %lld", pool, list, finder.text,
              (long long)rank, (long long)(rank + question->limit - 1));
    json_t *listing = store_answers(store, &refusal->why), *ids = json_array_get(listing, 1), *each;
    size_t i;
    json_array_foreach (ids, i, each)
        store_ask(store, "HGETALL assay:{%s}:block:%s", pool, json_string_value(each));
    json_t *records = listing ? store_answers(store, &refusal->why) : NULL, *page = NULL;
    if (records) {
        json_t *blocks = json_array();
        json_array_foreach (records, i, each)
            if (json_array_size(each))
                json_array_append_new(blocks, block_value(json_array_get(ids, i), each));
        page = page_value("blocks", blocks, (u64)json_integer_value(json_array_get(listing, 0)),
                          rank + question->limit);
    }
    json_decref(records);
    json_decref(listing);
    return page;
}
