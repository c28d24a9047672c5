/* Compiled once as it is and, on x86, once more with AES-NI. */
#include "hashcore/host.h"

#include "hashcore/algo.h"
#include "hashcore/cryptonight/script.h"
#include "hashcore/cryptonight/stages.h"

enum { SLICE_ITERATIONS = 8192 };

/* The hashes that a core interleaves. */
struct party {
    struct cn_walk walks[CN_MAX_WAYS];
    cell *scratchpads[CN_MAX_WAYS];
    struct cn_script scripts[CN_MAX_WAYS];
    u32 registers[CN_MAX_WAYS][CN_REGISTERS];
    unsigned ways;
};

INLINE struct cn_machine machine_of(struct party *party, unsigned way)
{
    return (struct cn_machine){&party->scripts[way], party->registers[way], 1};
}

/* `ways` is a constant in each use, so that the walks live in registers. */
INLINE void walk_in_registers(struct cn_variant variant, struct party *party, unsigned ways)
{
    struct cn_walk walks[CN_MAX_WAYS];
    cell *pads[CN_MAX_WAYS];
    UNROLL
    for (unsigned way = 0; way < ways; way++) {
        walks[way] = party->walks[way];
        pads[way] = party->scratchpads[way];
    }
    for (u32 left = variant.iterations; left; left--) {
        UNROLL
        for (unsigned way = 0; way < ways; way++)
            cn_step_aes(variant, aes_columns, machine_of(party, way), &walks[way], pads[way]);
        UNROLL
        for (unsigned way = 0; way < ways; way++)
            cn_step_multiply(variant, machine_of(party, way), &walks[way], pads[way]);
        UNROLL
        for (unsigned way = 0; way < ways; way++)
            cn_step_divide(variant, &walks[way], pads[way]);
    }
    UNROLL
    for (unsigned way = 0; way < ways; way++)
        cn_walk_keep(variant, &walks[way], &party->walks[way]);
}

INLINE void walk_in_memory(struct cn_variant variant, struct party *party)
{
    unsigned ways = party->ways;
    for (u32 left = variant.iterations; left; left--) {
        for (unsigned way = 0; way < ways; way++)
            cn_step_aes(variant, aes_columns, machine_of(party, way), &party->walks[way],
                        party->scratchpads[way]);
        for (unsigned way = 0; way < ways; way++)
            cn_step_multiply(variant, machine_of(party, way), &party->walks[way],
                             party->scratchpads[way]);
        for (unsigned way = 0; way < ways; way++)
            cn_step_divide(variant, &party->walks[way], party->scratchpads[way]);
    }
}

/* Without AES-NI, or under a sanitizer, loops of their own are not worth the time to compile. */
#if defined(__AES__) && !defined(ASSAY_SANITIZED)
#define SPECIALISES true
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SPECIALISES false
#define WIDEST_VECTORS
#endif

/* Rules that have loops of their own, unrolled for up to so many ways. With more, the walks would
 * not fit in registers anyway. */
static const struct {
    u32 base, tweaks, ways;
} specialities[] = {
    {CN_BASE_0, 0, CN_MAX_WAYS},
    {CN_BASE_1, 0, 4},
    {CN_BASE_1, CN_JOINED_STORE, 1},
    {CN_BASE_0, CN_DRIFT, 1},
    {CN_BASE_0, CN_HEAVY, 2},
    {CN_BASE_0, CN_HEAVY | CN_COMPLEMENTED, 2},
    {CN_BASE_1, CN_HEAVY | CN_JOINED_STORE | CN_CHAINED_AES, 1},
    {CN_BASE_2, 0, 2},
    {CN_BASE_2, CN_REVERSED, 2},
    {CN_BASE_R, 0, 0},
};

INLINE void walk_specially(struct cn_variant variant, struct party *party, unsigned unrolled_ways)
{
    UNROLL
    for (unsigned ways = 1; ways <= CN_MAX_WAYS; ways++)
        if (ways <= unrolled_ways && ways == party->ways)
            walk_in_registers(variant, party, ways);
    if (party->ways > unrolled_ways)
        walk_in_memory(variant, party);
}

static __attribute__((noinline)) void walk(struct cn_variant variant, struct party *party)
{
    UNROLL
    for (size_t i = 0; i < COUNT_OF(specialities); i++) {
        if (SPECIALISES && variant.base == specialities[i].base &&
            variant.tweaks == specialities[i].tweaks) {
            struct cn_variant constant = variant;
            constant.base = specialities[i].base;
            constant.tweaks = specialities[i].tweaks;
            walk_specially(constant, party, specialities[i].ways);
            return;
        }
    }
    walk_in_memory(variant, party);
}

/* Arithmetic sets its pace, not memory, so interleaving would gain nothing. */
static WIDEST_VECTORS void walk_floats(struct cn_variant variant, struct party *party)
{
    struct cn_board board;
    for (unsigned way = 0; way < party->ways; way++)
        for (u32 left = variant.iterations; left; left--)
            cn_step_floats(variant, &party->walks[way], party->scratchpads[way], &board, 0,
                           CN_PARTS);
}

static void breathe(struct breather breather)
{
    if (breather.call)
        breather.call(breather.context);
}

static void walk_in_slices(struct cn_variant variant, struct party *party, struct breather breather)
{
    struct cn_variant slice = variant;
    for (u32 left = variant.iterations; left; left -= slice.iterations) {
        slice.iterations = left < SLICE_ITERATIONS ? left : SLICE_ITERATIONS;
        (variant.base == CN_BASE_GPU ? walk_floats : walk)(slice, party);
        breathe(breather);
    }
}

void HOST_FUNCTION(const struct queue *items, void *scratchpads, struct breather breather)
{
    struct cn_variant variant = item_of(items->first)->algo->cryptonight;
    struct cn_streams streams = {.tables = aes_columns, .count = CN_STREAMS};
    u64 states[CN_MAX_WAYS][KECCAK_LANES];
    struct hash_item *taken[CN_MAX_WAYS];
    struct party party;
    unsigned ways = 0;
    for (struct link *link = items->first; link; link = link->next, ways++) {
        struct hash_item *item = taken[ways] = item_of(link);
        party.scratchpads[ways] =
            (cell *)scratchpads + (size_t)ways * variant.memory / sizeof(cell);
        keccak1600(item->input, item->length, states[ways]);
        cn_walk_start(variant, &party.walks[ways], states[ways], item->input);
        if (variant.base == CN_BASE_R)
            cn_script_for_height(&party.scripts[ways], item->height);
        cn_fill(variant, streams, states[ways], party.scratchpads[ways]);
        breathe(breather);
    }
    party.ways = ways;
    walk_in_slices(variant, &party, breather);
    for (unsigned way = 0; way < ways; way++) {
        cn_fold(variant, streams, states[way], party.scratchpads[way]);
        cn_finish(variant, states[way], taken[way]->hash);
        taken[way]->meets_target = hash_meets_target(taken[way]->hash, taken[way]->target);
        breathe(breather);
    }
}
