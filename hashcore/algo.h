/* The algorithm table. */
#ifndef HASHCORE_ALGO_H
#define HASHCORE_ALGO_H

#include "hashcore/cryptonight/variant.h"
#include "hashcore/item.h"

#define ALGO_MAX_INPUT CN_MAX_INPUT
#define ALGO_KNOWN_ANSWERS 4

enum { ALGO_COUNT = 1 };

struct algo {
    const char *name;
    const char *aliases[4];
    u32 min_input, max_input;
    struct cn_variant cryptonight;
    /* Hashes of the bytes 0, 1, 2... The lengths are picked to reach every finaliser. */
    struct {
        u32 length;
        const char *hash;
    } known_answers[ALGO_KNOWN_ANSWERS];
};

extern const struct algo algos[ALGO_COUNT];

static inline size_t algo_index(const struct algo *algo)
{
    return (size_t)(algo - algos);
}

/* By name or alias, in any case. NULL if there is none. */
const struct algo *algo_find(const char *name);

/* An item whose right result is known, to test an engine with. It must not move once made. */
struct probe {
    struct hash_item item;
    u8 input[ALGO_MAX_INPUT];
    u8 answer[HASH_BYTES];
};

/* Successive numbers go through the known answers, with targets just met and just missed. */
void probe_make(struct probe *probe, const struct algo *algo, unsigned number);
bool probe_passed(const struct probe *probe);

#endif
