/* What the API and `assay stats` ask about a pool, and why there may be no answer. */
#ifndef SERVER_STATS_QUESTION_H
#define SERVER_STATS_QUESTION_H

#include "server/config/config.h"

enum { PAGE_SIZE_DEFAULT = 50, PAGE_SIZE_MAX = 100 };

enum refusal_kind { REFUSAL_UNAVAILABLE, REFUSAL_MISTAKE, REFUSAL_NOT_FOUND };

/* Zeroed to begin with, so that a plain failure is REFUSAL_UNAVAILABLE. */
struct refusal {
    enum refusal_kind kind;
    struct failure why;
};

/* For `return REFUSE(...)`, where a pointer is due. */
#define REFUSE(refusal, of_kind, ...) \
    ((refusal)->kind = (of_kind), failure_set(&(refusal)->why, __VA_ARGS__), NULL)

/* Text is NULL if it was not given. */
struct question {
    const struct config *config;
    const struct pool_config *pool;
    char *miner, *worker, *prefix; /* as in keys */
    const char *cursor;
    u64 limit;
    u32 verdicts; /* a bit for each that is wanted */
    u32 range_seconds;
    bool recent_first, with_addresses;
};

struct question question_new(const struct config *config);
void question_free(struct question *question);

/* Sets `pool`, `miner`, `worker`, `prefix`, `cursor`, `limit`, `reason`, `range` or `order`.
 * `value` must outlive the question. */
bool question_set(struct question *question, const char *name, const char *value,
                  struct refusal *refusal);

#endif
