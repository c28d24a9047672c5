/* A block template made ready for a pool's miners. It is shared by all threads and never changes.
 */
#ifndef SERVER_JOBS_BLOCK_H
#define SERVER_JOBS_BLOCK_H

#include "hashcore/algo.h"
#include "hashcore/failure.h"
#include "proto/fields.h"
#include "proto/v1_stratum.h"

#include <stdatomic.h>

struct block {
    atomic_uint holders;
    u64 id; /* random */
    const struct algo *algo;
    struct block_template form;

    /* For Stratum V1. */
    struct header_work *work;
    struct v1_notify notify;
    _Atomic u64 journalled_at; /* Unix milliseconds, or 0 */
};

/* Empties `form`, unless the algorithm's miners could not work on it. */
struct block *block_new(const struct algo *algo, u64 id, struct block_template *form,
                        struct failure *failure);
struct block *block_hold(struct block *block);
/* `block` may be NULL. */
void block_release(struct block *block);

/* Whether the two compete for one place in the chain. `other` is of the same pool, or NULL. */
bool block_has_parent_of(const struct block *block, const struct block *other);

/* The network's, in the units of share difficulty. */
double block_difficulty(const struct block *block);

/* As the journal and captures store it: enough to judge shares, but not to submit a block. `algo`
 * is for format 1, which does not name it. */
void block_encode(struct buffer *out, const struct block *block);
struct block *block_decode(const struct algo *algo, struct span encoded);

#endif
