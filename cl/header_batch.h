/* One batch of headers or of shares on its own queue: write orders into pinned memory, send them,
 * poll the lane, and read the results by index. Two or more batches keep a device busy. The engine
 * is built on these, and a program that has its headers in an array can use them directly. */
#ifndef CL_HEADER_BATCH_H
#define CL_HEADER_BATCH_H

#include "cl/header_layout.h"
#include "cl/workshop.h"
#include "hashcore/algo.h"

#define BATCH_WORKS_MAX 64

struct header_batch {
    struct lane lane;
    u32 capacity;
    struct mirror orders;   /* struct header_order or struct share_order */
    struct mirror hashes;   /* HASH_BYTES each */
    struct mirror verdicts; /* a byte each: `stamp`, plus 1 if the hash meets its target */
    u32 stamp; /* even, and new for each batch, so that older results cannot pass for its own */

    struct workshop *workshop;
    const struct algo *algo;
    struct kernel for_headers, for_shares;
    struct mirror places, works;
    struct {
        u64 serial, offset;
    } known_works[BATCH_WORKS_MAX];
    u64 works_size, works_sent;
    u32 work_count, place_count;
};

/* `batch` is zeroed. Close it even if this fails. */
bool header_batch_open(struct header_batch *batch, struct workshop *workshop,
                       const struct algo *algo, u32 capacity, struct failure *failure);
void header_batch_close(struct header_batch *batch);

/* Gets scratchpads for up to `wanted` orders, if they need any, and returns how many can be sent.
 */
u32 header_batch_reserve(struct header_batch *batch, u32 wanted);
/* Gives the scratchpads back, once the batch has finished. */
void header_batch_release(struct header_batch *batch);

/* Sets `offset` for a share_order; a work is uploaded only the first time. False if there is no
 * room for it until header_batch_forget_works, which may come only before a batch's first order. */
bool header_batch_place_work(struct header_batch *batch, const struct header_work *work,
                             u64 *offset);
void header_batch_forget_works(struct header_batch *batch);

bool header_batch_send(struct header_batch *batch, u32 count, bool of_shares,
                       struct failure *failure);

static inline bool header_batch_meets_target(const struct header_batch *batch, size_t index)
{
    return ((const u8 *)batch->verdicts.host)[index] & 1;
}

/* Whether the first `count` results were all written by the last batch sent. */
bool header_batch_is_fresh(const struct header_batch *batch, size_t count);

#endif
