/* Views of pools, miners and workers. */
#include "server/stats/monitor.h"
#include "server/stats/values.h"
#include "server/stats/views.h"

#include <math.h>
#include <stdlib.h>

enum { ACTIVE_SECONDS = 900 };

/* Each account is asked the same things in this order, as far as they apply to it. */
enum {
    REPLY_COUNTERS,
    REPLY_HISTORY,
    REPLY_BLOCKS,
    REPLY_SEEN,
    WORKER_REPLIES,
    REPLY_MEMBERS = WORKER_REPLIES,
    REPLY_ACTIVE,
    REPLY_ROUND,
    MINER_REPLIES,
    REPLY_NODES = MINER_REPLIES,
};

struct replies {
    const json_t *list;
    size_t first;
};

static json_t *reply_at(struct replies replies, size_t which)
{
    return json_array_get(replies.list, replies.first + which);
}

static const char *text_or(const json_t *reply, const char *fallback)
{
    return json_is_string(reply) ? json_string_value(reply) : fallback;
}

static void ask_members(struct store *store, const char *pool, const char *list, const char *owner)
{
    store_ask(store, "ZCARD assay:{%s}:%s%s", pool, list, owner);
    store_ask(store, "ZCOUNT assay:{%s}:%s%s %lld +inf", pool, list, owner,
              (long long)unix_seconds() - ACTIVE_SECONDS);
}

/* Of the miner if `worker` is NULL. */
static void ask_account(struct store *store, const char *pool, const char *miner,
                        const char *worker)
{
    struct key_suffix suffix = suffix_of(miner, worker);
    store_ask(store, "HGETALL assay:{%s}:%s%s", pool, worker ? "worker" : "miner", suffix.text);
    store_ask(store, "GET assay:{%s}:history%s", pool, suffix.text);
    store_ask(store, "ZCARD assay:{%s}:found%s", pool, suffix.text);
    if (worker) {
        store_ask(store, "ZSCORE assay:{%s}:workers:%s %s", pool, miner, worker);
        return;
    }
    store_ask(store, "ZSCORE assay:{%s}:miners %s", pool, miner);
    ask_members(store, pool, "workers", suffix.text);
    store_ask(store, "HGET assay:{%s}:round %s", pool, miner);
}

static json_t *reasons_value(const json_t *counters)
{
    json_t *reasons = json_object();
    for (enum verdict reason = VERDICT_ACCEPTED + 1; reason < VERDICT_COUNT; reason++) {
        char field[32] = "rejected:";
        strncat(field, verdict_name(reason), sizeof field - sizeof "rejected:");
        json_object_set_new(reasons, verdict_name(reason),
                            count_value(reply_field(counters, field, "0")));
    }
    return reasons;
}

static json_t *rate_value(double hashes, double seconds)
{
    return json_real(isfinite(hashes) ? hashes / seconds : 0);
}

static json_t *rates_value(const struct history *history)
{
    static const struct {
        const char *name;
        u32 seconds;
    } windows[] = {{"1m", 60}, {"15m", 900}, {"1h", 3600}, {"24h", 86400}};
    json_t *rates = json_object();
    double now = unix_seconds(), sums[HISTORY_COLUMNS_MAX];
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        history_sum(history, now, windows[i].seconds, sums);
        json_object_set_new(rates, windows[i].name,
                            rate_value(sums[COLUMN_HASHES], windows[i].seconds));
    }
    return rates;
}

/* An account from before histories were kept has only its time in a list. */
static json_t *last_seen_value(const struct history *history, const json_t *listed)
{
    const json_t *score = json_is_array(listed) ? json_array_get(listed, 1) : listed;
    double last = history->last_milliseconds ? (double)history->last_milliseconds
                                             : 1000 * strtod(text_or(score, "0"), NULL);
    return last > 0 ? whole_value(last) : json_null();
}

