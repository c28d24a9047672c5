/* A difficulty or a sum of them, exact to 18 decimal places. */
#ifndef PROTO_WORK_H
#define PROTO_WORK_H

#include "hashcore/dialect.h"
#include "proto/buffer.h"

#define WORK_FRACTION_DIGITS 18
#define WORK_ONE UINT64_C(1000000000000000000)

struct work {
    u128 whole;
    u64 fraction; /* in parts of WORK_ONE, and below it */
};

static inline void work_add(struct work *sum, struct work term)
{
    sum->fraction += term.fraction;
    bool carry = sum->fraction >= WORK_ONE;
    sum->whole += term.whole + carry;
    sum->fraction -= carry ? WORK_ONE : 0;
}

/* Reads DIGITS or DIGITS.DIGITS from the start of `text` and returns what follows, or NULL if there
 * is no number. The whole part stops at 2^64 - 1, and places past the 18th are dropped. */
const char *work_parse(struct work *work, const char *text);

/* Plain decimal: no exponent and no trailing zeros. */
void work_format(struct buffer *out, struct work work);

#endif
