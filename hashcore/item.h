/* One hash to compute. From submission until it comes back, an item and the bytes it points to
 * belong to the engine. */
#ifndef HASHCORE_ITEM_H
#define HASHCORE_ITEM_H

#include "hashcore/queue.h"
#include "hashcore/target.h"

struct algo;
struct header_share;
struct header_work;
struct rx_tables;

struct hash_item {
    struct link link;
    const struct algo *algo;
    const u8 *input;
    u32 length;     /* within the algorithm's limits */
    u64 height;     /* of the block, for an algorithm that changes with it */
    const u8 *seed; /* HASH_BYTES, for RandomX */
    /* For an algorithm that hashes headers, these two can stand in for `input`. */
    const struct header_work *work;
    const struct header_share *share;
    u64 target;
    /* The hash that a miner says this input has, or NULL. Whoever sets it must check any other
     * result on the CPU. Without it, a device proves itself on a known answer beside the item. */
    const u8 *claim;
    /* For an urgent item that may well be forged, so that no other work stops for it. */
    bool is_suspect;

    u8 hash[HASH_BYTES];
    bool meets_target;

    /* The CPU engine's own. */
    bool urgent;
    struct rx_tables *tables;
};

static inline struct hash_item *item_of(struct link *link)
{
    return CONTAINER_OF(link, struct hash_item, link);
}

#endif
