/* The thread that builds datasets, one at a time. */
#include "hashcore/randomx/store.h"

/* Memory that must be left over, for later caches and for the server. */
#define DATASET_MARGIN ((u64)1 << 30)

static struct seed *next_dataset(const struct seeds *seeds)
{
    struct seed *best = NULL;
    for (struct seed *seed = seeds->first; seed; seed = seed->next)
        if (!seed->tables.dataset && store_deserves_dataset(seeds, seed) &&
            (!best || seed->role > best->role))
            best = seed;
    return best;
}

/* False if there is no memory for it. */
static bool try_dataset(struct seeds *seeds, struct seed *seed)
{
    pthread_mutex_unlock(&seeds->lock);
    randomx_dataset *dataset = rx_dataset_new(store_spare_beyond(seeds, DATASET_MARGIN));
    if (dataset &&
        rx_dataset_fill(dataset, seed->tables.cache, seeds->filler_count, &seeds->pace)) {
        seed->tables.dataset = dataset;
        store_tell(seeds, SEED_DATASET_READY, seed->key);
    } else if (dataset) {
        randomx_release_dataset(dataset);
    }
    pthread_mutex_lock(&seeds->lock);
    return dataset != NULL;
}

static bool build_dataset(struct seeds *seeds, struct seed *seed)
{
    seed->users++;
    seeds->filling = seed;
    store_set_pace(seeds);
    bool had_memory;
    do
        had_memory = try_dataset(seeds, seed);
    while (!had_memory && store_free_dataset_below(seeds, seed->role));
    if (!had_memory && !seed->dataset_refused)
        store_tell(seeds, SEED_DATASET_REFUSED, seed->key);
    seed->dataset_refused = !had_memory;
    seeds->filling = NULL;
    if (!--seed->users && seed->retiring)
        store_announce_change(seeds);
    return had_memory;
}

void *keep_datasets(void *argument)
{
    struct seeds *seeds = argument;
    pthread_mutex_lock(&seeds->lock);
    while (!seeds->closing) {
        struct seed *seed = next_dataset(seeds);
        if ((!seed || !build_dataset(seeds, seed)) && !seeds->closing)
            store_await_change(seeds);
    }
    pthread_mutex_unlock(&seeds->lock);
    return NULL;
}
