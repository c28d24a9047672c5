/* cn/r's program, which each height has its own of. Host and device interpret it, so a new block
 * needs nothing compiled. */
#ifndef HASHCORE_CRYPTONIGHT_PROGRAM_H
#define HASHCORE_CRYPTONIGHT_PROGRAM_H

#include "hashcore/dialect.h"

#define CN_PROGRAM_MAX 70
/* The first four registers are changed and kept. The rest are inputs. */
#define CN_VARIABLES 4
#define CN_REGISTERS 9

enum cn_action { CN_MULTIPLY = 1, CN_ADD = 2, CN_ROTATE = 4, CN_XOR = 8 };

/* target = target ACTION (source * sign + addend). The sign makes subtractions and rotations to
 * the right. */
struct __attribute__((aligned(16))) cn_instruction {
    u32 target, source;
    u32 action_and_sign; /* an enum cn_action, and the top bit for minus */
    u32 addend;
};

struct cn_program {
    struct cn_instruction instructions[CN_PROGRAM_MAX];
    u32 length;
};

/* A program and the room to run it in. Register i is registers[i * stride]. */
struct cn_machine {
    DEVICE_MEM const struct cn_program *program;
    GROUP_MEM u32 *registers;
    u32 stride;
};

/* No branch depends on an instruction, so work-items with different programs stay in step. */
INLINE void cn_run_program(struct cn_machine machine)
{
    DEVICE_MEM const struct cn_instruction *next = machine.program->instructions;
    for (u32 left = machine.program->length; left; left--) {
        struct cn_instruction instruction = *next++;
        GROUP_MEM u32 *target = machine.registers + instruction.target * machine.stride;
        u32 x = *target, y = machine.registers[instruction.source * machine.stride];
        u32 action = instruction.action_and_sign;
        y = ((i32)action < 0 ? -y : y) + instruction.addend;
        u32 product = x * y, sum = x + y, rotated = rotl32(x, y), mixed = x ^ y;
        u32 arithmetic = action & CN_MULTIPLY ? product : sum;
        u32 logic = action & CN_ROTATE ? rotated : mixed;
        *target = action & (CN_MULTIPLY | CN_ADD) ? arithmetic : logic;
    }
}

#ifndef __OPENCL_C_VERSION__
void cn_program_for_height(struct cn_program *program, u64 height);
#endif

#endif
