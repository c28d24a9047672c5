#include "server/ledger/tally.h"

#include "hashcore/queue.h"
#include "proto/memory.h"
#include "server/base/process.h"
#include "server/ledger/history.h"
#include "server/ledger/layout.h"
#include "server/ledger/rounds.h"
#include "server/ledger/share_line.h"
#include "server/ledger/worth.h"

#include <math.h>
#include <xxhash.h>

enum {
    BUCKETS = 4096,
    FULL_AT_ACCOUNTS = 1000,
    FULL_AT_STINTS = 1000,
    FULL_AT_TEXT = 4 << 20,
    STREAM_ENTRY_BYTES = 16 << 10,
    FINEST_BUCKET_MILLISECONDS = 1000 * HISTORY_FINEST_SECONDS,
};

/* A worker's latest shares, all of one bucket of its history. Summing them first keeps the cost of
 * a share to a few additions. */
struct run {
    u64 verdicts[VERDICT_COUNT];
    struct work work, mistaken_work;
    double hashes, best;
    u64 last_milliseconds; /* 0 if it is empty */
};

/* A pool, a miner of a pool, or a worker of a miner. */
struct account {
    struct link link;
    struct account *parent, *next_in_bucket;
    u64 verdicts[VERDICT_COUNT];
    struct work work;
    struct history history;
    struct run run;                   /* a worker's */
    struct worth worth;               /* a pool's, of its latest job */
    struct buffer lines;              /* a pool's next stream entry */
    struct stakes stakes;             /* a pool's */
    struct stake *stake;              /* a miner's */
    const struct pool_config *config; /* a pool's, unless it has left the config */
    bool in_layout;                   /* a worker's: whether its run goes to a front end */
    char *escaped;
    size_t name_size;
    char name[];
};

struct tally {
    const struct config *config;
    const struct memo *memo;
    u64 seed;
    struct account *buckets[BUCKETS];
    struct queue accounts;
    struct script_call appends, find, stints;
    struct buffer scratch;
};

struct tally *tally_open(const struct config *config, const struct memo *memo)
{
    struct tally *tally = NEW(struct tally);
    tally->config = config;
    tally->memo = memo;
    random_bytes(&tally->seed, sizeof tally->seed);
    return tally;
}

void tally_close(struct tally *tally)
{
    buffer_free(&tally->scratch);
    free(tally);
}

static struct account *find_account(struct tally *tally, struct account *parent, struct span name)
{
    struct account **bucket =
        &tally
             ->buckets[XXH3_64bits_withSeed(name.data, name.size, tally->seed + (uintptr_t)parent) %
                       BUCKETS];
    for (struct account *account = *bucket; account; account = account->next_in_bucket)
        if (account->parent == parent && account->name_size == name.size &&
            memcmp(account->name, name.data, name.size) == 0)
            return account;
    struct account *account = must_have(calloc(1, sizeof *account + name.size));
    account->parent = parent;
    account->history.shape = parent ? &account_history : &pool_history;
    account->next_in_bucket = *bucket;
    account->escaped = redis_escape(name);
    account->name_size = name.size;
    memcpy(account->name, name.data, name.size);
    for (size_t i = 0; !parent && i < tally->config->pool_count; i++)
        if (strcmp(tally->config->pools[i].name, account->escaped) == 0)
            account->config = &tally->config->pools[i];
    *bucket = account;
    queue_push(&tally->accounts, &account->link);
    return account;
}

/* Starts an operation on assay:{POOL}:KIND, followed by :MINER or :MINER:WORKER if `owner` is one.
 */
static void start_operation(struct tally *tally, struct script_call *call, const char *operation,
                            const char *kind, const struct account *owner)
{
    const struct account *chain[3];
    size_t depth = 0;
    do
        chain[depth++] = owner;
    while ((owner = owner->parent));
    struct buffer *key = &tally->scratch;
    key->size = 0;
    buffer_add_text(key, "assay:{");
    buffer_add_text(key, chain[--depth]->escaped);
    buffer_add_text(key, "}:");
    buffer_add_text(key, kind);
    while (depth) {
        buffer_add_text(key, ":");
        buffer_add_text(key, chain[--depth]->escaped);
    }
    arguments_add(&call->keys, key->data, key->size);
    arguments_add_text(&call->values, operation);
}

static void end_stream_entry(struct tally *tally, struct account *pool)
{
    if (!pool->lines.size)
        return;
    start_operation(tally, &tally->appends, "append", "shares", pool);
    arguments_add(&tally->appends.values, pool->lines.data, pool->lines.size - 1);
    pool->lines.size = 0;
}

