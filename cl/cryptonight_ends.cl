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
    cn_walk_start(variant, &slot->walk, state, order.input);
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
    u8 hash[HASH_BYTES];
    cn_finish(variant, state, hash);
    for (u32 i = 0; i < HASH_BYTES; i++)
        results[index].hash[i] = hash[i];
    results[index].meets_target = hash_meets_target(hash, slot->target);
    results[index].ticket = slot->ticket;
}
