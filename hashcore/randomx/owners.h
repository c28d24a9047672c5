/* Which RandomX seeds have been named, and as what. Not thread-safe. */
#ifndef HASHCORE_RANDOMX_OWNERS_H
#define HASHCORE_RANDOMX_OWNERS_H

#include "hashcore/target.h"

#include <stddef.h>

/* In rising order of their claim on memory. */
enum seed_role { ROLE_STRAY, ROLE_PREVIOUS, ROLE_NEXT, ROLE_CURRENT, ROLE_COUNT };

struct seed_owner {
    bool has[ROLE_COUNT];
    u8 keys[ROLE_COUNT][HASH_BYTES];
};

/* Zeroed to begin with. Free `list` at the end. */
struct seed_owners {
    struct seed_owner *list;
    size_t count;
};

/* `next` may be NULL. False if memory is short. */
bool owners_name(struct seed_owners *owners, size_t index, const u8 *current, const u8 *next);

/* The highest that any owner gives it. */
enum seed_role owners_role_of(const struct seed_owners *owners, const u8 *key);

#endif
