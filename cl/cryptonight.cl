/* CryptoNight's kernels. Each works on the `count` slots whose numbers are in `list`. */
#include "cl/cryptonight_layout.h"

#define SLOT_PARAMETERS __global struct cn_slot *slots, __global const u32 *list, u32 count

/* Every work-item of the group must call this. */
INLINE void load_aes_tables(__local u32 *tables)
{
    for (u32 i = get_local_id(0); i < AES_TABLE_WORDS; i += get_local_size(0))
        tables[i] = aes_columns[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

__kernel void absorb(SLOT_PARAMETERS, __global const struct cn_order *orders)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    struct cn_order order = orders[index];
    __global struct cn_slot *slot = slots + list[index];
    u64 state[KECCAK_LANES];
    keccak1600(order.input, order.length, state);
    for (u32 i = 0; i < KECCAK_LANES; i++)
        slot->state[i] = state[i];
    slot->walk = cn_walk_start(slot->state);
    slot->place = order.place;
    slot->target = order.target;
}

__kernel void fill(SLOT_PARAMETERS, struct cn_variant variant, ARENA_PARAMETERS)
{
    __local u32 tables[AES_TABLE_WORDS];
    load_aes_tables(tables);
    u32 index = get_global_id(0) / CN_STREAMS, stream = get_global_id(0) % CN_STREAMS;
    if (index >= count)
        return;
    __global struct cn_slot *slot = slots + list[index];
    cn_fill(variant, tables, slot->state, arena_address(slot->place, ARENA_ARGUMENTS), stream, 1);
}

/* One slice of the main loop. Only one work-item in `spacing` has a hash: those that run in step
 * all wait for the slowest of their memory accesses, so the fewer of them the better. */
__kernel void walk(SLOT_PARAMETERS, struct cn_variant variant, ARENA_PARAMETERS, u32 iterations,
                   u32 spacing)
{
    __local u32 tables[AES_TABLE_WORDS];
    load_aes_tables(tables);
    u32 index = get_global_id(0) / spacing;
    if (index >= count || get_global_id(0) % spacing)
        return;
    __global struct cn_slot *slot = slots + list[index];
    __global cell *scratchpad = arena_address(slot->place, ARENA_ARGUMENTS);
    struct cn_walk current = slot->walk;
    for (; iterations; iterations--) {
        cn_step_aes(variant, tables, &current, scratchpad);
        cn_step_multiply(variant, &current, scratchpad);
    }
    slot->walk = current;
}

__kernel void fold(SLOT_PARAMETERS, struct cn_variant variant, ARENA_PARAMETERS)
{
    __local u32 tables[AES_TABLE_WORDS];
    load_aes_tables(tables);
    u32 index = get_global_id(0) / CN_STREAMS, stream = get_global_id(0) % CN_STREAMS;
    if (index >= count)
        return;
    __global struct cn_slot *slot = slots + list[index];
    cn_fold(variant, tables, slot->state, arena_address(slot->place, ARENA_ARGUMENTS), stream, 1);
}

__kernel void finish(SLOT_PARAMETERS, __global struct cn_result *results)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    __global struct cn_slot *slot = slots + list[index];
    u64 state[KECCAK_LANES];
    for (u32 i = 0; i < KECCAK_LANES; i++)
        state[i] = slot->state[i];
    struct cn_result result;
    cn_finish(state, result.hash);
    result.meets_target = hash_meets_target(result.hash, slot->target);
    results[index] = result;
}
