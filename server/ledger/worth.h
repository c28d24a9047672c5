/* Difficulties in hashes. A CryptoNote difficulty counts hashes; a Stratum V1 one does not. */
#ifndef SERVER_LEDGER_WORTH_H
#define SERVER_LEDGER_WORTH_H

#include "hashcore/algo.h"
#include "proto/fields.h"

/* NULL if this release does not know it. */
const struct algo *algo_named(struct span name);

/* The hashes that a share of difficulty 1 takes, on average. */
double hashes_per_difficulty(const struct algo *algo);

/* Remembers the last algorithm looked up. Zeroed to begin with. */
struct worth {
    char algo[32];
    size_t algo_size;
    double unit;
};

/* hashes_per_difficulty by name; 1 for an algorithm that is not known. */
double worth_of_difficulty(struct worth *memo, struct span algo);

/* The highest difficulty that `hash` meets, where difficulty 1 is `unit` hashes. 0 without a hash.
 */
double difficulty_reached(struct span hash, double unit);

#endif
