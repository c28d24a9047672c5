/* The stages of CryptoNight that use the scratchpad, built for one BASE and set of TWEAKS.
 *
 * They are one kernel so that they can share a compute unit. A GPU may split a unit's memory
 * between cache and local memory to suit a kernel, and keep out any that would split it otherwise.
 */
#include "cl/cryptonight_layout.h"

/* What one stage needs beside the AES tables. */
union room {
    cell relays[CN_GROUP_MAX / CN_STREAMS * CN_RELAY_CELLS];
    struct cn_board boards[CN_GROUP_MAX / CN_PARTS];
#ifdef RUNS_PROGRAMS
    struct {
        struct cn_program program;
        u32 registers[CN_REGISTERS * CN_GROUP_MAX];
    } machines;
#endif
};

/* Each `team` work-items share a slot. Teams beyond the last slot repeat its work, in the same
 * group, for loops in which the whole group must wait together. */
INLINE __global struct cn_slot *team_slot(__global struct cn_slot *slots, __global const u32 *list,
                                          u32 count, u32 team)
{
    return slots + list[min((u32)get_global_id(0) / team, count - 1)];
}

INLINE void run_streams(SLOT_PARAMETERS, ARENA_PARAMETERS, aes_tables tables,
                        __local union room *room, bool folds)
{
    bool waits = folds ? cn_fold_blends(variant) : variant.tweaks & CN_HEAVY;
    if (!waits && get_global_id(0) / CN_STREAMS >= count)
        return;
    __global struct cn_slot *slot = team_slot(slots, list, count, CN_STREAMS);
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_streams streams = {tables, get_local_id(0) % CN_STREAMS, 1,
                                 room->relays + get_local_id(0) / CN_STREAMS * CN_RELAY_CELLS};
    if (folds)
        cn_fold(variant, streams, slot->state, scratchpad);
    else
        cn_fill(variant, streams, slot->state, scratchpad);
}

/* The group's hashes are spread evenly over its work-items. Those that run in step all wait for the
 * slowest of their memory accesses, so the fewer of them have a hash the better. */
INLINE void walk(SLOT_PARAMETERS, ARENA_PARAMETERS, aes_tables tables, __local union room *room,
                 u32 iterations, __global const struct cn_program *programs)
{
    __global const u32 *bounds = list + count + get_group_id(0);
    u32 hashes = bounds[1] - bounds[0], id = get_local_id(0), size = get_local_size(0);
    u32 member = id * hashes / size;
    struct cn_machine machine = {0};
#ifdef RUNS_PROGRAMS /* read from global memory, it would queue behind the scratchpads' misses */
    if (id == 0)
        room->machines.program = programs[slots[list[bounds[0]]].program];
    group_wait();
    machine.program = &room->machines.program;
    machine.registers = room->machines.registers + id;
    machine.stride = CN_GROUP_MAX;
#endif
    if ((id + 1) * hashes / size == member)
        return;
    __global struct cn_slot *slot = slots + list[bounds[0] + member];
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_walk current = slot->walk;
    for (; iterations; iterations--) {
        cn_step_aes(variant, tables, machine, &current, scratchpad);
        cn_step_multiply(variant, machine, &current, scratchpad);
        cn_step_divide(variant, &current, scratchpad);
    }
    cn_walk_keep(variant, &current, &slot->walk);
}

INLINE void walk_floats(SLOT_PARAMETERS, ARENA_PARAMETERS, __local union room *room, u32 iterations)
{
    __global struct cn_slot *slot = team_slot(slots, list, count, CN_PARTS);
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_walk current = slot->walk;
    for (; iterations; iterations--)
        cn_step_floats(variant, &current, scratchpad, room->boards + get_local_id(0) / CN_PARTS,
                       get_local_id(0) % CN_PARTS, 1);
    if (get_local_id(0) % CN_PARTS == 0)
        cn_walk_keep(variant, &current, &slot->walk);
}

__kernel void run_stage(SLOT_PARAMETERS, ARENA_PARAMETERS, struct cn_task task,
                        __global const struct cn_program *programs)
{
    __local u32 all_tables[AES_TABLE_WORDS];
    __local union room room;
    for (u32 i = get_local_id(0); i < AES_TABLE_WORDS; i += get_local_size(0))
        all_tables[i] = aes_columns[i / AES_COPIES];
    group_wait();
    aes_tables tables = all_tables + get_local_id(0) % AES_COPIES;
    variant.base = BASE;
    variant.tweaks = TWEAKS;
    if (task.stage == CN_FILL)
        run_streams(slots, list, count, variant, ARENA_ARGUMENTS, tables, &room, false);
    else if (task.stage == CN_FOLD)
        run_streams(slots, list, count, variant, ARENA_ARGUMENTS, tables, &room, true);
    else if (variant.base == CN_BASE_GPU)
        walk_floats(slots, list, count, variant, ARENA_ARGUMENTS, &room, task.iterations);
    else
        walk(slots, list, count, variant, ARENA_ARGUMENTS, tables, &room, task.iterations,
             programs);
}
