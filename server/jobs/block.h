/* A block template made ready for a pool's miners. It is shared by all threads and never changes.
 */
#ifndef SERVER_JOBS_BLOCK_H
#define SERVER_JOBS_BLOCK_H

#include "hashcore/algo.h"
#include "proto/fields.h"
#include "proto/v1_stratum.h"

#include <stdatomic.h>

struct block {
    atomic_uint holders;
    u64 id; /* random */
    struct block_template form;

    /* For Stratum V1. */
    struct header_work *work;
    struct v1_notify notify;
    _Atomic u64 journalled_at; /* Unix milliseconds, or 0 */
};

/* Takes `form`. NULL if the algorithm's miners could not work on it. */
struct block *block_new(const struct algo *algo, u64 id, struct block_template form);
struct block *block_hold(struct block *block);
/* `block` may be NULL. */
void block_release(struct block *block);

/* As the journal and captures store it. */
void block_encode(struct buffer *out, const struct block *block);
struct block *block_decode(const struct algo *algo, struct span encoded);

#endif
