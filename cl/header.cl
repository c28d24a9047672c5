/* The kernels for one header algorithm, POW. Each work-item takes one order. */
#include "cl/header_layout.h"
#include "hashcore/header/stages.h"

#define BATCH_PARAMETERS \
    u32 count, u32 stamp, __global u64 *hashes, __global u8 *verdicts, \
        __global const struct arena_place *places, ARENA_PARAMETERS

/* Every work-item of the group must call this. */
INLINE void load_table(__local u64 *table)
{
    if (POW != POW_WHIRLPOOLX)
        return;
    for (u32 i = get_local_id(0); i < WHIRLPOOL_TABLE_WORDS; i += get_local_size(0))
        table[i] = whirlpool_row[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void judge(u32 header[1][HEADER_WORDS], u64 target, whirlpool_table table, BATCH_PARAMETERS)
{
    u32 index = get_global_id(0);
    __global struct scrypt_block *scratchpad = 0;
    if (POW == POW_SCRYPT) {
        scratchpad = arena_address(places[index / SCRYPT_PADS_IN_PLACE], ARENA_ARGUMENTS);
        scratchpad += index % SCRYPT_PADS_IN_PLACE * SCRYPT_BLOCKS;
    }
    u8 hash[1][HASH_BYTES];
    hash_headers(POW, table, scratchpad, header, hash, 1);
    UNROLL
    for (u32 i = 0; i < 4; i++)
        hashes[4 * index + i] = load64_le(hash[0] + 8 * i);
    verdicts[index] = (u8)(stamp | hash_meets_target(hash[0], target));
}

__kernel void judge_headers(__global const struct header_order *orders, BATCH_PARAMETERS)
{
    __local u64 table[WHIRLPOOL_TABLE_WORDS];
    load_table(table);
    if (get_global_id(0) >= count)
        return;
    __global const struct header_order *order = orders + get_global_id(0);
    u32 header[1][HEADER_WORDS];
    UNROLL
    for (u32 i = 0; i < HEADER_WORDS; i++)
        header[0][i] = swap32(order->header[i]);
    judge(header, order->target, table, count, stamp, hashes, verdicts, places, ARENA_ARGUMENTS);
}

__kernel void judge_shares(__global const u8 *works, __global const struct share_order *orders,
                           BATCH_PARAMETERS)
{
    __local u64 table[WHIRLPOOL_TABLE_WORDS];
    load_table(table);
    if (get_global_id(0) >= count)
        return;
    __global const struct share_order *order = orders + get_global_id(0);
    share_pointer share = &order->share;
    u32 header[1][HEADER_WORDS];
    build_headers(header, (__global const struct header_work *)(works + order->work), &share, 1);
    judge(header, order->target, table, count, stamp, hashes, verdicts, places, ARENA_ARGUMENTS);
}