static void add_line(struct tally *tally, struct account *worker,
                     const struct record_reader *reader)
{
    struct account *pool = worker->parent->parent;
    struct buffer *line = &pool->lines;
    share_line_add(line, reader, worker->parent->escaped, worker->escaped, tally->config->node);
    buffer_add(line, "\n", 1);
    if (line->size >= STREAM_ENTRY_BYTES)
        end_stream_entry(tally, pool);
}

static void add_stint(struct tally *tally, const struct account *worker)
{
    const struct run *run = &worker->run;
    struct stint stint = {
        .miner = worker->parent->escaped,
        .worker = worker->escaped,
        .address = worker->history.address.text,
        .last_milliseconds = run->last_milliseconds,
        .accepted = run->verdicts[VERDICT_ACCEPTED],
        .work = run->work,
        .rejected_work = run->mistaken_work,
    };
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        stint.rejected += is_miners_mistake(verdict) ? run->verdicts[verdict] : 0;
    stint_add_operation(&stint, worker->parent->parent->escaped, &tally->stints);
}

static void end_run(struct tally *tally, struct account *worker)
{
    struct run *run = &worker->run;
    if (!run->last_milliseconds)
        return;
    if (worker->in_layout)
        add_stint(tally, worker);
    double by_verdict[COLUMN_ACCEPTED + VERDICT_COUNT] = {run->hashes};
    double in_all[COLUMN_REJECTED + 1] = {run->hashes};
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        by_verdict[COLUMN_ACCEPTED + verdict] = (double)run->verdicts[verdict];
        in_all[verdict == VERDICT_ACCEPTED ? COLUMN_ACCEPTED : COLUMN_REJECTED] +=
            (double)run->verdicts[verdict];
    }
    for (struct account *account = worker; account; account = account->parent) {
        struct history *history = &account->history;
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            account->verdicts[verdict] += run->verdicts[verdict];
        work_add(&account->work, run->work);
        history_add(history, run->last_milliseconds / 1000, account->parent ? in_all : by_verdict);
        history->best = fmax(history->best, run->best);
        if (run->last_milliseconds > history->last_milliseconds)
            history->last_milliseconds = run->last_milliseconds;
    }
    *run = (struct run){0};
}

static void add_share(struct tally *tally, struct account *worker,
                      const struct record_reader *reader)
{
    const struct share_record *share = &reader->share;
    struct account *miner = worker->parent, *pool = miner->parent;
    struct run *run = &worker->run;
    add_line(tally, worker, reader);
    if (share->unix_milliseconds / FINEST_BUCKET_MILLISECONDS !=
        run->last_milliseconds / FINEST_BUCKET_MILLISECONDS) {
        end_run(tally, worker);
        snprintf(worker->history.address.text, sizeof worker->history.address.text, "%.*s",
                 (int)reader->worker.address.size, (const char *)reader->worker.address.data);
    }
    if (share->unix_milliseconds >= run->last_milliseconds)
        run->last_milliseconds = share->unix_milliseconds + !share->unix_milliseconds;
    run->verdicts[share->verdict]++;
    if (share->verdict != VERDICT_ACCEPTED) {
        if (share->has_job && is_miners_mistake(share->verdict))
            work_add(&run->mistaken_work, reader->job.difficulty);
        return;
    }
    stakes_add(&pool->stakes, &miner->stake, miner->escaped, reader->job.height, worker->in_layout,
               reader->job.difficulty);
    work_add(&run->work, reader->job.difficulty);
    double unit = worth_of_difficulty(&pool->worth, reader->job.algo);
    run->hashes += unit * work_to_double(reader->job.difficulty);
    double reached = difficulty_reached(share->hash.size ? share->hash : share->claim, unit);
    if (reached > run->best)
        run->best = reached;
}

/* For a record in the frame `sequence`. */
static struct account *find_worker(struct tally *tally, const struct worker_record *names,
                                   u64 sequence)
{
    struct account *pool = find_account(tally, NULL, names->pool);
    struct account *worker =
        find_account(tally, find_account(tally, pool, names->miner), names->worker);
    if (pool->config && pool->config->layout.name && !worker->in_layout &&
        memo_is_in_layout(tally->memo, pool->config, sequence)) {
        end_run(tally, worker);
        worker->in_layout = true;
    }
    return worker;
}

static void add_find(struct tally *tally, const struct find_record *find, u64 sequence)
{
    struct worker_record names = {.pool = find->pool, .miner = find->miner, .worker = find->worker};
    struct account *finder = find_worker(tally, &names, sequence);
    find_add_operation(find, memo_was_delivered(tally->memo, sequence), finder->in_layout,
                       &tally->find);
    for (; finder->parent; finder = finder->parent) {
        start_operation(tally, &tally->find, "found", "found", finder);
        arguments_add(&tally->find.values, find->id.data, find->id.size);
        arguments_add_number(&tally->find.values, find->height);
    }
}

