/* Compiled once as it is and, on x86, once more with AES-NI. */
#include "hashcore/cryptonight/host.h"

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

void CN_HOST_FUNCTION(struct hash_item *const *items, unsigned ways, void *scratchpads)
{
    struct cn_variant variant = items[0]->algo->cryptonight;
    u64 states[CN_MAX_WAYS][KECCAK_LANES];
    cell *pads[CN_MAX_WAYS];
    for (unsigned way = 0; way < ways; way++) {
        pads[way] = (cell *)scratchpads + (size_t)way * variant.memory / sizeof(cell);
        keccak1600(items[way]->input, items[way]->length, states[way]);
        cn_fill(variant, aes_columns, states[way], pads[way], 0, CN_STREAMS);
    }
    walk(variant, states, pads, ways);
    for (unsigned way = 0; way < ways; way++) {
        struct hash_item *item = items[way];
        cn_fold(variant, aes_columns, states[way], pads[way], 0, CN_STREAMS);
        cn_finish(states[way], item->hash);
        item->meets_target = hash_meets_target(item->hash, item->target);
    }
}
