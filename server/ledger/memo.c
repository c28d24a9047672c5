#include "server/ledger/memo.h"

#include "proto/memory.h"
#include "server/base/files.h"
#include "server/base/process.h"
#include "server/ledger/withheld.h"

#include <errno.h>
#include <math.h>

#define FILE_NAME "memo.json"
#define FILE_SIZE_MAX (64 << 20)
#define RECALLED_SECONDS_LEAST (24 * 3600)

struct pool_memo {
    u64 layout_start; /* a sequence; UINT64_MAX without a layout */
    json_t *closings; /* a copy of the list in Redis */
};

struct memo {
    const struct config *config;
    u64 first_sequence;
    bool is_loaded, is_unsaved, has_compared;
    u64 delivered;      /* Redis may have had every block record up to this sequence */
    u64 offered, token; /* of a call whose fate is not known, or 0 */
    struct pool_memo pools[];
};

static bool save(struct memo *memo, struct failure *failure)
{
    if (!memo->is_unsaved)
        return true;
    json_t *pools = json_object();
    for (size_t i = 0; i < memo->config->pool_count; i++) {
        const struct pool_config *pool = &memo->config->pools[i];
        json_t *entry = json_pack("{sO}", "closings", memo->pools[i].closings);
        if (pool->layout.name)
            json_object_set_new(entry, "layout_start",
                                json_integer((json_int_t)memo->pools[i].layout_start));
        json_object_set_new(pools, pool->name, entry);
    }
    json_t *document =
        json_pack("{sI sI sI so}", "delivered", (json_int_t)memo->delivered, "offered",
                  (json_int_t)memo->offered, "token", (json_int_t)memo->token, "pools", pools);
    char *text = must_have(json_dumps(document, JSON_INDENT(1)));
    memo->is_unsaved =
        !replace_file(memo->config->data_dir, FILE_NAME, text, strlen(text), failure);
    free(text);
    json_decref(document);
    return !memo->is_unsaved;
}

static u64 number_in(const json_t *object, const char *key)
{
    return (u64)json_integer_value(json_object_get(object, key));
}

static void take_pool(struct memo *memo, const struct pool_config *pool, const json_t *stored)
{
    json_t *closings = json_object_get(stored, "closings");
    u64 start = number_in(stored, "layout_start");
    memo->is_unsaved |= !start != !pool->layout.name;
    start = start && start < memo->first_sequence ? start : memo->first_sequence;
    memo->pools[pool->index] = (struct pool_memo){
        pool->layout.name ? start : UINT64_MAX,
        json_is_array(closings) ? json_incref(closings) : json_array(),
    };
}

static bool load(struct memo *memo, struct failure *failure)
{
    if (memo->is_loaded)
        return true;
    struct path path = path_join(memo->config->data_dir, FILE_NAME);
    struct buffer text = {0};
    struct failure unread;
    bool is_read = read_file(path.text, FILE_SIZE_MAX, &text, &unread);
    bool is_absent = !is_read && errno == ENOENT;
    json_t *document = is_read ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    const json_t *pools = json_object_get(document, "pools");
    buffer_free(&text);
    memo->is_loaded = is_absent || json_is_object(pools);
    if (!memo->is_loaded && is_read)
        failure_set(failure, "%s is damaged; restore it, or delete it if Redis has lost nothing",
                    path.text);
    else if (!memo->is_loaded)
        *failure = unread;
    memo->delivered = number_in(document, "delivered");
    memo->offered = number_in(document, "offered");
    memo->token = number_in(document, "token");
    for (size_t i = 0; memo->is_loaded && i < memo->config->pool_count; i++)
        take_pool(memo, &memo->config->pools[i],
                  json_object_get(pools, memo->config->pools[i].name));
    json_decref(document);
    return memo->is_loaded;
}

struct memo *memo_open(const struct config *config, u64 first_sequence)
{
    struct memo *memo =
        must_have(calloc(1, sizeof *memo + config->pool_count * sizeof *memo->pools));
    memo->config = config;
    memo->first_sequence = first_sequence;
    struct failure later;
    if (load(memo, &later))
        save(memo, &later);
    return memo;
}

void memo_close(struct memo *memo)
{
    for (size_t i = 0; i < memo->config->pool_count; i++)
        json_decref(memo->pools[i].closings);
    free(memo);
}

