/* What the parts of seeds.h share. Call these with the lock held, unless they say otherwise. */
#ifndef HASHCORE_RANDOMX_STORE_H
#define HASHCORE_RANDOMX_STORE_H

#include "hashcore/engine.h"
#include "hashcore/randomx/dataset.h"
#include "hashcore/randomx/owners.h"
#include "hashcore/randomx/seeds.h"

#include <pthread.h>

/* What no owner needs is freed when it has gone unused this long. */
#define IDLE_SECONDS 120.0

struct seed {
    struct seed *next;
    u8 key[HASH_BYTES];
    struct rx_tables tables;
    enum seed_role role;
    size_t users;  /* items, and the thread that fills its dataset */
    bool retiring; /* it takes no more items, and goes with its last user */
    bool dataset_refused;
    u64 hashes; /* while it was neither current nor next */
    double used_at;
};

struct seeds {
    struct seeds_callbacks callbacks;
    unsigned filler_count, thread_count;
    pthread_t threads[2];
    _Atomic enum fill_pace pace;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct randomx_policy policy;
    struct seed_owners owners;
    struct seed *first, *filling;
    struct queue waiting;
    u64 serial;
    bool cache_refused, closing;
};

struct seed *store_find(const struct seeds *seeds, const u8 *key);
bool store_deserves_dataset(const struct seeds *seeds, const struct seed *seed);

/* Moves to `ready` the items that have a cache, and leaves the others in `items`. */
void store_match(struct seeds *seeds, struct queue *items, struct queue *ready);

/* After anything has changed for the seed that is being filled. */
void store_set_pace(struct seeds *seeds);
void store_announce_change(struct seeds *seeds);
/* Memory comes free and seeds fall idle without notice, so it also returns after a while. */
void store_await_change(struct seeds *seeds);

/* For a seed without users. These three drop the lock while they free it. */
void store_free_dataset(struct seeds *seeds, struct seed *seed);
void store_free_seed(struct seeds *seeds, struct seed *seed);
/* Makes room for a seed with more of a claim. False if there is no such dataset. */
bool store_free_dataset_below(struct seeds *seeds, enum seed_role role);

/* With or without the lock. */
void store_tell(const struct seeds *seeds, enum seed_event event, const u8 *key);
u64 store_spare_beyond(const struct seeds *seeds, u64 margin);

/* The two threads. They take the lock themselves. */
void *keep_caches(void *argument);
void *keep_datasets(void *argument);

#endif
