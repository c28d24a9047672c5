/* Keeps RandomX's caches and datasets, and builds them on threads of its own. Items wait here for
 * their seed, so they hold up no others. Threads: any, apart from open and close. */
#ifndef HASHCORE_RANDOMX_SEEDS_H
#define HASHCORE_RANDOMX_SEEDS_H

#include "hashcore/failure.h"
#include "hashcore/randomx/machine.h"
#include "hashcore/randomx/policy.h"

/* The most caches kept for seeds that no owner has named. */
enum { STRAY_SEEDS_MAX = 2 };

struct seeds;

/* Each item that is admitted comes back through one of these, with no lock held. */
struct seeds_callbacks {
    /* Their `tables` are set, and last until seeds_release. It may run inside seeds_admit. */
    void (*ready)(void *context, struct queue *items);
    void (*refused)(void *context, struct queue *items); /* memory is short */
    void *context;
};

/* A dataset is filled by `threads` at once. */
struct seeds *seeds_open(unsigned threads, struct seeds_callbacks callbacks,
                         struct failure *failure);
/* Every item must have been released. */
void seeds_close(struct seeds *seeds);

/* Before any seed is named or item admitted. */
void seeds_set_policy(struct seeds *seeds, struct randomx_policy policy);

/* As cpu_engine_keep_seeds. */
bool seeds_keep(struct seeds *seeds, size_t owner, const u8 *current, const u8 *next);

enum seed_mode seeds_mode(struct seeds *seeds, const u8 *key);

/* Takes all of `items`. */
void seeds_admit(struct seeds *seeds, struct queue *items);

/* The items have the same `tables`, and stay the caller's. */
void seeds_release(struct seeds *seeds, const struct queue *items);

#endif