static void end_offer(struct memo *memo, bool may_have_run)
{
    memo->delivered = may_have_run ? memo->offered : memo->delivered;
    memo->offered = memo->token = 0;
    memo->is_unsaved = true;
}

void memo_note_recorded(struct memo *memo, u64 recorded)
{
    if (memo->offered && memo->offered <= recorded)
        end_offer(memo, true);
}

static bool settle_offer(struct memo *memo, redisContext *redis, struct failure *failure)
{
    u64 token;
    if (!memo->offered)
        return true;
    if (!redis_number(redis, redis_node_key(memo->config->node).text, "offer", &token, failure))
        return false;
    end_offer(memo, token != memo->token);
    return true;
}

static json_t *read_closings(redisContext *redis, const struct pool_config *pool, int first,
                             struct failure *failure)
{
    redisReply *reply =
        redis_call(redis, failure, "LRANGE assay:{%s}:closings %d -1", pool->name, first);
    json_t *closings = reply ? json_array() : NULL;
    for (size_t i = 0; reply && i < reply->elements; i++)
        json_array_append_new(closings, json_string(reply->element[i]->str));
    redis_succeeded(reply);
    return closings;
}

static bool has_entry(const json_t *list, const json_t *entry)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), entry))
            return true;
    return false;
}

static bool recall_lost(struct memo *memo, redisContext *redis, const struct pool_config *pool,
                        struct failure *failure)
{
    /* No node can send an older block again, nor the work of its round. */
    double reach = fmax(memo->config->journal.seconds, RECALLED_SECONDS_LEAST);
    u64 since = (u64)fmax(0, (double)unix_microseconds() / 1e3 - reach * 1e3);
    json_t *stored = read_closings(redis, pool, 0, failure), *known;
    bool fine = stored;
    size_t i;
    json_array_foreach (memo->pools[pool->index].closings, i, known)
        if (fine && json_is_string(known) && !has_entry(stored, known))
            fine = withheld_recall(redis, pool, json_string_value(known), since, failure);
    json_decref(stored);
    return fine;
}

static bool compare_closings(struct memo *memo, redisContext *redis, const struct pool_config *pool,
                             struct failure *failure)
{
    json_t **known = &memo->pools[pool->index].closings;
    json_t *newest = read_closings(redis, pool, -1, failure);
    if (!newest)
        return false;
    size_t count = json_array_size(*known);
    bool is_same =
        count ? has_entry(newest, json_array_get(*known, count - 1)) : !json_array_size(newest);
    json_decref(newest);
    if (is_same)
        return true;
    json_t *stored =
        recall_lost(memo, redis, pool, failure) ? read_closings(redis, pool, 0, failure) : NULL;
    if (!stored)
        return false;
    json_decref(*known);
    *known = stored;
    memo->is_unsaved = true;
    return true;
}

bool memo_compare(struct memo *memo, redisContext *redis, u64 recorded, struct failure *failure)
{
    if (!load(memo, failure))
        return false;
    memo_note_recorded(memo, recorded);
    if (!settle_offer(memo, redis, failure))
        return false;
    /* An earlier release kept no memo. */
    if (!memo->has_compared && !memo->delivered && recorded) {
        memo->delivered = recorded;
        memo->is_unsaved = true;
    }
    memo->has_compared = true;
    for (size_t i = 0; i < memo->config->pool_count; i++)
        if (!compare_closings(memo, redis, &memo->config->pools[i], failure))
            return false;
    /* A full disk need not hold up shares. It does hold up a block, in memo_offer. */
    save(memo, &(struct failure){""});
    return true;
}

bool memo_was_delivered(const struct memo *memo, u64 sequence)
{
    return sequence <= memo->delivered;
}

bool memo_is_in_layout(const struct memo *memo, const struct pool_config *pool, u64 sequence)
{
    return sequence >= memo->pools[pool->index].layout_start;
}

bool memo_offer(struct memo *memo, redisContext *redis, u64 sequence, struct failure *failure)
{
    if (memo_was_delivered(memo, sequence))
        return true;
    u64 token;
    random_bytes(&token, sizeof token);
    token = token >> 1 | 1;
    /* An earlier offer must be off the disk before its token goes. */
    if (!save(memo, failure) || !redis_succeeded(redis_call(redis, failure, "HSET %s offer %llu",
                                                            redis_node_key(memo->config->node).text,
                                                            (unsigned long long)token)))
        return false;
    memo->offered = sequence;
    memo->token = token;
    memo->is_unsaved = true;
    return save(memo, failure);
}
