/* The keys of the shares that one job has taken, to find duplicates. It is exact and never evicts;
 * the caller bounds it. A zeroed set is empty. All keys of a set have one size. */
#ifndef SERVER_JOBS_KEY_SET_H
#define SERVER_JOBS_KEY_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct key_set {
    uint8_t *slots;
    uint64_t seed;
    uint32_t capacity;
    uint32_t used; /* slots, counting released keys */
};

bool key_set_has(const struct key_set *set, const uint8_t *key, size_t size);
void key_set_hold(struct key_set *set, const uint8_t *key, size_t size);
/* `key` must be held, unless the set has been freed since. */
void key_set_release(struct key_set *set, const uint8_t *key, size_t size);
void key_set_free(struct key_set *set);

#endif
