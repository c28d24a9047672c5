/* CryptoNight variants with the same base and tweaks run the same code, so tests need only one. */
#ifndef TESTS_UNIT_RULES_H
#define TESTS_UNIT_RULES_H

#include "hashcore/algo.h"

static inline bool brings_new_rules(const struct algo *algo)
{
    for (const struct algo *earlier = algos; earlier < algo; earlier++)
        if (earlier->cryptonight.base == algo->cryptonight.base &&
            earlier->cryptonight.tweaks == algo->cryptonight.tweaks)
            return false;
    return algo->family == FAMILY_CRYPTONIGHT;
}

#endif
