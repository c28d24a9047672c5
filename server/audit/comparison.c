#include "server/audit/comparison.h"

#include "hashcore/engine.h"
#include "proto/memory.h"
#include "server/audit/accounts.h"
#include "server/audit/closed_rounds.h"
#include "server/audit/totals.h"
#include "server/audit/window.h"

#include <inttypes.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 50000 };

struct pool {
    struct view view;
    struct accounts accounts;
    struct window window;
    struct totals totals;
    u64 unrecorded; /* shares that were journalled before the audit, and that Redis lacks */
};

struct comparison {
    const struct config *config;
    struct findings *findings;
    struct failure *failure;
    struct store store;
    struct journal_identity journal;
    u64 end; /* the journal's last sequence when the audit began */
    struct pool *pools;
    struct reach reach;

    /* Of the last worker record. */
    struct pool *pool; /* NULL if it is not in the config */
    char *miner, *worker;
    u64 strangers; /* shares of such pools */
};

static bool find_end(struct comparison *comparison, struct path directory)
{
    struct segment_list list;
    struct failure *failure = comparison->failure;
    if (!segment_list(directory.text, &list, failure))
        return false;
    u64 newest = list.count ? list.numbers[list.count - 1] : 0;
    free(list.numbers);
    if (!newest)
        return FAIL(failure, "%s has no segment", directory.text);
    if (!segment_read_identity(segment_path(directory.text, newest).text, JOURNAL_MAGIC,
                               &comparison->journal, failure))
        return false;
    struct segment_end end;
    if (!segment_find_end(directory.text, newest, comparison->journal.id, &end, failure))
        return false;
    comparison->end = end.sequence;
    return true;
}

static bool await_redis(struct comparison *comparison, double seconds)
{
    struct redis_key key = redis_node_key(comparison->journal.node);
    for (double deadline = monotonic_seconds() + seconds;; usleep(POLL_MICROSECONDS)) {
        store_ask(&comparison->store, "HMGET %s %s journal_gaps", key.text,
                  redis_cursor_field(comparison->journal.id).text);
        json_t *answers = store_answers(&comparison->store, comparison->failure);
        if (!answers)
            return false;
        u64 cursor = number_of_reply(json_array_get(json_array_get(answers, 0), 0));
        u64 gaps = number_of_reply(json_array_get(json_array_get(answers, 0), 1));
        json_decref(answers);
        if (cursor < comparison->end && monotonic_seconds() < deadline)
            continue;
        if (gaps)
            findings_add(comparison->findings,
                         "%s: journal_gaps is %" PRIu64 ", so some shares never reached Redis",
                         key.text, gaps);
        return true;
    }
}

static bool read_pools(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->config->pool_count; i++) {
        struct pool *pool = &comparison->pools[i];
        struct view *view = &pool->view;
        *view = (struct view){&comparison->store, comparison->journal,
                              comparison->config->pools[i].name, comparison->findings,
                              .failure = comparison->failure};
        if (!accounts_read(&pool->accounts, view) || !window_read(&pool->window, view) ||
            !totals_read(&pool->totals, view) || !closed_rounds_check(view))
            return FAIL(comparison->failure, "cannot read the keys of pool %s: %s", view->pool,
                        comparison->failure->text);
    }
    return true;
}

static void take_worker(struct comparison *comparison, const struct worker_record *names)
{
    comparison->pool = NULL;
    for (size_t i = 0; i < comparison->config->pool_count; i++) {
        const char *name = comparison->config->pools[i].name;
        if (strlen(name) == names->pool.size && memcmp(name, names->pool.data, strlen(name)) == 0)
            comparison->pool = &comparison->pools[i];
    }
    free(comparison->miner);
    free(comparison->worker);
    comparison->miner = redis_escape(names->miner);
    comparison->worker = redis_escape(names->worker);
    if (comparison->pool)
        accounts_take_worker(&comparison->pool->accounts, comparison->miner, comparison->worker);
}

static void take_share(struct comparison *comparison, const struct walk *walk)
{
    struct pool *pool = comparison->pool;
    u64 sequence = walk->frame.sequence;
    comparison->strangers += !pool;
    if (!pool)
        return;
    pool->unrecorded += sequence > pool->totals.cursor && sequence <= comparison->end;
    totals_add_share(&pool->totals, walk->segment, sequence, &walk->records);
    accounts_add_share(&pool->accounts, sequence, &walk->records);
    window_add_share(&pool->window, sequence, &walk->records, comparison->miner, comparison->worker,
                     comparison->journal.node);
}

static bool walk_journal(struct comparison *comparison, struct path directory)
{
    struct walk walk;
    if (!walk_open(&walk, directory, ALL_TIME, comparison->failure))
        return false;
    enum record_type type;
    u64 gaps = 0, first_segment = 0;
    do {
        type = walk_next(&walk, comparison->failure);
        if (walk.gaps > gaps)
            findings_add(comparison->findings,
                         "%s: records are damaged or missing before byte %" PRIu64,
                         walk.reader.path.text, walk.frame_offset);
        gaps = walk.gaps;
        if (first_segment != walk.first_segment) /* retention has overtaken the walk */
            for (size_t i = 0; i < comparison->config->pool_count; i++)
                comparison->pools[i].window.shares = 0;
        first_segment = walk.first_segment;
        if (type == RECORD_WORKER)
            take_worker(comparison, &walk.records.worker);
        else if (type == RECORD_SHARE)
            take_share(comparison, &walk);
    } while (type != RECORD_END && type != RECORD_UNREADABLE);
    comparison->reach = (struct reach){first_segment, first_segment == 1 && !gaps};
    walk_close(&walk);
    return type == RECORD_END;
}

static void check_pool(struct pool *pool, struct reach reach)
{
    struct view *view = &pool->view;
    if (pool->unrecorded)
        findings_add(view->findings, "pool %s: Redis has yet to get %" PRIu64 " shares", view->pool,
                     pool->unrecorded);
    struct counts elsewhere = totals_check(&pool->totals, reach, view);
    const struct counts *here = &pool->totals.journalled;
    u64 others = counts_shares(&elsewhere);
    accounts_check(&pool->accounts, &pool->totals.stored, &elsewhere, view);
    u64 lines = window_check(&pool->window, !others, view);
    printf("pool %s: %" PRIu64 " accepted and %" PRIu64 " rejected shares compared, %" PRIu64
           " of them with the stream",
           view->pool, here->verdicts[VERDICT_ACCEPTED], here->rejected, lines);
    if (others)
        printf("; %" PRIu64 " more are from other journals or past retention", others);
    putchar('\n');
}

bool compare_with_redis(const struct config *config, struct path journal, double wait_seconds,
                        struct findings *findings, struct failure *failure)
{
    struct comparison comparison = {config, findings, failure, .store.url = &config->redis,
                                    .pools = NEW_ARRAY(struct pool, config->pool_count)};
    bool done = find_end(&comparison, journal) && await_redis(&comparison, wait_seconds) &&
                read_pools(&comparison) && walk_journal(&comparison, journal);
    for (size_t i = 0; i < config->pool_count; i++) {
        struct pool *pool = &comparison.pools[i];
        if (done)
            check_pool(pool, comparison.reach);
        accounts_free(&pool->accounts);
        window_free(&pool->window);
        totals_free(&pool->totals);
    }
    if (done && comparison.strangers)
        printf("%" PRIu64 " shares are of pools that the config lacks, and were not compared\n",
               comparison.strangers);
    store_close(&comparison.store);
    free(comparison.pools);
    free(comparison.miner);
    free(comparison.worker);
    return done;
}