bool tally_add(struct tally *tally, const struct frame *frame)
{
    struct record_reader reader = {.fields.rest = frame->payload};
    struct account *worker = NULL;
    for (;;) {
        enum record_type type = record_next(&reader);
        if (type == RECORD_END || type == RECORD_UNREADABLE)
            return type == RECORD_END;
        if (type == RECORD_WORKER) {
            worker = find_worker(tally, &reader.worker, frame->sequence);
        } else if (type == RECORD_SHARE && worker) {
            add_share(tally, worker, &reader);
        } else if (type == RECORD_FIND) {
            add_find(tally, &reader.find, frame->sequence);
        }
    }
}

bool tally_has_block(const struct tally *tally)
{
    return tally->find.keys.count;
}

bool tally_is_full(const struct tally *tally)
{
    return tally_has_block(tally) || tally->stints.keys.count >= FULL_AT_STINTS ||
           tally->accounts.count >= FULL_AT_ACCOUNTS ||
           tally->appends.values.wire.size >= FULL_AT_TEXT;
}

/* A pool's totals have every reason; others only those that have occurred. */
static void add_counters(struct tally *tally, struct arguments *values,
                         const struct account *account)
{
    u64 rejected = 0, pairs = 3;
    for (enum verdict reason = VERDICT_ACCEPTED + 1; reason < VERDICT_COUNT; reason++) {
        rejected += account->verdicts[reason];
        pairs += account->verdicts[reason] || !account->parent;
    }
    arguments_add_number(values, pairs);
    arguments_add_text(values, "accepted");
    arguments_add_number(values, account->verdicts[VERDICT_ACCEPTED]);
    arguments_add_text(values, "rejected");
    arguments_add_number(values, rejected);
    arguments_add_text(values, "work");
    arguments_add_work(values, account->work, &tally->scratch);
    for (enum verdict reason = VERDICT_ACCEPTED + 1; reason < VERDICT_COUNT; reason++) {
        if (!account->verdicts[reason] && account->parent)
            continue;
        char field[32];
        snprintf(field, sizeof field, "rejected:%s", verdict_name(reason));
        arguments_add_text(values, field);
        arguments_add_number(values, account->verdicts[reason]);
    }
}

static void add_history(struct tally *tally, struct arguments *values,
                        const struct account *account)
{
    tally->scratch.size = 0;
    history_encode(&tally->scratch, &account->history);
    arguments_add(values, tally->scratch.data, tally->scratch.size);
}

static void add_operations(struct tally *tally, struct script_call *call, struct account *account)
{
    const struct account *parent = account->parent;
    if (!parent) {
        end_stream_entry(tally, account);
        stakes_drain(&account->stakes, account->escaped, call);
        start_operation(tally, call, "mark", "cursors", account);
        start_operation(tally, call, "total", "totals", account);
        add_counters(tally, &call->values, account);
        start_operation(tally, call, "history", "history", account);
        add_history(tally, &call->values, account);
        return;
    }
    if (!account->history.last_milliseconds) /* it has a block in this call, but no share */
        return;
    start_operation(tally, call, "account", parent->parent ? "worker" : "miner", account);
    arguments_add_number(&call->values, tally->config->max_workers);
    arguments_add_number(&call->values, account->history.last_milliseconds / 1000);
    add_history(tally, &call->values, account);
    add_counters(tally, &call->values, account);
}

static void move_arguments(struct arguments *to, struct arguments *from)
{
    buffer_add(&to->wire, from->wire.data, from->wire.size);
    to->count += from->count;
    buffer_free(&from->wire);
    from->count = 0;
}

static void move_operations(struct script_call *to, struct script_call *from)
{
    move_arguments(&to->keys, &from->keys);
    move_arguments(&to->values, &from->values);
}

void tally_drain(struct tally *tally, struct script_call *call)
{
    struct link *link;
    QUEUE_FOREACH (link, &tally->accounts) {
        struct account *account = CONTAINER_OF(link, struct account, link);
        end_run(tally, account);
        if (account->config)
            layout_add_operation(account->config, call);
    }
    move_operations(call, &tally->find);
    QUEUE_FOREACH (link, &tally->accounts)
        add_operations(tally, call, CONTAINER_OF(link, struct account, link));
    move_operations(call, &tally->stints);
    move_operations(call, &tally->appends);
    while ((link = queue_pop(&tally->accounts))) {
        struct account *account = CONTAINER_OF(link, struct account, link);
        buffer_free(&account->lines);
        history_free(&account->history);
        free(account->escaped);
        free(account);
    }
    memset(tally->buckets, 0, sizeof tally->buckets);
}
