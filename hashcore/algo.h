/* The algorithm table. */
#ifndef HASHCORE_ALGO_H
#define HASHCORE_ALGO_H

#include "hashcore/cryptonight/variant.h"
#include "hashcore/header/work.h"
#include "hashcore/item.h"

#define ALGO_MAX_INPUT CN_MAX_INPUT
#define ALGO_KNOWN_ANSWERS 4

enum { ALGO_COUNT = 29 };

/* The family decides how an algorithm is run, and which stratum dialect its miners speak. */
enum family { FAMILY_CRYPTONIGHT, FAMILY_RANDOMX, FAMILY_HEADER };

struct algo {
    const char *name;
    const char *aliases[10];
    enum family family;

    struct cn_variant cryptonight;
    /* Hashes of the bytes 0, 1, 2... at a height equal to their length, from xmrig, or for cn/gpu
     * from xmr-stak. The lengths are picked to reach every finaliser. */
    struct {
        u32 length;
        const char *hash;
    } known_answers[ALGO_KNOWN_ANSWERS];

    enum header_pow pow;
    u32 multiplier; /* by which miners make its difficulty 1 easier than Bitcoin's */
};

extern const struct algo algos[ALGO_COUNT];

static inline size_t algo_index(const struct algo *algo)
{
    return (size_t)(algo - algos);
}

static inline u32 algo_min_input(const struct algo *algo)
{
    return algo->family == FAMILY_HEADER ? HEADER_BYTES : CN_MIN_INPUT;
}

static inline u32 algo_max_input(const struct algo *algo)
{
    return algo->family == FAMILY_HEADER ? HEADER_BYTES : CN_MAX_INPUT;
}

static inline bool algo_needs_seed(const struct algo *algo)
{
    return algo->family == FAMILY_RANDOMX;
}

static inline bool algo_needs_height(const struct algo *algo)
{
    return algo->cryptonight.base == CN_BASE_R;
}

/* By name or alias, in any case. NULL if there is none. */
const struct algo *algo_find(const char *name);

#endif
