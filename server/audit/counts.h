/* The counters of a pool, a miner, a worker or a segment, as Redis or the journal has them. */
#ifndef SERVER_AUDIT_COUNTS_H
#define SERVER_AUDIT_COUNTS_H

#include "server/audit/findings.h"
#include "server/ledger/record.h"

#include <jansson.h>

struct counts {
    struct work work;
    u64 verdicts[VERDICT_COUNT], rejected;
};

/* What the journal allows a number in Redis to be, and the words for where that is from. */
struct bounds {
    struct counts least, most;
    const char *source;
};

static inline u64 counts_shares(const struct counts *counts)
{
    return counts->verdicts[VERDICT_ACCEPTED] + counts->rejected;
}

void counts_add_share(struct counts *counts, const struct record_reader *records);
void counts_add(struct counts *sum, const struct counts *term);
/* Stops at zero. */
void counts_take_off(struct counts *counts, const struct counts *part);

/* These read decimal text. What is not a number is a finding about `place`, and is read as 0. */
struct work amount_read(const char *text, const char *place, const char *name,
                        struct findings *findings);
struct counts counts_read(const json_t *object, const char *place, struct findings *findings);

/* These add a finding for each number that is out of bounds. */
void amount_check(struct work stored, struct work least, struct work most, const char *place,
                  const char *name, const char *source, struct findings *findings);
void counts_check(const struct counts *stored, const struct bounds *bounds, const char *place,
                  struct findings *findings);

#endif
