/* The thread that builds caches, passes on the items that waited for them, and frees what is no
 * longer wanted. */
#include "hashcore/randomx/store.h"

#include <stdlib.h>
#include <string.h>

/* Memory that must be left over. */
#define CACHE_MARGIN ((u64)32 << 20)

static bool is_idle(const struct seed *seed)
{
    return !seed->users && monotonic_seconds() - seed->used_at > IDLE_SECONDS;
}

static bool free_one_unwanted(struct seeds *seeds)
{
    for (struct seed *seed = seeds->first; seed; seed = seed->next) {
        if ((seed->retiring && !seed->users) || (seed->role == ROLE_STRAY && is_idle(seed))) {
            store_free_seed(seeds, seed);
            return true;
        }
        if (seed->role < ROLE_NEXT && seed->tables.dataset && is_idle(seed)) {
            store_free_dataset(seeds, seed);
            return true;
        }
    }
    return false;
}

static bool free_cache_up_to(struct seeds *seeds, enum seed_role role)
{
    for (enum seed_role lower = ROLE_STRAY; lower <= role; lower++)
        for (struct seed *seed = seeds->first; seed; seed = seed->next)
            if (seed->role == lower && !seed->users) {
                store_free_seed(seeds, seed);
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
    store_set_pace(seeds);
    return false;
}

static const u8 *first_awaited(struct seeds *seeds, bool only_urgent)
{
    struct link *link;
    QUEUE_FOREACH (link, &seeds->waiting) {
        const struct hash_item *item = item_of(link);
        if ((item->urgent || !only_urgent) && !store_find(seeds, item->seed) &&
            (owners_role_of(&seeds->owners, item->seed) != ROLE_STRAY || has_room_for_stray(seeds)))
            return item->seed;
    }
    return NULL;
}

static const u8 *first_missing(const struct seeds *seeds, enum seed_role role)
{
    for (size_t i = 0; i < seeds->owners.count; i++) {
        const struct seed_owner *owner = &seeds->owners.list[i];
        if (owner->has[role] && !store_find(seeds, owner->keys[role]))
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
    randomx_cache *cache = seed ? rx_cache_new(key, store_spare_beyond(seeds, CACHE_MARGIN)) : NULL;
    if (cache)
        store_tell(seeds, SEED_CACHE_READY, key);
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
    store_announce_change(seeds);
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
        bool hopeless = !store_find(seeds, key) && owners_role_of(&seeds->owners, key) <= role;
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
            store_free_dataset_below(seeds, role == ROLE_STRAY ? ROLE_NEXT : ROLE_COUNT))
            continue;
        if (role == ROLE_STRAY && has_busy_stray(seeds))
            return false;
        if (!seeds->cache_refused)
            store_tell(seeds, SEED_CACHE_REFUSED, key);
        seeds->cache_refused = true;
        refuse_up_to(seeds, role);
        return false;
    }
    seeds->cache_refused = false;
    return true;
}

static bool has_retired(const struct seeds *seeds)
{
    const struct seed *seed = seeds->first;
    while (seed && (!seed->retiring || seed->users))
        seed = seed->next;
    return seed != NULL;
}

void *keep_caches(void *argument)
{
    struct seeds *seeds = argument;
    pthread_mutex_lock(&seeds->lock);
    while (!seeds->closing) {
        struct queue ready = {0};
        store_match(seeds, &seeds->waiting, &ready);
        if (ready.first) {
            hand_over(seeds, seeds->callbacks.ready, &ready);
        } else if (!free_one_unwanted(seeds)) {
            const u8 *key = next_cache(seeds);
            if ((key ? !build_cache(seeds, key) : !has_retired(seeds)) && !seeds->closing)
                store_await_change(seeds);
        }
    }
    pthread_mutex_unlock(&seeds->lock);
    return NULL;
}
