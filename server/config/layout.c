#include "server/config/layout.h"

#include "server/config/config.h"

#define COIN_MAX 64
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char for_v1[] = "nomp", for_cryptonote[] = "cryptonote-nodejs-pool";

static void check_coin(const struct pool_config *pool, struct section *section)
{
    static const char allowed[] = CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789_.- ";
    const char *coin = pool->layout.coin;
    if (!*coin || coin[strspn(coin, allowed)] || strlen(coin) > COIN_MAX)
        section_mistake(section, "coin", "must be 1 to %d letters, digits, spaces and _ . -",
                        COIN_MAX);
    if (strcmp(pool->layout.name, for_v1) == 0 && strpbrk(coin, CAPITALS))
        section_mistake(section, "coin", "must be in lower case, as NOMP's keys are");
    for (const struct pool_config *other = pool - pool->index; other < pool; other++)
        if (other->layout.name && strcmp(other->layout.coin, coin) == 0)
            section_mistake(section, "coin", "the pool \"%s\" already writes the keys of \"%s\"",
                            other->name, coin);
}

void layout_config_read(struct pool_config *pool, struct section *section)
{
    const char *name = pool->layout.name = section_text(section, "layout", NULL);
    pool->layout.coin = section_text(section, "coin", pool->name);
    if (!name) {
        if (section_has(section, "coin"))
            section_mistake(section, "coin", "means nothing without a layout");
        return;
    }
    const char *fitting = pool->algo->family == FAMILY_HEADER ? for_v1 : for_cryptonote;
    if (strcmp(name, for_v1) != 0 && strcmp(name, for_cryptonote) != 0)
        section_mistake(section, "layout", "must be \"%s\" or \"%s\"", for_v1, for_cryptonote);
    else if (strcmp(name, fitting) != 0)
        section_mistake(section, "layout", "does not fit the stratum of %s; \"%s\" does",
                        pool->algo->name, fitting);
    check_coin(pool, section);
}
