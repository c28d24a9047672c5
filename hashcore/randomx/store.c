#include "hashcore/randomx/store.h"

#include <stdlib.h>
#include <string.h>

enum {
    RETRY_SECONDS = 1,
    /* A seed that is neither current nor next earns a dataset once it has cost about as much. */
    HASHES_WORTH_A_DATASET = 1500,
    /* With this many items for each thread, light mode is not keeping up. */
    BACKLOG_TO_HURRY = 16,
};

struct seed *store_find(const struct seeds *seeds, const u8 *key)
{
    struct seed *seed = seeds->first;
    while (seed && memcmp(seed->key, key, HASH_BYTES) != 0)
        seed = seed->next;
    return seed;
}

void store_tell(const struct seeds *seeds, enum seed_event event, const u8 *key)
{
    if (seeds->policy.tell)
        seeds->policy.tell(event, key);
}

u64 store_spare_beyond(const struct seeds *seeds, u64 margin)
{
    u64 spare = seeds->policy.spare_memory ? seeds->policy.spare_memory() : UINT64_MAX;
    return spare > margin ? spare - margin : 0;
}

bool store_deserves_dataset(const struct seeds *seeds, const struct seed *seed)
{
    return seeds->policy.datasets && !seed->retiring &&
           (seed->role >= ROLE_NEXT || (seed->hashes >= HASHES_WORTH_A_DATASET &&
                                        monotonic_seconds() - seed->used_at < IDLE_SECONDS));
}

void store_set_pace(struct seeds *seeds)
{
    const struct seed *seed = seeds->filling;
    if (seed)
        seeds->pace = seeds->closing || !store_deserves_dataset(seeds, seed) ? FILL_ABANDONED
                      : seed->users > BACKLOG_TO_HURRY * seeds->filler_count ? FILL_HURRIED
                                                                             : FILL_GENTLY;
}

void store_announce_change(struct seeds *seeds)
{
    store_set_pace(seeds);
    pthread_cond_broadcast(&seeds->changed);
}

void store_await_change(struct seeds *seeds)
{
    if (!seeds->first && !seeds->cache_refused) {
        pthread_cond_wait(&seeds->changed, &seeds->lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += RETRY_SECONDS;
    pthread_cond_timedwait(&seeds->changed, &seeds->lock, &until);
}

void store_match(struct seeds *seeds, struct queue *items, struct queue *ready)
{
    struct queue all = queue_take(items);
    for (struct link *link; (link = queue_pop(&all));) {
        struct hash_item *item = item_of(link);
        struct seed *seed = store_find(seeds, item->seed);
        bool usable = seed && (!seed->retiring || item->urgent);
        if (usable) {
            seed->users++;
            item->tables = &seed->tables;
        }
        queue_push(usable ? ready : items, link);
    }
    store_set_pace(seeds);
}

void store_free_dataset(struct seeds *seeds, struct seed *seed)
{
    randomx_dataset *dataset = seed->tables.dataset;
    u8 key[HASH_BYTES];
    memcpy(key, seed->key, HASH_BYTES);
    seed->tables.dataset = NULL;
    seed->hashes = 0;
    pthread_mutex_unlock(&seeds->lock);
    randomx_release_dataset(dataset);
    store_tell(seeds, SEED_DATASET_FREED, key);
    pthread_mutex_lock(&seeds->lock);
}

void store_free_seed(struct seeds *seeds, struct seed *seed)
{
    struct seed **place = &seeds->first;
    while (*place != seed)
        place = &(*place)->next;
    *place = seed->next;
    if (seed->tables.dataset)
        store_free_dataset(seeds, seed);
    pthread_mutex_unlock(&seeds->lock);
    randomx_release_cache(seed->tables.cache);
    store_tell(seeds, SEED_CACHE_FREED, seed->key);
    free(seed);
    pthread_mutex_lock(&seeds->lock);
}

bool store_free_dataset_below(struct seeds *seeds, enum seed_role role)
{
    for (enum seed_role lower = ROLE_STRAY; lower < role; lower++)
        for (struct seed *seed = seeds->first; seed; seed = seed->next)
            if (seed->role == lower && seed->tables.dataset && !seed->users) {
                store_free_dataset(seeds, seed);
                return true;
            }
    return false;
}
