/* `assay blocks`: lists the blocks that are withheld from the payer, and takes the operator's word
 * on one. */
#include "server/cli/commands.h"
#include "server/ledger/withheld.h"
#include "server/stats/store.h"
#include "server/stats/table.h"
#include "server/stats/values.h"

#include <stdlib.h>

/* clang-format off */
static const struct column columns[] = {
    {"pool", "POOL", CELL_TEXT}, {"height", "HEIGHT", CELL_COUNT}, {"time", "TIME", CELL_TIME},
    {"chain_state", "CHAIN", CELL_TEXT}, {"reward", "REWARD", CELL_COUNT},
    {"round_work", "WORK", CELL_AMOUNT}, {"id", "ID", CELL_TEXT}, {0}};
/* clang-format on */

static void add_row(struct table *table, const char *pool, const json_t *id, const json_t *fields)
{
    json_t *row = json_pack(
        "{ss so so so}", "pool", pool, "height", count_value(reply_field(fields, "height", "0")),
        "time", count_value(reply_field(fields, "time", "0")), "id", text_value(reply_span(id)));
    static const char *const texts[] = {"chain_state", "reward", "round_work", "transaction"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_object_set_new(row, texts[i], text_value(span_of(reply_field(fields, texts[i], ""))));
    table_add(table, row);
    json_decref(row);
}

static bool add_rows(struct table *table, struct store *store, const char *pool,
                     struct failure *failure)
{
    store_ask(store, "ZRANGE assay:{%s}:withheld 0 -1", pool);
    json_t *listing = store_answers(store, failure), *ids = json_array_get(listing, 0), *each;
    size_t i;
    json_array_foreach (ids, i, each)
        store_ask(store, "HGETALL assay:{%s}:block:%s", pool, json_string_value(each));
    json_t *records = listing ? store_answers(store, failure) : NULL;
    json_array_foreach (records, i, each)
        add_row(table, pool, json_array_get(ids, i), each);
    bool added = records;
    json_decref(records);
    json_decref(listing);
    return added;
}

static bool list(const struct config *config, struct store *store, bool as_json,
                 struct failure *failure)
{
    struct table table = {.format = as_json ? TABLE_JSON : TABLE_TEXT, "blocks", columns};
    bool fine = true;
    for (size_t i = 0; fine && i < config->pool_count; i++)
        fine = add_rows(&table, store, config->pools[i].name, failure);
    if (fine && !table.rows && !as_json)
        puts("No block is withheld.");
    else if (fine || table.rows)
        table_end(&table);
    return fine;
}

static bool decide(const struct config *config, struct store *store, const char *id, bool release,
                   struct failure *failure)
{
    for (size_t i = 0; i < config->pool_count; i++)
        store_ask(store, "HEXISTS assay:{%s}:block:%s hold", config->pools[i].name, id);
    json_t *holds = store_answers(store, failure);
    if (!holds)
        return false;
    size_t index = 0;
    while (index < config->pool_count && !json_integer_value(json_array_get(holds, index)))
        index++;
    json_decref(holds);
    if (index == config->pool_count)
        return FAIL(failure, "no block with the id %.80s is withheld", id);
    if (!withheld_decide(store->redis, &config->pools[index], id, release, failure))
        return false;
    printf("Block %s is %s.\n", id, release ? "released" : "dismissed");
    return true;
}

int command_blocks(int argc, char **argv)
{
    const char *config_path = NULL, *released = NULL, *dismissed = NULL;
    bool as_json = false;
    struct flag flags[] = {
        CONFIG_FLAG(&config_path),
        {"release", "ID", "it has not been paid: hand it to the payer", .text = &released},
        {"dismiss", "ID", "it has been paid: keep it from the payer", .text = &dismissed},
        {"json", NULL, "print the list as JSON", .given = &as_json},
    };
    struct usage usage = {NULL, flags, COUNT_OF(flags), false};
    parse_flags(argc, argv, usage);
    if ((released != NULL) + (dismissed != NULL) + as_json > 1)
        misuse(argv[0], usage, "choose one of --release, --dismiss and --json");
    struct config config;
    struct failure failure;
    if (!config_load_pools(&config, config_path, &failure))
        return report_failure(&failure);
    struct store store = {.url = &config.redis};
    const char *id = released ? released : dismissed;
    bool fine = id ? decide(&config, &store, id, released, &failure)
                   : list(&config, &store, as_json, &failure);
    store_close(&store);
    config_free(&config);
    return fine ? EXIT_SUCCESS : report_failure(&failure);
}
