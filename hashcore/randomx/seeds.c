#include "hashcore/randomx/seeds.h"

#include "hashcore/engine.h"
#include "hashcore/randomx/dataset.h"
#include "hashcore/randomx/owners.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Memory that must be left over. A dataset leaves room for later caches and for the server. */
#define CACHE_MARGIN ((u64)32 << 20)
#define DATASET_MARGIN ((u64)1 << 30)
/* What no owner needs is freed when it has gone unused this long. */
#define IDLE_SECONDS 120.0

enum {
    RETRY_SECONDS = 1,
    /* A seed that is neither current nor next earns a dataset once it has cost about as much. */
    HASHES_WORTH_A_DATASET = 1500,
    /* With this many items for each thread, light mode is not keeping up. */
    BACKLOG_TO_HURRY = 16,
};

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

static struct seed *find(const struct seeds *seeds, const u8 *key)
{
    struct seed *seed = seeds->first;
    while (seed && memcmp(seed->key, key, HASH_BYTES) != 0)
        seed = seed->next;
    return seed;
}

static void tell(const struct seeds *seeds, enum seed_event event, const u8 *key)
{
    if (seeds->policy.tell)
        seeds->policy.tell(event, key);
}

static u64 spare_beyond(const struct seeds *seeds, u64 margin)
{
    u64 spare = seeds->policy.spare_memory ? seeds->policy.spare_memory() : UINT64_MAX;
    return spare > margin ? spare - margin : 0;
}

static bool is_idle(const struct seed *seed)
{
    return !seed->users && monotonic_seconds() - seed->used_at > IDLE_SECONDS;
}

static bool deserves_dataset(const struct seeds *seeds, const struct seed *seed)
{
    return seeds->policy.datasets && !seed->retiring &&
           (seed->role >= ROLE_NEXT || (seed->hashes >= HASHES_WORTH_A_DATASET &&
                                        monotonic_seconds() - seed->used_at < IDLE_SECONDS));
}

static void set_pace(struct seeds *seeds)
{
    const struct seed *seed = seeds->filling;
    if (seed)
        seeds->pace = seeds->closing || !deserves_dataset(seeds, seed)       ? FILL_ABANDONED
                      : seed->users > BACKLOG_TO_HURRY * seeds->filler_count ? FILL_HURRIED
                                                                             : FILL_GENTLY;
}

static void announce_change(struct seeds *seeds)
{
    set_pace(seeds);
    pthread_cond_broadcast(&seeds->changed);
}

/* Memory comes free and seeds fall idle without notice, so it also returns after a while. */
static void await_change(struct seeds *seeds)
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

/* Moves to `ready` the items that have a cache, and leaves the others in `items`. */
static void match(struct seeds *seeds, struct queue *items, struct queue *ready)
{
    struct queue all = queue_take(items);
    for (struct link *link; (link = queue_pop(&all));) {
        struct hash_item *item = item_of(link);
        struct seed *seed = find(seeds, item->seed);
        bool usable = seed && (!seed->retiring || item->urgent);
        if (usable) {
            seed->users++;
            item->tables = &seed->tables;
        }
        queue_push(usable ? ready : items, link);
    }
    set_pace(seeds);
}

/* The two below are for a seed without users, and drop the lock while they free it. */
static void free_dataset(struct seeds *seeds, struct seed *seed)
{
    randomx_dataset *dataset = seed->tables.dataset;
    u8 key[HASH_BYTES];
    memcpy(key, seed->key, HASH_BYTES);
    seed->tables.dataset = NULL;
    seed->hashes = 0;
    pthread_mutex_unlock(&seeds->lock);
    randomx_release_dataset(dataset);
    tell(seeds, SEED_DATASET_FREED, key);
    pthread_mutex_lock(&seeds->lock);
}

static void free_seed(struct seeds *seeds, struct seed *seed)
{
    struct seed **place = &seeds->first;
    while (*place != seed)
        place = &(*place)->next;
    *place = seed->next;
    if (seed->tables.dataset)
        free_dataset(seeds, seed);
    pthread_mutex_unlock(&seeds->lock);
    randomx_release_cache(seed->tables.cache);
    tell(seeds, SEED_CACHE_FREED, seed->key);
    free(seed);
    pthread_mutex_lock(&seeds->lock);
}

static bool free_one_unwanted(struct seeds *seeds)
{
    for (struct seed *seed = seeds->first; seed; seed = seed->next) {
        if ((seed->retiring && !seed->users) || (seed->role == ROLE_STRAY && is_idle(seed))) {
            free_seed(seeds, seed);
            return true;
        }
        if (seed->role < ROLE_NEXT && seed->tables.dataset && is_idle(seed)) {
            free_dataset(seeds, seed);
            return true;
        }
    }
    return false;
}