/* Adds what pools, miners and workers all have. */
static void add_common(json_t *account, struct replies replies, const struct history_shape *shape,
                       bool with_address)
{
    const json_t *counters = reply_at(replies, REPLY_COUNTERS);
    struct history history = {.shape = shape};
    history_decode(&history, reply_span(reply_at(replies, REPLY_HISTORY)));
    json_object_set_new(account, "accepted", count_value(reply_field(counters, "accepted", "0")));
    json_object_set_new(account, "rejected", count_value(reply_field(counters, "rejected", "0")));
    json_object_set_new(account, "reasons", reasons_value(counters));
    json_object_set_new(account, "work", text_value(span_of(reply_field(counters, "work", "0"))));
    json_object_set_new(account, "hashrate", rates_value(&history));
    json_object_set_new(account, "best_share", positive_value(history.best));
    json_object_set_new(account, "last_seen",
                        last_seen_value(&history, reply_at(replies, REPLY_SEEN)));
    json_object_set(account, "blocks", reply_at(replies, REPLY_BLOCKS));
    if (with_address)
        json_object_set_new(account, "address", text_value(span_of(history.address.text)));
    history_free(&history);
}

/* The node that spoke last and knows the chain, or NULL. */
static const json_t *chain_witness(const json_t *nodes)
{
    const json_t *node, *witness = NULL;
    size_t i;
    json_array_foreach (nodes, i, node)
        if (json_is_number(json_object_get(node, "network_difficulty")) &&
            json_integer_value(json_object_get(node, "time")) >
                json_integer_value(json_object_get(witness, "time")))
            witness = node;
    return witness;
}

static json_t *round_value(const char *work, const json_t *nodes)
{
    double difficulty =
        json_number_value(json_object_get(chain_witness(nodes), "network_difficulty"));
    double effort = difficulty > 0 ? strtod(work, NULL) / difficulty : NAN;
    return json_pack("{so so}", "work", text_value(span_of(work)), "effort",
                     isfinite(effort) ? json_real(effort) : json_null());
}

/* NULL if Redis holds nothing of it. */
static json_t *account_value(const struct question *question, const char *miner, const char *worker,
                             struct replies replies, const json_t *nodes)
{
    if (!json_array_size(reply_at(replies, REPLY_COUNTERS)) &&
        (worker || json_is_null(reply_at(replies, REPLY_ROUND))))
        return NULL;
    json_t *account = json_pack("{so so*}", "miner", name_value(span_of(miner)), "worker",
                                worker ? name_value(span_of(worker)) : NULL);
    add_common(account, replies, &account_history, worker && question->with_addresses);
    if (worker)
        return account;
    json_object_set(account, "workers", reply_at(replies, REPLY_MEMBERS));
    json_object_set(account, "active_workers", reply_at(replies, REPLY_ACTIVE));
    json_object_set_new(account, "round",
                        round_value(text_or(reply_at(replies, REPLY_ROUND), "0"), nodes));
    return account;
}

/* The question's miner's workers that `names` lists, or without a miner, those miners. */
static json_t *read_accounts(struct store *store, const struct question *question,
                             const char *miner, const json_t *names, struct refusal *refusal)
{
    size_t i;
    const json_t *name;
    store_ask(store, "HVALS " NODES_KEY, question->pool->name);
    json_array_foreach (names, i, name)
        ask_account(store, question->pool->name, miner ? miner : json_string_value(name),
                    miner ? json_string_value(name) : NULL);
    json_t *answers = store_answers(store, &refusal->why);
    if (!answers)
        return NULL;
    json_t *accounts = json_array(), *nodes = reports_read(json_array_get(answers, 0));
    json_array_foreach (names, i, name) {
        struct replies replies = {answers, 1 + i * (miner ? WORKER_REPLIES : MINER_REPLIES)};
        json_t *account = account_value(question, miner ? miner : json_string_value(name),
                                        miner ? json_string_value(name) : NULL, replies, nodes);
        if (account)
            json_array_append_new(accounts, account);
    }
    json_decref(nodes);
    json_decref(answers);
    return accounts;
}

static json_t *refuse_unknown(const struct question *question, struct refusal *refusal)
{
    return REFUSE(refusal, REFUSAL_NOT_FOUND, "pool %s has no such %s", question->pool->name,
                  question->worker ? "worker" : "miner");
}

