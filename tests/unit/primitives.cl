#include "tests/unit/primitives.h"

__kernel void run_cases(__global struct primitive_case *cases)
{
    struct primitive_case test = cases[get_global_id(0)];
    __local u64 table[WHIRLPOOL_TABLE_WORDS]; /* a group is one work-item */
    for (u32 i = 0; i < WHIRLPOOL_TABLE_WORDS; i++)
        table[i] = whirlpool_row[i];
    run_primitive(&test, table);
    cases[get_global_id(0)] = test;
}