/* To make room for one that has more of a claim. */
static bool free_dataset_below(struct seeds *seeds, enum seed_role role)
{
    for (enum seed_role lower = ROLE_STRAY; lower < role; lower++)
        for (struct seed *seed = seeds->first; seed; seed = seed->next)
            if (seed->role == lower && seed->tables.dataset && !seed->users) {
                free_dataset(seeds, seed);
                return true;
            }
    return false;
}

static bool free_cache_up_to(struct seeds *seeds, enum seed_role role)
{
    for (enum seed_role lower = ROLE_STRAY; lower <= role; lower++)
        for (struct seed *seed = seeds->first; seed; seed = seed->next)
            if (seed->role == lower && !seed->users) {
                free_seed(seeds, seed);
                return true;
            }
    return false;
}

/* Without room, it has the stray that was used longest ago make way, however busy that is. */
static bool has_room_for_stray(struct seeds *seeds)
{
    size_t count = 0;
    struct seed *oldest = NULL;
    for (struct seed *seed = seeds->first; seed; seed = seed->next) {
        if (seed->role != ROLE_STRAY)
            continue;
        count++;
        if (!oldest || seed->retiring || (!oldest->retiring && seed->used_at < oldest->used_at))
            oldest = seed;
    }
    if (count < STRAY_SEEDS_MAX)
        return true;
    oldest->retiring = true;
    set_pace(seeds);
    return false;
}

static const u8 *first_awaited(struct seeds *seeds, bool only_urgent)
{
    struct link *link;
    QUEUE_FOREACH (link, &seeds->waiting) {
        const struct hash_item *item = item_of(link);
        if ((item->urgent || !only_urgent) && !find(seeds, item->seed) &&
            (owners_role_of(&seeds->owners, item->seed) != ROLE_STRAY || has_room_for_stray(seeds)))
            return item->seed;
    }
    return NULL;
}

static const u8 *first_missing(const struct seeds *seeds, enum seed_role role)
{
    for (size_t i = 0; i < seeds->owners.count; i++) {
        const struct seed_owner *owner = &seeds->owners.list[i];
        if (owner->has[role] && !find(seeds, owner->keys[role]))
            return owner->keys[role];
    }
    return NULL;
}

/* While memory is short, a cache that nobody waits for must not keep items from their answer. */
static const u8 *next_cache(struct seeds *seeds)
{
    const u8 *key = first_awaited(seeds, true);
    if (!key && seeds->cache_refused)
        key = first_awaited(seeds, false);
    key = key ? key : first_missing(seeds, ROLE_CURRENT);
    key = key ? key : first_missing(seeds, ROLE_NEXT);
    return key ? key : first_awaited(seeds, false);
}

static bool try_cache(struct seeds *seeds, const u8 *key)
{
    pthread_mutex_unlock(&seeds->lock);
    struct seed *seed = calloc(1, sizeof *seed);
    randomx_cache *cache = seed ? rx_cache_new(key, spare_beyond(seeds, CACHE_MARGIN)) : NULL;
    if (cache)
        tell(seeds, SEED_CACHE_READY, key);
    pthread_mutex_lock(&seeds->lock);
    if (!cache) {
        free(seed);
        return false;
    }
    memcpy(seed->key, key, HASH_BYTES);
    seed->tables.cache = cache;
    seed->tables.serial = ++seeds->serial;
    seed->role = owners_role_of(&seeds->owners, key);
    seed->used_at = monotonic_seconds();
    seed->next = seeds->first;
    seeds->first = seed;
    announce_change(seeds);
    return true;
}

static void hand_over(struct seeds *seeds, void (*callback)(void *, struct queue *),
                      struct queue *items)
{
    pthread_mutex_unlock(&seeds->lock);
    callback(seeds->callbacks.context, items);
    pthread_mutex_lock(&seeds->lock);
}

/* A cache with no more of a claim would fare no better. */
static void refuse_up_to(struct seeds *seeds, enum seed_role role)
{
    struct queue all = queue_take(&seeds->waiting), refused = {0};
    for (struct link *link; (link = queue_pop(&all));) {
        const u8 *key = item_of(link)->seed;
        bool hopeless = !find(seeds, key) && owners_role_of(&seeds->owners, key) <= role;
        queue_push(hopeless ? &refused : &seeds->waiting, link);
    }
    if (refused.first)
        hand_over(seeds, seeds->callbacks.refused, &refused);
}

static bool has_busy_stray(const struct seeds *seeds)
{
    const struct seed *seed = seeds->first;
    while (seed && (seed->role != ROLE_STRAY || !seed->users))
        seed = seed->next;
    return seed != NULL;
}