json_t *view_account(struct store *store, const struct question *question, struct refusal *refusal)
{
    json_t *names = json_pack("[s]", question->worker ? question->worker : question->miner);
    json_t *accounts =
        read_accounts(store, question, question->worker ? question->miner : NULL, names, refusal);
    json_t *account = json_incref(json_array_get(accounts, 0));
    if (accounts && !account)
        refuse_unknown(question, refusal);
    json_decref(accounts);
    json_decref(names);
    return account;
}

/* Asks for a page of names, and sets how many there are to page through. */
static bool ask_names(struct store *store, const struct question *question, u64 rank, u64 *total,
                      struct failure *failure)
{
    const char *pool = question->pool->name, *kind = question->miner ? "worker" : "miner";
    const char *prefix = question->prefix ? question->prefix : "";
    struct key_suffix owner = suffix_of(question->miner, NULL);
    store_ask(store, "ZCARD assay:{%s}:%ss%s", pool, kind, owner.text);
    store_ask(store, "ZLEXCOUNT assay:{%s}:%s_names%s - +", pool, kind, owner.text);
    store_ask(store, "ZLEXCOUNT assay:{%s}:%s_names%s - (%s", pool, kind, owner.text, prefix);
    store_ask(store, "ZLEXCOUNT assay:{%s}:%s_names%s [%s (%s\x7f", pool, kind, owner.text, prefix,
              prefix);
    store_ask(store, "ZREVRANK assay:{%s}:%ss%s %s", pool, kind, owner.text, prefix);
    json_t *answers = store_answers(store, failure);
    if (!answers)
        return false;
    json_int_t listed = 0, indexed = 0, first = 0, matching = 0;
    json_t *exact = NULL;
    json_unpack(answers, "[IIIIo]", &listed, &indexed, &first, &matching, &exact);
    /* A list from before indexes were kept gets one with its next share. Until then it is read
     * latest first, and a search finds only a whole name. */
    bool by_name = !question->recent_first && indexed >= listed;
    if (!by_name) {
        first = json_integer_value(exact);
        matching = *prefix ? json_is_integer(exact) : listed;
    }
    json_decref(answers);
    *total = (u64)matching;
    u64 end = rank + question->limit < *total ? rank + question->limit : *total;
    if (rank < end)
        store_ask(store,
                  by_name ? "ZRANGE assay:{%s}:%s_names%s %lld %lld"
                          : "ZREVRANGE assay:{%s}:%ss%s %lld %lld",
                  pool, kind, owner.text, first + (long long)rank, first + (long long)end - 1);
    return true;
}

json_t *view_accounts(struct store *store, const struct question *question, struct refusal *refusal)
{
    u64 rank, total;
    if (question->prefix && question->recent_first)
        return REFUSE(refusal, REFUSAL_MISTAKE, "a search by prefix is in order of name");
    if (!cursor_rank(question, &rank, refusal) ||
        !ask_names(store, question, rank, &total, &refusal->why))
        return NULL;
    json_t *names = store_answers(store, &refusal->why);
    json_t *accounts =
        names ? read_accounts(store, question, question->miner, json_array_get(names, 0), refusal)
              : NULL;
    json_decref(names);
    return accounts ? page_value(question->miner ? "workers" : "miners", accounts, total,
                                 rank + question->limit)
                    : NULL;
}

/* A round has no running total until its first share under this release. */
static bool sum_round(struct store *store, const char *pool, struct buffer *total,
                      struct failure *failure)
{
    store_ask(store, "HVALS assay:{%s}:round", pool);
    json_t *answers = store_answers(store, failure), *stake;
    struct work sum = {0}, work;
    size_t i;
    json_array_foreach (json_array_get(answers, 0), i, stake)
        if (work_parse(&work, json_string_value(stake)))
            work_add(&sum, work);
    work_format(total, sum);
    buffer_add(total, "", 1);
    json_decref(answers);
    return answers;
}

