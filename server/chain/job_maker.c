/* The pool's own job maker, behind three Redis keys that docs/sources.md describes. */
#include "proto/cryptonote_block.h"
#include "proto/v1_block.h"
#include "server/chain/find_facts.h"
#include "server/jobs/extranonce.h"
#include "server/ledger/redis.h"

#define WAIT_MILLISECONDS "250"
#define CANDIDATES_KEPT "1000"

/* A connection that failed is dropped, as a late reply would be taken for the next call's. */
static redisReply *checked(struct daemon_line *line, redisReply *reply)
{
    if (!reply) {
        redisFree(line->redis);
        line->redis = NULL;
    }
    return reply;
}

static bool is_connected(struct daemon_line *line, struct failure *failure)
{
    if (monotonic_seconds() > line->give_up_at)
        return FAIL(failure, "the node is stopping");
    if (!line->redis)
        line->redis = redis_connect(&line->config->redis, failure);
    return line->redis;
}

/* The entry's id starts with the milliseconds on Redis's own clock. */
static bool is_fresh(struct daemon_line *line, const char *id, struct failure *failure)
{
    redisReply *time = checked(line, redis_call(line->redis, failure, "TIME"));
    if (!time)
        return false;
    double now = time->elements == 2 ? strtod(time->element[0]->str, NULL) +
                                           strtod(time->element[1]->str, NULL) / 1e6
                                     : 0;
    freeReplyObject(time);
    double most = line->pool->source.max_age_seconds;
    return now - strtod(id, NULL) / 1000 <= most ||
           FAIL(failure, "the newest job is more than %g seconds old", most);
}

static bool read_job(struct daemon_line *line, const redisReply *entry, struct block_template *form,
                     struct failure *failure)
{
    const char *id = entry->element[0]->str;
    const redisReply *fields = entry->element[1];
    json_t *job = json_object();
    for (size_t i = 0; i + 1 < fields->elements; i += 2)
        json_object_set_new(job, fields->element[i]->str, json_string(fields->element[i + 1]->str));
    bool read = line->pool->algo->family == FAMILY_HEADER
                    ? v1_template_read(form, job, failure)
                    : cn_template_read(form, job, EXTRANONCE_BYTES, failure);
    json_decref(job);
    if (!read)
        return FAIL(failure, "job %s: %s", id, failure->text);
    snprintf(form->name, sizeof form->name, "%s", id);
    snprintf(line->tip, sizeof line->tip, "%s", id);
    return true;
}

static bool fetch(struct daemon_line *line, struct block_template *form, struct failure *failure)
{
    const char *pool = line->pool->name;
    if (!is_connected(line, failure) ||
        (line->tip[0] &&
         !redis_succeeded(checked(line, redis_call(line->redis, failure,
                                                   "XREAD COUNT 1 BLOCK " WAIT_MILLISECONDS
                                                   " STREAMS assay:{%s}:jobs %s",
                                                   pool, line->tip)))))
        return false;
    redisReply *newest = checked(
        line, redis_call(line->redis, failure, "XREVRANGE assay:{%s}:jobs + - COUNT 1", pool));
    if (!newest)
        return false;
    const redisReply *entry = newest->elements ? newest->element[0] : NULL;
    bool fine = entry ? is_fresh(line, entry->element[0]->str, failure) &&
                            (strcmp(entry->element[0]->str, line->tip) == 0 ||
                             read_job(line, entry, form, failure))
                      : FAIL(failure, "the stream assay:{%s}:jobs has no job", pool);
    freeReplyObject(newest);
    return fine;
}

static enum answer submit(struct daemon_line *line, const json_t *find, struct failure *words)
{
    enum { MEMBERS_MAX = 16, FIXED = 6 };
    char key[64];
    snprintf(key, sizeof key, "assay:{%s}:candidates", line->pool->name);
    const char *arguments[FIXED + 2 * MEMBERS_MAX] = {"XADD",          key, "MAXLEN", "~",
                                                      CANDIDATES_KEPT, "*"};
    size_t count = FIXED;
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)find, name, value) {
        if (json_is_string(value) && count < COUNT_OF(arguments)) {
            arguments[count++] = name;
            arguments[count++] = json_string_value(value);
        }
    }
    if (!is_connected(line, words) ||
        !redis_succeeded(checked(line, redis_call_with(line->redis, words, count, arguments))))
        return ANSWER_NONE;
    failure_set(words, "handed to the job maker");
    return ANSWER_TAKEN;
}

static bool look_up(struct daemon_line *line, const json_t *find, enum place *place,
                    struct failure *failure)
{
    redisReply *id =
        is_connected(line, failure)
            ? checked(line, redis_call(line->redis, failure, "HGET assay:{%s}:chain %s",
                                       line->pool->name, json_text_member(find, "height")))
            : NULL;
    *place = find_place(find, id ? id->str : NULL);
    return redis_succeeded(id);
}

const struct daemon_kind job_maker_kind = {fetch, submit, .look_up = look_up};
