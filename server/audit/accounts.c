#include "server/audit/accounts.h"

#include "server/base/process.h"
#include "server/ledger/recorder.h"

#include <inttypes.h>

enum { KEYS_AT_ONCE = 500 };
#define UNPROVEN_KEY_SECONDS (24 * 3600) /* the life of an idle key with no accepted share */
#define SKEW_SECONDS 3600 /* by which Redis's clock, which expires keys, may be ahead */

#define MINER "miner:"

struct account {
    u64 cursor, last_milliseconds;
    struct counts stored;
    struct counts journalled;
    struct counts kept; /* of that, what came after the key can last have expired */
    struct work in_round, journalled_in_round;
};

static struct account *account_at(const struct accounts *accounts, size_t place)
{
    return (struct account *)accounts->list.data + place;
}

/* One that Redis did not list has no share up to the first cursor. */
static size_t place_of(struct accounts *accounts, const char *name)
{
    const json_t *known = json_object_get(accounts->places, name);
    if (json_is_integer(known))
        return (size_t)json_integer_value(known);
    size_t place = accounts->list.size / sizeof(struct account);
    *(struct account *)buffer_extend(&accounts->list, sizeof(struct account)) =
        (struct account){.cursor = accounts->first_cursor};
    json_object_set_new_nocheck(accounts->places, name, json_integer((json_int_t)place));
    return place;
}

static size_t place_of_miner(struct accounts *accounts, const char *miner)
{
    accounts->name.size = 0;
    buffer_add_text(&accounts->name, MINER);
    buffer_add(&accounts->name, miner, strlen(miner) + 1);
    return place_of(accounts, accounts->name.data);
}

/* Reads the keys from `*next` on, a batch of them. */
static bool read_batch(struct accounts *accounts, json_t *names, void **next, struct view *view)
{
    const char *batch[KEYS_AT_ONCE];
    size_t count = 0;
    view_begin(view);
    for (; *next && count < KEYS_AT_ONCE; *next = json_object_iter_next(names, *next)) {
        batch[count] = json_object_iter_key(*next);
        store_ask(view->store, "HGETALL assay:{%s}:%s", view->pool, batch[count++]);
    }
    json_t *replies = view_end(view);
    for (size_t i = 0; replies && i < count; i++) {
        json_t *hash = hash_of_reply(json_array_get(replies, i));
        size_t place = place_of(accounts, batch[i]);
        struct account *account = account_at(accounts, place);
        account->cursor = view->cursor;
        account->stored = counts_read(hash, view_key(view, batch[i]).text, view->findings);
        json_decref(hash);
    }
    bool was_read = replies;
    json_decref(replies);
    return was_read;
}

static bool read_counters(struct accounts *accounts, const char *pattern, struct view *view)
{
    json_t *names = view_scan(view, pattern);
    bool fine = names;
    for (void *next = json_object_iter(names); fine && next;)
        fine = read_batch(accounts, names, &next, view);
    json_decref(names);
    return fine;
}

static void take_round(struct accounts *accounts, const json_t *round, const json_t *sum,
                       struct view *view)
{
    struct key_name key = view_key(view, "round");
    for (size_t i = 0; i + 1 < json_array_size(round); i += 2) {
        const char *miner = json_string_value(json_array_get(round, i));
        struct work work = amount_read(json_string_value(json_array_get(round, i + 1)), key.text,
                                       miner, view->findings);
        size_t place = place_of_miner(accounts, miner);
        account_at(accounts, place)->in_round = work;
        work_add(&accounts->round_work, work);
    }
    key = view_key(view, "round_work");
    if (json_is_string(sum))
        amount_check(amount_read(json_string_value(sum), key.text, "the sum", view->findings),
                     accounts->round_work, accounts->round_work, key.text, "the sum", "the round",
                     view->findings);
}

static bool read_round(struct accounts *accounts, struct view *view)
{
    struct store *store = view->store;
    char id[24];
    snprintf(id, sizeof id, "%016" PRIx64, view->journal.id);
    view_begin(view);
    store_ask(store, "HGETALL assay:{%s}:round", view->pool);
    store_ask(store, "GET assay:{%s}:round_work", view->pool);
    store_ask(store, "HGET assay:{%s}:parts since:%s", view->pool, id);
    store_ask(store, "HGET assay:{%s}:parts round:%s", view->pool, id);
    store_ask(store, "ZRANGE assay:{%s}:blocks -1 -1 WITHSCORES", view->pool);
    json_t *replies = view_end(view);
    if (!replies)
        return false;
    accounts->first_cursor = view->cursor;
    take_round(accounts, json_array_get(replies, 0), json_array_get(replies, 1), view);
    const json_t *since = json_array_get(replies, 2);
    u64 start = json_is_string(since) ? number_of_reply(since) : UINT64_MAX;
    u64 closed = number_of_reply(json_array_get(replies, 3));
    accounts->round_since = start > closed ? start : closed;
    const json_t *highest = json_array_get(json_array_get(replies, 4), 1);
    accounts->round_height = highest ? number_of_reply(highest) + 1 : 0;
    json_decref(replies);
    return true;
}

