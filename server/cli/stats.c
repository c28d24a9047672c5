/* `assay stats`: the API's views, read from Redis and printed. */
#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/stats/table.h"
#include "server/stats/views.h"

#include <stdlib.h>
#include <unistd.h>

/* clang-format off */
#define POOL_COLUMN {"pool", "POOL", CELL_TEXT}
#define COUNT_COLUMNS {"accepted", "ACCEPTED", CELL_COUNT}, {"rejected", "REJECTED", CELL_COUNT}
#define ACCOUNT_COLUMNS \
    {"hashrate.1m", "1 MIN", CELL_RATE}, {"hashrate.15m", "15 MIN", CELL_RATE}, \
    {"hashrate.1h", "1 HOUR", CELL_RATE}, {"hashrate.24h", "24 HOURS", CELL_RATE}, \
    COUNT_COLUMNS, {"work", "WORK", CELL_AMOUNT}, {"best_share", "BEST", CELL_AMOUNT}, \
    {"blocks", "BLOCKS", CELL_COUNT}, {"last_seen", "LAST SEEN", CELL_TIME}
#define ROUND_COLUMNS {"round.work", NULL, CELL_AMOUNT}, {"round.effort", "EFFORT", CELL_PART}
#define REASONS_COLUMN {"reasons", "REASONS", CELL_REASONS}

static const struct column pool_columns[] = {
    {"name", "POOL", CELL_TEXT}, {"algo", "ALGO", CELL_TEXT}, {"miners", NULL, CELL_COUNT},
    {"active_miners", "MINERS", CELL_COUNT}, ACCOUNT_COLUMNS, ROUND_COLUMNS,
    {"height", NULL, CELL_COUNT}, {"network_difficulty", NULL, CELL_AMOUNT}, REASONS_COLUMN, {0}};
static const struct column miner_columns[] = {
    POOL_COLUMN, {"miner", "MINER", CELL_TEXT}, {"workers", NULL, CELL_COUNT},
    {"active_workers", "WORKERS", CELL_COUNT}, ACCOUNT_COLUMNS, ROUND_COLUMNS, REASONS_COLUMN, {0}};
static const struct column worker_columns[] = {
    POOL_COLUMN, {"miner", "MINER", CELL_TEXT}, {"worker", "WORKER", CELL_TEXT}, ACCOUNT_COLUMNS,
    REASONS_COLUMN, {0}};
static const struct column block_columns[] = {
    POOL_COLUMN, {"height", "HEIGHT", CELL_COUNT}, {"time", "TIME", CELL_TIME},
    {"state", "STATE", CELL_TEXT}, {"settled", NULL, CELL_TEXT}, {"effort", "EFFORT", CELL_PART},
    {"reward", "REWARD", CELL_COUNT}, {"miner", "MINER", CELL_TEXT},
    {"worker", "WORKER", CELL_TEXT}, {"id", "ID", CELL_TEXT}, {"round_work", NULL, CELL_AMOUNT},
    {"difficulty", NULL, CELL_AMOUNT}, {"hash", NULL, CELL_TEXT}, {"transaction", NULL, CELL_TEXT},
    {"answer", NULL, CELL_TEXT}, {0}};
static const struct column share_columns[] = {
    POOL_COLUMN, {"time", "TIME", CELL_TIME}, {"verdict", "VERDICT", CELL_TEXT},
    {"miner", "MINER", CELL_TEXT}, {"worker", "WORKER", CELL_TEXT},
    {"difficulty", "DIFFICULTY", CELL_COUNT}, {"height", "HEIGHT", CELL_COUNT},
    {"job", "JOB", CELL_TEXT}, {"nonce", "NONCE", CELL_TEXT}, {"node", "NODE", CELL_COUNT}, {0}};
static const struct column point_columns[] = {
    POOL_COLUMN, {"time", "TIME", CELL_TIME}, {"hashrate", "HASH RATE", CELL_RATE}, COUNT_COLUMNS,
    REASONS_COLUMN, {0}};
/* clang-format on */

struct listing {
    struct store store;
    struct table table;
    struct refusal refusal;
    u64 limit; /* of rows from each pool */
    u64 left;
};