/* False if it must be tried again later. */
static bool build_cache(struct seeds *seeds, const u8 *wanted)
{
    u8 key[HASH_BYTES];
    memcpy(key, wanted, HASH_BYTES);
    enum seed_role role = owners_role_of(&seeds->owners, key);
    while (!try_cache(seeds, key)) {
        if (free_cache_up_to(seeds, role == ROLE_STRAY ? role : role - 1) ||
            free_dataset_below(seeds, role == ROLE_STRAY ? ROLE_NEXT : ROLE_COUNT))
            continue;
        if (role == ROLE_STRAY && has_busy_stray(seeds))
            return false;
        if (!seeds->cache_refused)
            tell(seeds, SEED_CACHE_REFUSED, key);
        seeds->cache_refused = true;
        refuse_up_to(seeds, role);
        return false;
    }
    seeds->cache_refused = false;
    return true;
}

static bool has_unwanted(const struct seeds *seeds)
{
    const struct seed *seed = seeds->first;
    while (seed && (!seed->retiring || seed->users))
        seed = seed->next;
    return seed != NULL;
}

static void *keep_caches(void *argument)
{
    struct seeds *seeds = argument;
    pthread_mutex_lock(&seeds->lock);
    while (!seeds->closing) {
        struct queue ready = {0};
        match(seeds, &seeds->waiting, &ready);
        if (ready.first) {
            hand_over(seeds, seeds->callbacks.ready, &ready);
        } else if (!free_one_unwanted(seeds)) {
            const u8 *key = next_cache(seeds);
            if ((key ? !build_cache(seeds, key) : !has_unwanted(seeds)) && !seeds->closing)
                await_change(seeds);
        }
    }
    pthread_mutex_unlock(&seeds->lock);
    return NULL;
}

static struct seed *next_dataset(const struct seeds *seeds)
{
    struct seed *best = NULL;
    for (struct seed *seed = seeds->first; seed; seed = seed->next)
        if (!seed->tables.dataset && deserves_dataset(seeds, seed) &&
            (!best || seed->role > best->role))
            best = seed;
    return best;
}

/* False if there is no memory for it. */
static bool try_dataset(struct seeds *seeds, struct seed *seed)
{
    pthread_mutex_unlock(&seeds->lock);
    randomx_dataset *dataset = rx_dataset_new(spare_beyond(seeds, DATASET_MARGIN));
    if (dataset &&
        rx_dataset_fill(dataset, seed->tables.cache, seeds->filler_count, &seeds->pace)) {
        seed->tables.dataset = dataset;
        tell(seeds, SEED_DATASET_READY, seed->key);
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
    set_pace(seeds);
    bool had_memory;
    do
        had_memory = try_dataset(seeds, seed);
    while (!had_memory && free_dataset_below(seeds, seed->role));
    if (!had_memory && !seed->dataset_refused)
        tell(seeds, SEED_DATASET_REFUSED, seed->key);
    seed->dataset_refused = !had_memory;
    seeds->filling = NULL;
    if (!--seed->users && seed->retiring)
        announce_change(seeds);
    return had_memory;
}

static void *keep_datasets(void *argument)
{
    struct seeds *seeds = argument;
    pthread_mutex_lock(&seeds->lock);
    while (!seeds->closing) {
        struct seed *seed = next_dataset(seeds);
        if ((!seed || !build_dataset(seeds, seed)) && !seeds->closing)
            await_change(seeds);
    }
    pthread_mutex_unlock(&seeds->lock);
    return NULL;
}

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
    announce_change(seeds);
    pthread_mutex_unlock(&seeds->lock);
    return named;
}

enum seed_mode seeds_mode(struct seeds *seeds, const u8 *key)
{
    pthread_mutex_lock(&seeds->lock);
    const struct seed *seed = find(seeds, key);
    enum seed_mode mode = SEED_ABSENT;
    if (seed && seed->tables.dataset)
        mode = SEED_FULL;
    else if (seed)
        mode = deserves_dataset(seeds, seed) && !seed->dataset_refused ? SEED_FILLING : SEED_LIGHT;
    pthread_mutex_unlock(&seeds->lock);
    return mode;
}

void seeds_admit(struct seeds *seeds, struct queue *items)
{
    struct queue ready = {0};
    pthread_mutex_lock(&seeds->lock);
    match(seeds, items, &ready);
    if (items->first)
        announce_change(seeds);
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
        announce_change(seeds);
    set_pace(seeds);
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
    announce_change(seeds);
    pthread_mutex_unlock(&seeds->lock);
    while (seeds->thread_count)
        pthread_join(seeds->threads[--seeds->thread_count], NULL);
    seeds->policy.tell = NULL;
    pthread_mutex_lock(&seeds->lock);
    while (seeds->first)
        free_seed(seeds, seeds->first);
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