static bool read_unlisted(struct accounts *accounts, struct view *view)
{
    store_ask(view->store, "HMGET assay:{%s}:unlisted workers miners", view->pool);
    json_t *answers = store_answers(view->store, view->failure);
    if (!answers)
        return false;
    for (size_t i = 0; i < 2; i++)
        accounts->unlisted[i] = number_of_reply(json_array_get(json_array_get(answers, 0), i));
    json_decref(answers);
    return true;
}

bool accounts_read(struct accounts *accounts, struct view *view)
{
    accounts->places = json_object();
    return read_round(accounts, view) && read_counters(accounts, MINER "*", view) &&
           read_counters(accounts, "worker:*", view) && read_unlisted(accounts, view);
}

void accounts_take_worker(struct accounts *accounts, const char *miner, const char *worker)
{
    accounts->miner = place_of_miner(accounts, miner);
    accounts->name.size = 0;
    buffer_add_text(&accounts->name, "worker:");
    buffer_add_text(&accounts->name, miner);
    buffer_add_text(&accounts->name, ":");
    buffer_add(&accounts->name, worker, strlen(worker) + 1);
    accounts->worker = place_of(accounts, accounts->name.data);
}

static bool may_have_expired(const struct account *account, u64 milliseconds)
{
    u64 seconds =
        account->kept.verdicts[VERDICT_ACCEPTED] ? IDLE_KEY_SECONDS : UNPROVEN_KEY_SECONDS;
    return milliseconds > account->last_milliseconds + 1000 * (seconds - SKEW_SECONDS);
}

static void add_to(struct account *account, u64 sequence, const struct record_reader *records)
{
    if (sequence > account->cursor)
        return;
    if (may_have_expired(account, records->share.unix_milliseconds))
        account->kept = (struct counts){0};
    account->last_milliseconds = records->share.unix_milliseconds;
    counts_add_share(&account->journalled, records);
    counts_add_share(&account->kept, records);
}

void accounts_add_share(struct accounts *accounts, u64 sequence,
                        const struct record_reader *records)
{
    struct account *miner = account_at(accounts, accounts->miner);
    add_to(miner, sequence, records);
    add_to(account_at(accounts, accounts->worker), sequence, records);
    if (records->share.verdict == VERDICT_ACCEPTED && sequence > accounts->round_since &&
        sequence <= accounts->first_cursor && records->job.height >= accounts->round_height)
        work_add(&miner->journalled_in_round, records->job.difficulty);
}

static bool is_miner(const char *name)
{
    return strncmp(name, MINER, strlen(MINER)) == 0;
}

static u64 shares_lacking(const struct account *account, u64 now)
{
    u64 due = may_have_expired(account, now) ? 0 : counts_shares(&account->kept);
    u64 stored = counts_shares(&account->stored);
    return due > stored ? due - stored : 0;
}

void accounts_check(const struct accounts *accounts, const struct counts *totals,
                    const struct counts *elsewhere, struct view *view)
{
    struct key_name round = view_key(view, "round");
    struct counts sums[2] = {0};
    u64 now = unix_microseconds() / 1000, lacking[2] = {0};
    const char *name;
    json_t *place;
    json_object_foreach (accounts->places, name, place)
        lacking[is_miner(name)] +=
            shares_lacking(account_at(accounts, (size_t)json_integer_value(place)), now);
    json_object_foreach (accounts->places, name, place) {
        const struct account *account = account_at(accounts, (size_t)json_integer_value(place));
        bool kind = is_miner(name);
        bool was_unlisted =
            shares_lacking(account, now) && lacking[kind] <= accounts->unlisted[kind];
        struct bounds bounds = {.most = account->journalled, .source = "the journal"};
        if (!may_have_expired(account, now) && !was_unlisted)
            bounds.least = account->kept;
        counts_add(&bounds.most, elsewhere);
        counts_check(&account->stored, &bounds, view_key(view, name).text, view->findings);
        counts_add(&sums[kind], &account->stored);
        if (is_miner(name))
            amount_check(account->in_round, account->journalled_in_round, bounds.most.work,
                         round.text, name + strlen(MINER), bounds.source, view->findings);
    }
    struct bounds all = {.most = *totals, .source = "the totals"};
    counts_check(&sums[true], &all, view_key(view, MINER "* together").text, view->findings);
    counts_check(&sums[false], &all, view_key(view, "worker:* together").text, view->findings);
    amount_check(accounts->round_work, all.least.work, all.most.work, round.text, "the sum",
                 all.source, view->findings);
}

void accounts_free(struct accounts *accounts)
{
    json_decref(accounts->places);
    buffer_free(&accounts->list);
    buffer_free(&accounts->name);
}