static bool add_row(struct listing *listing, const struct question *question, json_t *item)
{
    json_t *row = json_pack("{ss}", "pool", question->pool->name);
    json_object_update(row, item);
    table_add(&listing->table, listing->table.columns == pool_columns ? item : row);
    json_decref(row);
    listing->left--;
    return true;
}

static bool add_one(struct listing *listing, const struct question *question, view *read)
{
    json_t *item = read(&listing->store, question, &listing->refusal);
    bool added = item && add_row(listing, question, item);
    json_decref(item);
    return added;
}

typedef bool item_taker(struct listing *, const struct question *, json_t *item);

/* Gives `take` each item of every page of the list called `name`. */
static bool add_pages(struct listing *listing, struct question question, view *read,
                      const char *name, item_taker *take)
{
    json_t *page = NULL, *item;
    bool fine;
    do {
        question.limit = listing->left < PAGE_SIZE_MAX ? listing->left : PAGE_SIZE_MAX;
        json_t *next = read(&listing->store, &question, &listing->refusal);
        json_decref(page);
        fine = (page = next);
        size_t i;
        json_array_foreach (json_object_get(page, name), i, item)
            fine = fine && (!listing->left || take(listing, &question, item));
        question.cursor = json_string_value(json_object_get(page, "next"));
    } while (fine && listing->left && question.cursor);
    json_decref(page);
    return fine;
}

static bool list_pool(struct listing *listing, const struct question *question)
{
    return add_one(listing, question, view_pool);
}

static bool list_miners(struct listing *listing, const struct question *question)
{
    return question->miner ? add_one(listing, question, view_account)
                           : add_pages(listing, *question, view_accounts, "miners", add_row);
}

static bool add_workers_of(struct listing *listing, const struct question *question, json_t *miner)
{
    struct question of_miner = {.pool = question->pool,
                                .miner = redis_escape(reply_span(json_object_get(miner, "miner")))};
    bool added = add_pages(listing, of_miner, view_accounts, "workers", add_row);
    question_free(&of_miner);
    return added;
}

static bool list_workers(struct listing *listing, const struct question *question)
{
    if (question->worker)
        return add_one(listing, question, view_account);
    return question->miner ? add_pages(listing, *question, view_accounts, "workers", add_row)
                           : add_pages(listing, *question, view_accounts, "miners", add_workers_of);
}

static bool list_blocks(struct listing *listing, const struct question *question)
{
    return add_pages(listing, *question, view_blocks, "blocks", add_row);
}

static bool list_shares(struct listing *listing, const struct question *question)
{
    return add_pages(listing, *question, view_shares, "shares", add_row);
}

static bool list_history(struct listing *listing, const struct question *question)
{
    return add_pages(listing, *question, view_history, "points", add_row);
}

enum { POOL, MINER, WORKER, PREFIX, REASON, RANGE, FILTERS };

#define OF_ACCOUNT (1u << POOL | 1u << MINER | 1u << WORKER)

static const struct subject {
    const char *name;
    bool (*list)(struct listing *, const struct question *);
    const struct column *columns;
    unsigned filters; /* a bit for each that applies */
    u64 limit;
} subjects[] = {
    {"pools", list_pool, pool_columns, 1u << POOL, UINT64_MAX},
    {"miners", list_miners, miner_columns, 1u << POOL | 1u << MINER | 1u << PREFIX, UINT64_MAX},
    {"workers", list_workers, worker_columns, OF_ACCOUNT | 1u << PREFIX, UINT64_MAX},
    {"blocks", list_blocks, block_columns, OF_ACCOUNT, UINT64_MAX},
    {"shares", list_shares, share_columns, OF_ACCOUNT | 1u << REASON, PAGE_SIZE_DEFAULT},
    {"history", list_history, point_columns, OF_ACCOUNT | 1u << RANGE, UINT64_MAX},
};

/* A miner need be in only one of the pools. */
static bool print_once(struct listing *listing, const struct subject *subject,
                       const struct question *asked)
{
    bool found = false, fine = true;
    for (size_t i = 0; fine && i < asked->config->pool_count; i++) {
        struct question question = *asked;
        question.pool = &asked->config->pools[i];
        if (asked->pool && asked->pool != question.pool)
            continue;
        listing->left = listing->limit;
        listing->refusal.kind = REFUSAL_UNAVAILABLE;
        bool listed = subject->list(listing, &question);
        found |= listed;
        fine = listed || listing->refusal.kind == REFUSAL_NOT_FOUND;
    }
    if ((fine && found) || listing->table.rows)
        table_end(&listing->table);
    return fine && found;
}

