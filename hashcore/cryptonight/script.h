/* cn/r's program in the form that suits a core. A core predicts its way through the same branches
 * at every iteration, so each instruction jumps to code that has the variables in registers. */
#ifndef HASHCORE_CRYPTONIGHT_SCRIPT_H
#define HASHCORE_CRYPTONIGHT_SCRIPT_H

#include "hashcore/cryptonight/program.h"

struct cn_script {
    struct cn_line {
        const void *code;
        u32 source, addend;
    } lines[CN_PROGRAM_MAX + 1];
};

void cn_script_for_height(struct cn_script *script, u64 height);

#endif
