/* Open addressing. A slot is a state byte and then the key. */
#include "server/jobs/key_set.h"

#include "proto/memory.h"
#include "server/base/process.h"

#include <string.h>
#include <xxhash.h>

enum { EMPTY, HELD, RELEASED };
enum { FIRST_CAPACITY = 16 };

/* The key's slot, or the empty one where it would go. */
static uint8_t *find(const struct key_set *set, const uint8_t *key, size_t size)
{
    for (uint64_t at = XXH3_64bits_withSeed(key, size, set->seed);; at++) {
        uint8_t *slot = set->slots + (at & (set->capacity - 1)) * (1 + size);
        if (*slot == EMPTY || memcmp(slot + 1, key, size) == 0)
            return slot;
    }
}

static void grow(struct key_set *set, size_t size)
{
    struct key_set old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = NEW_ARRAY(uint8_t, set->capacity * (1 + size));
    if (old.capacity) /* miners pick the keys, so they must not be able to aim them */
        random_bytes(&set->seed, sizeof set->seed);
    for (size_t i = 0; i < old.capacity; i++) {
        const uint8_t *slot = old.slots + i * (1 + size);
        if (*slot != EMPTY)
            memcpy(find(set, slot + 1, size), slot, 1 + size);
    }
    free(old.slots);
}

bool key_set_has(const struct key_set *set, const uint8_t *key, size_t size)
{
    return set->capacity && *find(set, key, size) == HELD;
}

void key_set_hold(struct key_set *set, const uint8_t *key, size_t size)
{
    /* Between 40% and 80% full, by chance: sets that fill at one pace must not all grow in one
     * turn. */
    if (set->used >= (uint64_t)set->capacity * (100 + (set->seed + 100) % 101) / 250)
        grow(set, size);
    uint8_t *slot = find(set, key, size);
    set->used += *slot == EMPTY;
    *slot = HELD;
    memcpy(slot + 1, key, size);
}

void key_set_release(struct key_set *set, const uint8_t *key, size_t size)
{
    if (set->capacity)
        *find(set, key, size) = RELEASED;
}

void key_set_free(struct key_set *set)
{
    free(set->slots);
    *set = (struct key_set){0};
}
