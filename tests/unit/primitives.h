/* Runs any primitive on a test case, on the host or on a device. */
#ifndef TESTS_UNIT_PRIMITIVES_H
#define TESTS_UNIT_PRIMITIVES_H

#include "hashcore/cryptonight/stages.h"
#include "hashcore/primitives/whirlpool.h"

enum primitive { BLAKE256, GROESTL256, JH256, SKEIN512_256, KECCAK256, KECCAK1600, WHIRLPOOL };

struct primitive_case {
    u32 primitive, length;
    u8 input[408], output[200];
};

INLINE void run_primitive(struct primitive_case *test, whirlpool_table table)
{
    u64 lanes[KECCAK_LANES];
    switch (test->primitive) {
    case BLAKE256:
        blake256(test->input, test->length, test->output);
        break;
    case GROESTL256:
        groestl256(test->input, test->length, test->output);
        break;
    case JH256:
        jh256(test->input, test->length, test->output);
        break;
    case SKEIN512_256:
        skein512_256(test->input, test->length, test->output);
        break;
    case KECCAK256:
        keccak256(test->input, test->length, test->output);
        break;
    case WHIRLPOOL:
        whirlpool(table, test->input, test->length, lanes);
        store_words_le(test->output, lanes, 8);
        break;
    default:
        keccak1600(test->input, test->length, lanes);
        store_words_le(test->output, lanes, KECCAK_LANES);
    }
}

#endif
