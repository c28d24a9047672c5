#include "server/ledger/worth.h"

#include <stdio.h>

const struct algo *algo_named(struct span name)
{
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)name.size, (const char *)name.data);
    return algo_find(text);
}

double hashes_per_difficulty(const struct algo *algo)
{
    return algo->family == FAMILY_HEADER ? 0x1p48 / 0xffff / algo->multiplier : 1;
}

double worth_of_difficulty(struct worth *memo, struct span algo)
{
    if (algo.size > sizeof memo->algo)
        return 1;
    if (algo.size != memo->algo_size || memcmp(algo.data, memo->algo, algo.size) != 0) {
        const struct algo *known = algo_named(algo);
        memcpy(memo->algo, algo.data, algo.size);
        memo->algo_size = algo.size;
        memo->unit = known ? hashes_per_difficulty(known) : 1;
    }
    return memo->unit;
}

double difficulty_reached(struct span hash, double unit)
{
    if (hash.size != HASH_BYTES)
        return 0;
    const u8 *bytes = hash.data;
    double top = (double)load64_le(bytes + 24) * 0x1p64 + (double)load64_le(bytes + 16) + 1;
    return 0x1p128 / (top * unit);
}
