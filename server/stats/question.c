#include "server/stats/question.h"

#include "proto/login.h"
#include "proto/verdict.h"
#include "server/ledger/redis.h"

#include <stdlib.h>

#define ALL_VERDICTS ((1u << VERDICT_COUNT) - 1)

struct question question_new(const struct config *config)
{
    return (struct question){.config = config,
                             .limit = PAGE_SIZE_DEFAULT,
                             .verdicts = ALL_VERDICTS,
                             .range_seconds = 3600};
}

void question_free(struct question *question)
{
    free(question->miner);
    free(question->worker);
    free(question->prefix);
}

static bool set_pool(struct question *question, const char *name, struct refusal *refusal)
{
    for (size_t i = 0; i < question->config->pool_count; i++) {
        if (strcmp(question->config->pools[i].name, name) == 0) {
            question->pool = &question->config->pools[i];
            return true;
        }
    }
    refusal->kind = REFUSAL_NOT_FOUND;
    return FAIL(&refusal->why, "there is no pool %.40s", name);
}

static bool set_name(char **escaped, const char *kind, const char *name, size_t most,
                     struct failure *failure)
{
    if (!*name || strlen(name) > most)
        return FAIL(failure, "%s must be 1 to %zu bytes", kind, most);
    free(*escaped);
    *escaped = redis_escape(span_of(name));
    return true;
}

static bool set_reason(struct question *question, const char *reason, struct failure *failure)
{
    struct buffer known = {0};
    question->verdicts = strcmp(reason, "rejected") ? 0 : ALL_VERDICTS & ~(1u << VERDICT_ACCEPTED);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        buffer_printf(&known, "%s, ", verdict_name(verdict));
        question->verdicts |= (u32)(strcmp(reason, verdict_name(verdict)) == 0) << verdict;
    }
    if (!question->verdicts)
        failure_set(failure, "reason must be %sor rejected for any but the first", known.data);
    buffer_free(&known);
    return question->verdicts;
}

static bool set_range(struct question *question, const char *range, struct failure *failure)
{
    static const struct {
        const char *name;
        u32 seconds;
    } ranges[] = {{"15m", 900}, {"1h", 3600}, {"6h", 21600}, {"24h", 86400}, {"7d", 604800}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        if (strcmp(range, ranges[i].name) == 0) {
            question->range_seconds = ranges[i].seconds;
            return true;
        }
    }
    return FAIL(failure, "range must be 15m, 1h, 6h, 24h or 7d");
}

static bool set_option(struct question *question, const char *name, const char *value,
                       struct failure *failure)
{
    if (strcmp(name, "miner") == 0)
        return set_name(&question->miner, name, value, MINER_NAME_MAX, failure);
    if (strcmp(name, "worker") == 0)
        return set_name(&question->worker, name, value, WORKER_NAME_MAX, failure);
    if (strcmp(name, "prefix") == 0)
        return !*value || set_name(&question->prefix, name, value, MINER_NAME_MAX, failure);
    if (strcmp(name, "reason") == 0)
        return set_reason(question, value, failure);
    if (strcmp(name, "range") == 0)
        return set_range(question, value, failure);
    if (strcmp(name, "limit") == 0)
        return (parse_unsigned(value, PAGE_SIZE_MAX, &question->limit) && question->limit) ||
               FAIL(failure, "limit must be a whole number from 1 to %d", PAGE_SIZE_MAX);
    if (strcmp(name, "order") == 0)
        return (question->recent_first = strcmp(value, "recent") == 0) ||
               strcmp(value, "name") == 0 || FAIL(failure, "order must be name or recent");
    question->cursor = value;
    return strcmp(name, "cursor") == 0 || FAIL(failure, "there is no parameter %.40s", name);
}

bool question_set(struct question *question, const char *name, const char *value,
                  struct refusal *refusal)
{
    if (strcmp(name, "pool") == 0)
        return set_pool(question, value, refusal);
    if (set_option(question, name, value, &refusal->why))
        return true;
    refusal->kind = REFUSAL_MISTAKE;
    return false;
}
