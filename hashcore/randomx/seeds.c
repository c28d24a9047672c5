#include "hashcore/randomx/seeds.h"

#include "hashcore/randomx/store.h"

#include <stdlib.h>
#include <string.h>

bool seeds_keep(struct seeds *seeds, size_t owner, const u8 *current, const u8 *next)
{
    pthread_mutex_lock(&seeds->lock);
    bool named = owners_name(&seeds->owners, owner, current, next);
    for (struct seed *seed = seeds->first; seed; seed = seed->next) {
        enum seed_role role = owners_role_of(&seeds->owners, seed->key);
        if (role != seed->role)
            seed->retiring = role == ROLE_STRAY;
        seed->role = role;
    }
    store_announce_change(seeds);
    pthread_mutex_unlock(&seeds->lock);
    return named;
}

enum seed_mode seeds_mode(struct seeds *seeds, const u8 *key)
{
    pthread_mutex_lock(&seeds->lock);
    const struct seed *seed = store_find(seeds, key);
    enum seed_mode mode = SEED_ABSENT;
    if (seed && seed->tables.dataset)
        mode = SEED_FULL;
    else if (seed)
        mode = store_deserves_dataset(seeds, seed) && !seed->dataset_refused ? SEED_FILLING
                                                                             : SEED_LIGHT;
    pthread_mutex_unlock(&seeds->lock);
    return mode;
}

void seeds_admit(struct seeds *seeds, struct queue *items)
{
    struct queue ready = {0};
    pthread_mutex_lock(&seeds->lock);
    store_match(seeds, items, &ready);
    if (items->first)
        store_announce_change(seeds);
    queue_append(&seeds->waiting, items);
    pthread_mutex_unlock(&seeds->lock);
    if (ready.first)
        seeds->callbacks.ready(seeds->callbacks.context, &ready);
}

void seeds_release(struct seeds *seeds, const struct queue *items)
{
    struct seed *seed = CONTAINER_OF(item_of(items->first)->tables, struct seed, tables);
    pthread_mutex_lock(&seeds->lock);
    seed->users -= items->count;
    seed->hashes += seed->role < ROLE_NEXT ? items->count : 0;
    seed->used_at = monotonic_seconds();
    if (!seed->users && (seed->retiring || seeds->waiting.first))
        store_announce_change(seeds);
    store_set_pace(seeds);
    pthread_mutex_unlock(&seeds->lock);
}

void seeds_set_policy(struct seeds *seeds, struct randomx_policy policy)
{
    pthread_mutex_lock(&seeds->lock);
    seeds->policy = policy;
    pthread_mutex_unlock(&seeds->lock);
}

void seeds_close(struct seeds *seeds)
{
    pthread_mutex_lock(&seeds->lock);
    seeds->closing = true;
    store_announce_change(seeds);
    pthread_mutex_unlock(&seeds->lock);
    while (seeds->thread_count)
        pthread_join(seeds->threads[--seeds->thread_count], NULL);
    seeds->policy.tell = NULL;
    pthread_mutex_lock(&seeds->lock);
    while (seeds->first)
        store_free_seed(seeds, seeds->first);
    pthread_mutex_unlock(&seeds->lock);
    free(seeds->owners.list);
    free(seeds);
}

struct seeds *seeds_open(unsigned threads, struct seeds_callbacks callbacks,
                         struct failure *failure)
{
    struct seeds *seeds = malloc(sizeof *seeds);
    if (!seeds) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *seeds = (struct seeds){.callbacks = callbacks,
                            .filler_count = threads,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    void *(*const jobs[])(void *) = {keep_caches, keep_datasets};
    for (; seeds->thread_count < COUNT_OF(jobs); seeds->thread_count++) {
        int error = pthread_create(&seeds->threads[seeds->thread_count], NULL,
                                   jobs[seeds->thread_count], seeds);
        if (error) {
            failure_set(failure, "cannot start a hashing thread: %s", strerror(error));
            seeds_close(seeds);
            return NULL;
        }
    }
    return seeds;
}
