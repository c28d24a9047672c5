/* Compiled once as it is and, on x86, once more with AES-NI. */
#include "hashcore/host.h"

#include "hashcore/algo.h"
#include "hashcore/cryptonight/stages.h"

/* `ways` is a constant in each use, so that the walks live in registers. */
INLINE void walk_interleaved(struct cn_variant variant, u64 states[][KECCAK_LANES],
                             cell *const *scratchpads, unsigned ways)
{
    struct cn_walk walks[CN_MAX_WAYS];
    cell *pads[CN_MAX_WAYS];
    UNROLL
    for (unsigned way = 0; way < ways; way++) {
        walks[way] = cn_walk_start(states[way]);
        pads[way] = scratchpads[way];
    }
    for (u32 left = variant.iterations; left; left--) {
        UNROLL
        for (unsigned way = 0; way < ways; way++)
            cn_step_aes(variant, aes_columns, &walks[way], pads[way]);
        UNROLL
        for (unsigned way = 0; way < ways; way++)
            cn_step_multiply(variant, &walks[way], pads[way]);
    }
}

static void walk(struct cn_variant variant, u64 states[][KECCAK_LANES], cell *const *scratchpads,
                 unsigned ways)
{
    UNROLL
    for (unsigned constant = 1; constant <= CN_MAX_WAYS; constant++)
        if (ways == constant)
            walk_interleaved(variant, states, scratchpads, constant);
}

void HOST_FUNCTION(const struct queue *items, void *scratchpads)
{
    struct cn_variant variant = item_of(items->first)->algo->cryptonight;
    u64 states[CN_MAX_WAYS][KECCAK_LANES];
    cell *pads[CN_MAX_WAYS];
    struct hash_item *taken[CN_MAX_WAYS];
    unsigned ways = 0;
    for (struct link *link = items->first; link; link = link->next, ways++) {
        taken[ways] = item_of(link);
        pads[ways] = (cell *)scratchpads + (size_t)ways * variant.memory / sizeof(cell);
        keccak1600(taken[ways]->input, taken[ways]->length, states[ways]);
        cn_fill(variant, aes_columns, states[ways], pads[ways], 0, CN_STREAMS);
    }
    walk(variant, states, pads, ways);
    for (unsigned way = 0; way < ways; way++) {
        cn_fold(variant, aes_columns, states[way], pads[way], 0, CN_STREAMS);
        cn_finish(states[way], taken[way]->hash);
        taken[way]->meets_target = hash_meets_target(taken[way]->hash, taken[way]->target);
    }
}
