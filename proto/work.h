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

/* As a count of the smallest parts. The whole part must be below 2^64. */
static inline u128 work_units(struct work work)
{
    return work.whole * WORK_ONE + work.fraction;
}

static inline struct work work_of_units(u128 units)
{
    return (struct work){units / WORK_ONE, (u64)(units % WORK_ONE)};
}

/* The whole part must be below 2^64. */
static inline double work_to_double(struct work work)
{
    return (double)(u64)work.whole + (double)work.fraction / (double)WORK_ONE;
}

/* Reads a number such as 5, 0.25 or 1e-05 from the start of `text` and returns what follows, or
 * NULL if there is none. The whole part stops at 2^64 - 1, and places past the 18th are dropped. */
const char *work_parse(struct work *work, const char *text);

/* The shortest decimal that reads as `number`, which is not negative: 0.1 stays 0.1. */
struct work work_of_double(double number);
struct work work_rounded(double number, int significant_digits);

/* Plain decimal: no exponent and no trailing zeros. */
void work_format(struct buffer *out, struct work work);

#endif
