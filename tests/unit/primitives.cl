#include "tests/unit/primitives.h"

__kernel void run_cases(__global struct primitive_case *cases)
{
    struct primitive_case test = cases[get_global_id(0)];
    run_primitive(&test);
    cases[get_global_id(0)] = test;
}
