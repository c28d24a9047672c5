#include "hashcore/randomx/owners.h"

#include <stdlib.h>
#include <string.h>

static bool names(const struct seed_owner *owner, enum seed_role role, const u8 *key)
{
    return owner->has[role] && memcmp(owner->keys[role], key, HASH_BYTES) == 0;
}

static void set(struct seed_owner *owner, enum seed_role role, const u8 *key)
{
    owner->has[role] = key != NULL;
    if (key)
        memcpy(owner->keys[role], key, HASH_BYTES);
}

bool owners_name(struct seed_owners *owners, size_t index, const u8 *current, const u8 *next)
{
    if (index >= owners->count) {
        struct seed_owner *list = reallocarray(owners->list, index + 1, sizeof *list);
        if (!list)
            return false;
        memset(list + owners->count, 0, (index + 1 - owners->count) * sizeof *list);
        *owners = (struct seed_owners){list, index + 1};
    }
    struct seed_owner *owner = &owners->list[index];
    if (owner->has[ROLE_CURRENT] && !names(owner, ROLE_CURRENT, current))
        set(owner, ROLE_PREVIOUS, owner->keys[ROLE_CURRENT]);
    set(owner, ROLE_CURRENT, current);
    set(owner, ROLE_NEXT, next);
    return true;
}

enum seed_role owners_role_of(const struct seed_owners *owners, const u8 *key)
{
    for (enum seed_role role = ROLE_CURRENT; role > ROLE_STRAY; role--)
        for (size_t i = 0; i < owners->count; i++)
            if (names(&owners->list[i], role, key))
                return role;
    return ROLE_STRAY;
}
