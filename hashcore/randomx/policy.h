/* What the CPU engine may build for RandomX, and how it tells of that. */
#ifndef HASHCORE_RANDOMX_POLICY_H
#define HASHCORE_RANDOMX_POLICY_H

#include "hashcore/target.h"

enum seed_mode {
    SEED_ABSENT,
    SEED_FILLING, /* in light mode, with a dataset to come */
    SEED_LIGHT,
    SEED_FULL,
};

enum seed_event {
    SEED_CACHE_READY,
    SEED_CACHE_REFUSED, /* for want of memory; told once until a cache is built again */
    SEED_CACHE_FREED,
    SEED_DATASET_READY,
    SEED_DATASET_REFUSED, /* told once for a seed */
    SEED_DATASET_FREED,
};

/* Zeroed, it is light mode, with no limit and no news. The functions run on the engine's threads
 * and must not call it. */
struct randomx_policy {
    bool datasets;
    u64 (*spare_memory)(void); /* bytes that the process could still take */
    void (*tell)(enum seed_event event, const u8 seed[HASH_BYTES]);
};

#endif
