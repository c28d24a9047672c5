/* CryptoNight's kernels that use the scratchpad. They are built for one BASE and set of TWEAKS. */
#include "cl/cryptonight_layout.h"

INLINE struct cn_variant as_built(struct cn_variant variant)
{
    variant.base = BASE;
    variant.tweaks = TWEAKS;
    return variant;
}

/* Every work-item of the group must call this. */
INLINE void load_aes_tables(__local u32 *tables)
{
    for (u32 i = get_local_id(0); i < AES_TABLE_WORDS; i += get_local_size(0))
        tables[i] = aes_columns[i];
    group_wait();
}

/* Each `team` work-items share a slot. Teams beyond the last slot repeat its work, in the same
 * group, for loops in which the whole group must wait together. */
INLINE __global struct cn_slot *team_slot(__global struct cn_slot *slots, __global const u32 *list,
                                          u32 count, u32 team)
{
    return slots + list[min((u32)get_global_id(0) / team, count - 1)];
}

INLINE void run_streams(SLOT_PARAMETERS, ARENA_PARAMETERS, __local u32 *tables,
                        __local cell *relays, bool folds)
{
    load_aes_tables(tables);
    bool waits = folds ? cn_fold_blends(variant) : variant.tweaks & CN_HEAVY;
    if (!waits && get_global_id(0) / CN_STREAMS >= count)
        return;
    __global struct cn_slot *slot = team_slot(slots, list, count, CN_STREAMS);
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_streams streams = {tables, get_local_id(0) % CN_STREAMS, 1,
                                 relays + get_local_id(0) / CN_STREAMS * CN_RELAY_CELLS};
    if (folds)
        cn_fold(variant, streams, slot->state, scratchpad);
    else
        cn_fill(variant, streams, slot->state, scratchpad);
}

#define STREAM_KERNEL(name, folds) \
    __kernel void name(SLOT_PARAMETERS, ARENA_PARAMETERS) \
    { \
        __local u32 tables[AES_TABLE_WORDS]; \
        __local cell relays[CN_GROUP_MAX / CN_STREAMS * CN_RELAY_CELLS]; \
        run_streams(slots, list, count, as_built(variant), ARENA_ARGUMENTS, tables, relays, \
                    folds); \
    }

STREAM_KERNEL(fill, false)
STREAM_KERNEL(fold, true)

/* One slice of the main loop. Only one work-item in `spacing` has a hash: those that run in step
 * all wait for the slowest of their memory accesses, so the fewer of them the better. */
#ifndef WALKS_FLOATS
__kernel void walk(SLOT_PARAMETERS, ARENA_PARAMETERS, u32 iterations, u32 spacing,
                   __global const struct cn_program *programs)
{
    __local u32 tables[AES_TABLE_WORDS], registers[CN_REGISTERS * CN_GROUP_MAX];
    load_aes_tables(tables);
    if (get_global_id(0) / spacing >= count || get_global_id(0) % spacing)
        return;
    variant = as_built(variant);
    __global struct cn_slot *slot = team_slot(slots, list, count, spacing);
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_machine machine = {programs + slot->program, registers + get_local_id(0),
                                 CN_GROUP_MAX};
    struct cn_walk current = slot->walk;
    for (; iterations; iterations--) {
        cn_step_aes(variant, tables, machine, &current, scratchpad);
        cn_step_multiply(variant, &current, scratchpad);
        cn_step_divide(variant, &current, scratchpad);
    }
    cn_walk_keep(variant, &current, &slot->walk);
}
#else
/* One slice of cn/gpu's, with a work-item for each part. */
__kernel void walk(SLOT_PARAMETERS, ARENA_PARAMETERS, u32 iterations)
{
    __local struct cn_board boards[CN_GROUP_MAX / CN_PARTS];
    variant = as_built(variant);
    __global struct cn_slot *slot = team_slot(slots, list, count, CN_PARTS);
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_walk current = slot->walk;
    for (; iterations; iterations--)
        cn_step_floats(variant, &current, scratchpad, boards + get_local_id(0) / CN_PARTS,
                       get_local_id(0) % CN_PARTS, 1);
    if (get_local_id(0) % CN_PARTS == 0)
        cn_walk_keep(variant, &current, &slot->walk);
}
#endif