static json_t *pool_value(const struct pool_config *config, struct replies replies,
                          const char *round_work)
{
    json_t *nodes = reports_read(reply_at(replies, REPLY_NODES));
    const json_t *witness = chain_witness(nodes);
    const char *algo = text_or(json_object_get(witness, "algo"), config->algo->name);
    json_t *pool = json_pack("{ss ss}", "name", config->name, "algo", algo);
    add_common(pool, replies, &pool_history, false);
    json_object_update_new(
        pool, json_pack("{sO sO so sO? sO? so}", "miners", reply_at(replies, REPLY_MEMBERS),
                        "active_miners", reply_at(replies, REPLY_ACTIVE), "round",
                        round_value(round_work, nodes), "height",
                        json_object_get(witness, "height"), "network_difficulty",
                        json_object_get(witness, "network_difficulty"), "nodes", nodes));
    return pool;
}

json_t *view_pool(struct store *store, const struct question *question, struct refusal *refusal)
{
    const char *name = question->pool->name;
    store_ask(store, "HGETALL assay:{%s}:totals", name);
    store_ask(store, "GET assay:{%s}:history", name);
    store_ask(store, "ZCARD assay:{%s}:blocks", name);
    store_ask(store, "ZREVRANGE assay:{%s}:miners 0 0 WITHSCORES", name);
    ask_members(store, name, "miners", "");
    store_ask(store, "GET assay:{%s}:round_work", name);
    store_ask(store, "HVALS " NODES_KEY, name);
    json_t *answers = store_answers(store, &refusal->why), *pool = NULL;
    const char *round_work = text_or(json_array_get(answers, REPLY_ROUND), NULL);
    struct buffer summed = {0};
    if (round_work || (answers && sum_round(store, name, &summed, &refusal->why)))
        pool = pool_value(question->pool, (struct replies){answers, 0},
                          round_work ? round_work : summed.data);
    buffer_free(&summed);
    json_decref(answers);
    return pool;
}

json_t *view_pools(struct store *store, const struct question *question, struct refusal *refusal)
{
    json_t *pools = json_array();
    for (size_t i = 0; i < question->config->pool_count; i++) {
        struct question each = {.pool = &question->config->pools[i]};
        json_t *pool = view_pool(store, &each, refusal);
        if (!pool) {
            json_decref(pools);
            return NULL;
        }
        json_array_append_new(pools, pool);
    }
    return json_pack("{so}", "pools", pools);
}

static json_t *describe_account_bucket(const double *columns, double seconds)
{
    return json_pack("{so so so}", "hashrate", rate_value(columns[COLUMN_HASHES], seconds),
                     "accepted", whole_value(columns[COLUMN_ACCEPTED]), "rejected",
                     whole_value(columns[COLUMN_REJECTED]));
}

static json_t *describe_pool_bucket(const double *columns, double seconds)
{
    double in_all[] = {columns[COLUMN_HASHES], columns[COLUMN_ACCEPTED], 0};
    json_t *reasons = json_object();
    for (enum verdict reason = VERDICT_ACCEPTED + 1; reason < VERDICT_COUNT; reason++) {
        in_all[COLUMN_REJECTED] += columns[COLUMN_ACCEPTED + reason];
        json_object_set_new(reasons, verdict_name(reason),
                            whole_value(columns[COLUMN_ACCEPTED + reason]));
    }
    json_t *point = describe_account_bucket(in_all, seconds);
    json_object_set_new(point, "reasons", reasons);
    return point;
}

json_t *view_history(struct store *store, const struct question *question, struct refusal *refusal)
{
    struct history history = {.shape = question->miner ? &account_history : &pool_history};
    if (!history_step(history.shape, question->range_seconds))
        return REFUSE(refusal, REFUSAL_MISTAKE, "a miner's or worker's history reaches back 24h");
    store_ask(store, "GET assay:{%s}:history%s", question->pool->name,
              suffix_of(question->miner, question->worker).text);
    json_t *answers = store_answers(store, &refusal->why);
    if (!answers)
        return NULL;
    history_decode(&history, reply_span(json_array_get(answers, 0)));
    json_t *value = history_value(&history, question->range_seconds,
                                  question->miner ? describe_account_bucket : describe_pool_bucket);
    history_free(&history);
    json_decref(answers);
    return value;
}
