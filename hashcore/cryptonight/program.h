/* cn/r's program, which each height has its own of. Host and device interpret it, so a new block
 * needs nothing compiled. */
#ifndef HASHCORE_CRYPTONIGHT_PROGRAM_H
#define HASHCORE_CRYPTONIGHT_PROGRAM_H

#include "hashcore/dialect.h"

#define CN_PROGRAM_MAX 70
/* The first four registers are changed and kept. The rest are inputs. */
#define CN_VARIABLES 4
#define CN_REGISTERS 9

/* Marks in the top bit of an instruction's registers choose its action:
 *
 *     target   source
 *     marked   marked   multiply
 *     marked            add
 *              marked   rotate left
 *                       XOR */
#define CN_MARK 0x80000000u

/* target = target ACTION (source * factor + addend). A factor of -1 subtracts or rotates right. */
struct __attribute__((aligned(16))) cn_instruction {
    u32 target, source, factor, addend;
};

/* The two instructions of a pair read their registers before either writes, so they can overlap. */
struct cn_program {
    struct cn_instruction pairs[CN_PROGRAM_MAX + 1][2]; /* the one after the last is fetched too */
    u32 length;                                         /* in pairs */
};

/* A program and the room to run it in. Register i is registers[i * stride]. */
struct cn_machine {
#ifdef __OPENCL_C_VERSION__
    GROUP_MEM const struct cn_program *program;
#else
    const struct cn_script *script;
#endif
    GROUP_MEM u32 *registers;
    u32 stride;
};

INLINE GROUP_MEM u32 *cn_register(struct cn_machine machine, u32 number)
{
    u32 offset = number * machine.stride * 4; /* which loses the mark */
    return (GROUP_MEM u32 *)((GROUP_MEM u8 *)machine.registers + offset);
}

INLINE u32 cn_execute(struct cn_instruction instruction, u32 target, u32 source)
{
    u32 x = target, y = source * instruction.factor + instruction.addend;
    u32 product = x * y, sum = x + y, rotated = rotl32(x, y), mixed = x ^ y;
    u32 arithmetic = instruction.source & CN_MARK ? product : sum;
    u32 logic = instruction.source & CN_MARK ? rotated : mixed;
    return instruction.target & CN_MARK ? arithmetic : logic;
}

#ifdef __OPENCL_C_VERSION__

/* Each pair is fetched while the one before it runs, so that it waits only for its registers. */
INLINE void cn_run_half(struct cn_machine machine, bool second)
{
    u32 length = machine.program->length;
    u32 from = second ? length / 2 : 0, to = second ? length : length / 2;
    GROUP_MEM const struct cn_instruction *next = machine.program->pairs[from];
    struct cn_instruction coming[2] = {next[0], next[1]};
    UNROLL_FOURFOLD_ON_DEVICE
    for (u32 left = to - from; left; left--) {
        struct cn_instruction pair[2] = {coming[0], coming[1]};
        u32 targets[2], sources[2];
        next += 2;
        UNROLL
        for (u32 i = 0; i < 2; i++) {
            targets[i] = *cn_register(machine, pair[i].target);
            sources[i] = *cn_register(machine, pair[i].source);
        }
        UNROLL
        for (u32 i = 0; i < 2; i++) {
            coming[i] = next[i];
            *cn_register(machine, pair[i].target) = cn_execute(pair[i], targets[i], sources[i]);
        }
    }
}

#else

void cn_program_for_height(struct cn_program *program, u64 height);
void cn_script_run(const struct cn_script *script, u32 *registers);

/* A core runs ahead of its waits by itself. */
INLINE void cn_run_half(struct cn_machine machine, bool second)
{
    if (!second)
        cn_script_run(machine.script, machine.registers);
}

#endif

#endif
