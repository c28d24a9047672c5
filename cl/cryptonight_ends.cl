/* The first and last of CryptoNight's kernels. They take the longest to build and little time to
 * run, so one build serves every variant. */
#include "cl/cryptonight_layout.h"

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
    slot->walk = cn_walk_start(variant, state, order.input);
    slot->place = order.place;
    slot->target = order.target;
    slot->ticket = order.ticket;
    slot->program = order.program;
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
    cn_finish(variant, state, result.hash);
    result.meets_target = hash_meets_target(result.hash, slot->target);
    result.ticket = slot->ticket;
    results[index] = result;
}