static void watch(struct listing *listing, const struct subject *subject,
                  const struct question *question, double interval)
{
    catch_signals();
    do {
        if (listing->table.format == TABLE_TEXT)
            fputs(isatty(STDOUT_FILENO) ? "\033[H\033[J" : "\n", stdout);
        fflush(stdout);
        if (!print_once(listing, subject, question))
            report_failure(&listing->refusal.why);
    } while (fflush(stdout) == 0 && !stop_requested(interval));
}

struct options {
    const char *config_path, *filters[FILTERS];
    u64 limit, interval;
    bool json, csv, watch;
};

static const char *const filter_names[FILTERS] = {"pool",   "miner",  "worker",
                                                  "prefix", "reason", "range"};

static const struct subject *read_options(int argc, char **argv, struct options *options)
{
    const char **filters = options->filters;
    struct flag flags[] = {
        CONFIG_FLAG(&options->config_path),
        {"pool", "NAME", "only this pool", .text = &filters[POOL]},
        {"miner", "NAME", "only this miner", .text = &filters[MINER]},
        {"worker", "NAME", "only this worker of the miner", .text = &filters[WORKER]},
        {"prefix", "TEXT", "only miners, or the miner's workers, that start so",
         .text = &filters[PREFIX]},
        {"reason", "VERDICT|rejected", "only such shares", .text = &filters[REASON]},
        {"range", "15m|1h|6h|24h|7d", "of the history (1h)", .text = &filters[RANGE]},
        {"limit", "N", "rows from each pool (all; 50 shares)", .number = &options->limit, 1,
         INT64_MAX},
        {"json", NULL, "print JSON", .given = &options->json},
        {"csv", NULL, "print CSV", .given = &options->csv},
        {"watch", NULL, "print it again and again, until Ctrl-C", .given = &options->watch},
        {"interval", "SECONDS", "between printings (2)", .number = &options->interval, 1, 86400},
    };
    struct usage usage = {"pools|miners|workers|blocks|shares|history", flags, COUNT_OF(flags),
                          false};
    const char *name = parse_flags(argc, argv, usage);
    if (!name)
        name = filters[REASON]                     ? "shares"
               : filters[WORKER]                   ? "workers"
               : filters[MINER] || filters[PREFIX] ? "miners"
                                                   : "pools";
    const struct subject *subject = subjects;
    while (strcmp(subject->name, name) != 0)
        if (++subject == subjects + COUNT_OF(subjects))
            misuse(argv[0], usage, "there is no list called %s", name);
    for (size_t i = 0; i < FILTERS; i++)
        if (filters[i] && !(subject->filters >> i & 1))
            misuse(argv[0], usage, "--%s does not apply to %s", filter_names[i], name);
    if (filters[WORKER] && !filters[MINER])
        misuse(argv[0], usage, "--worker needs --miner");
    if (options->json && options->csv)
        misuse(argv[0], usage, "choose one of --json and --csv");
    return subject;
}

int command_stats(int argc, char **argv)
{
    struct options options = {.interval = 2};
    const struct subject *subject = read_options(argc, argv, &options);
    struct config config;
    struct listing listing = {
        .store.url = &config.redis,
        .table = {.format = options.json  ? TABLE_JSON
                            : options.csv ? TABLE_CSV
                                          : TABLE_TEXT,
                  subject->name,
                  subject->columns},
        .limit = options.limit ? options.limit : subject->limit,
    };
    if (!config_load_pools(&config, options.config_path, &listing.refusal.why))
        return report_failure(&listing.refusal.why);
    struct question question = question_new(&config);
    bool fine = true;
    for (size_t i = 0; fine && i < FILTERS; i++)
        fine = !options.filters[i] ||
               question_set(&question, filter_names[i], options.filters[i], &listing.refusal);
    if (fine && options.watch)
        watch(&listing, subject, &question, (double)options.interval);
    else
        fine = fine && print_once(&listing, subject, &question);
    question_free(&question);
    store_close(&listing.store);
    config_free(&config);
    return fine ? EXIT_SUCCESS : report_refusal(&listing.refusal);
}
