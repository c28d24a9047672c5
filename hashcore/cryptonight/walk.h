/* The main loop of every variant but cn/gpu, for host and device. An iteration is cn_step_aes,
 * cn_step_multiply and cn_step_divide. They are apart so that a core can start one step of several
 * hashes before it waits for any.
 *
 * Callers make the variant's base and tweaks constants, so that each pays only for its own. */
#ifndef HASHCORE_CRYPTONIGHT_WALK_H
#define HASHCORE_CRYPTONIGHT_WALK_H

#include "hashcore/bytes.h"
#include "hashcore/cryptonight/arithmetic.h"
#include "hashcore/cryptonight/program.h"
#include "hashcore/cryptonight/variant.h"
#include "hashcore/primitives/aes.h"

/* All that the main loop carries from one step to the next. */
struct cn_walk {
    cell b, c, older_b;
    u64 a_low, a_high;
    u64 salt;    /* base 1 XORs it into the second store, bases 2 and R into the multiplier */
    u32 address; /* of the next iteration, where that is not `a` */
    u32 root;    /* base 2 */
    u32 variables[CN_VARIABLES]; /* base R */
    float sums[4];               /* CN_DRIFT and cn/gpu */
};

INLINE void cn_walk_start(struct cn_variant variant, DEVICE_MEM struct cn_walk *start,
                          const u64 *state, const u8 *input)
{
    struct cn_walk walk = {
        .b = CELL(state[2] ^ state[6], state[3] ^ state[7]),
        .older_b = CELL(state[8] ^ state[10], state[9] ^ state[11]),
        .a_low = state[0] ^ state[4],
        .a_high = state[1] ^ state[5],
        .root = (u32)state[13],
    };
    walk.salt =
        variant.base == CN_BASE_1 ? load64_le(input + 35) ^ state[24] : state[12] ^ state[13] << 32;
    walk.address = variant.base == CN_BASE_GPU ? (u32)state[0] >> 8 : (u32)walk.a_low;
    for (u32 i = 0; i < CN_VARIABLES; i++)
        walk.variables[i] = cell_word(CELL(state[12], state[13]), i);
    *start = walk;
}

/* Stores only what the variant changes, so that a device need not hold the rest in registers. */
INLINE void cn_walk_keep(struct cn_variant variant, const struct cn_walk *walk,
                         DEVICE_MEM struct cn_walk *kept)
{
    bool floats = variant.base == CN_BASE_GPU;
    if (!floats) {
        kept->b = walk->b;
        kept->a_low = walk->a_low;
        kept->a_high = walk->a_high;
    }
    if (cn_shuffles(variant)) {
        kept->older_b = walk->older_b;
        kept->salt = walk->salt;
        kept->root = walk->root;
    }
    if (floats || variant.tweaks & CN_HEAVY)
        kept->address = walk->address;
    UNROLL
    for (u32 i = 0; i < 4; i++) {
        if (variant.base == CN_BASE_R)
            kept->variables[i] = walk->variables[i];
        if (floats || variant.tweaks & CN_DRIFT)
            kept->sums[i] = walk->sums[i];
    }
}

/* The cell that `word` addresses, or with `beside` of 1 to 3 another in the same line. */
INLINE DEVICE_MEM cell *cn_cell(struct cn_variant variant, DEVICE_MEM cell *scratchpad, u64 word,
                                u32 beside)
{
    u32 offset = ((u32)word & variant.address_mask) ^ 16 * beside;
    return (DEVICE_MEM cell *)((DEVICE_MEM u8 *)scratchpad + offset);
}

INLINE void cn_load_line(struct cn_variant variant, DEVICE_MEM cell *scratchpad, u64 word,
                         cell line[4])
{
    UNROLL
    for (u32 i = 0; i < 4; i++)
        line[i] = i == 0 || cn_shuffles(variant) ? *cn_cell(variant, scratchpad, word, i) : line[0];
}

/* Stores the three cells beside the addressed one. */
INLINE void cn_shuffle(struct cn_variant variant, struct cn_walk *walk, DEVICE_MEM cell *scratchpad,
                       u64 word, const cell line[4])
{
    bool reversed = variant.tweaks & CN_REVERSED;
    *cn_cell(variant, scratchpad, word, 1) = (reversed ? line[1] : line[3]) + walk->older_b;
    *cn_cell(variant, scratchpad, word, 2) = (reversed ? line[3] : line[1]) + walk->b;
    *cn_cell(variant, scratchpad, word, 3) = line[2] + CELL(walk->a_low, walk->a_high);
    if (variant.base == CN_BASE_R)
        walk->c ^= line[1] ^ line[2] ^ line[3];
}

/* The program needs nothing from memory, so half of it runs during each wait for a line. */
INLINE void cn_start_program(struct cn_walk *walk, struct cn_machine machine)
{
    u32 *variables = walk->variables;
    u32 initial[CN_REGISTERS] = {variables[0],
                                 variables[1],
                                 variables[2],
                                 variables[3],
                                 (u32)walk->a_low,
                                 (u32)walk->a_high,
                                 cell_word(walk->b, 0),
                                 cell_word(walk->older_b, 0),
                                 cell_word(walk->older_b, 2)};
    walk->salt = (variables[0] + variables[1]) | (u64)(variables[2] + variables[3]) << 32;
    UNROLL
    for (u32 i = 0; i < CN_REGISTERS; i++)
        *cn_register(machine, i) = initial[i];
    cn_run_half(machine, false);
}

INLINE void cn_finish_program(struct cn_walk *walk, struct cn_machine machine)
{
    cn_run_half(machine, true);
    UNROLL
    for (u32 i = 0; i < CN_VARIABLES; i++)
        walk->variables[i] = *cn_register(machine, i);
}

INLINE cell cn_drift(struct cn_walk *walk, cell block)
{
    u32 noise[4];
    UNROLL
    for (u32 i = 0; i < 4; i++) {
        float x = (float)(i32)cell_word(block, i) + walk->sums[i];
        noise[i] = cn_stretch(cn_normalise(walk->sums[i]));
        walk->sums[i] += cn_normalise(x * x * x);
    }
    return block ^ cell_of_words(noise);
}

INLINE cell cn_chained_aes_round(aes_tables tables, cell block, cell key)
{
    u32 input[4], output[4];
    UNROLL
    for (u32 i = 0; i < 4; i++)
        input[i] = ~cell_word(block, i);
    UNROLL
    for (u32 i = 0; i < 4; i++) {
        output[i] = aes_output_column(tables, input, i) ^ cell_word(key, i);
        input[i] ^= output[i];
    }
    return cell_of_words(output);
}

/* Base 1 flips bits 4 and 5 of byte 11, as its bits 0, 4 and 5 decide. */
INLINE cell cn_flip_bits(cell stored)
{
    u32 byte = cell_word(stored, 2) >> 24, odd = byte & 1;
    u32 flips = odd ? byte >> 1 & 0x10 : 0x10 | (byte << 1 & 0x20);
    return stored ^ CELL((u64)0, (u64)flips << 24);
}

INLINE void cn_step_aes(struct cn_variant variant, aes_tables tables, struct cn_machine machine,
                        struct cn_walk *walk, DEVICE_MEM cell *scratchpad)
{
    u64 address = variant.tweaks & CN_HEAVY ? walk->address : walk->a_low;
    cell line[4], a = CELL(walk->a_low, walk->a_high);
    cn_load_line(variant, scratchpad, address, line);
    if (variant.base == CN_BASE_R)
        cn_start_program(walk, machine);
    if (variant.tweaks & CN_DRIFT)
        line[0] = cn_drift(walk, line[0]);
    walk->c = variant.tweaks & CN_CHAINED_AES ? cn_chained_aes_round(tables, line[0], a)
                                              : aes_round(tables, line[0], a);
    if (cn_shuffles(variant))
        cn_shuffle(variant, walk, scratchpad, address, line);
    cell stored = walk->b ^ walk->c;
    *cn_cell(variant, scratchpad, address, 0) =
        variant.base == CN_BASE_1 ? cn_flip_bits(stored) : stored;
}

/* Base 2's salt for the next iteration. */
INLINE void cn_divide_and_root(struct cn_walk *walk)
{
    u64 dividend = CELL_HIGH(walk->c);
    u32 divisor = (cell_word(walk->c, 0) + 2 * walk->root) | 0x80000001;
    u32 quotient = (u32)(dividend / divisor), remainder = (u32)dividend - quotient * divisor;
    u64 both = quotient | (u64)remainder << 32;
    walk->root = cn_root(CELL_LOW(walk->c) + both);
    walk->salt = both ^ (u64)walk->root << 32;
}

INLINE void cn_step_multiply(struct cn_variant variant, struct cn_machine machine,
                             struct cn_walk *walk, DEVICE_MEM cell *scratchpad)
{
    u64 address = CELL_LOW(walk->c);
    cell line[4];
    cn_load_line(variant, scratchpad, address, line);
    u64 salt = cn_shuffles(variant) ? walk->salt : 0;
    if (variant.base == CN_BASE_2)
        cn_divide_and_root(walk);
    if (variant.base == CN_BASE_R)
        cn_finish_program(walk, machine);
    u64 factor = CELL_LOW(line[0]) ^ salt;
    u64 low = multiply_high(address, factor), high = address * factor;
    if (variant.base == CN_BASE_2) {
        line[1] ^= CELL(low, high);
        low ^= CELL_LOW(line[2]);
        high ^= CELL_HIGH(line[2]);
    }
    if (cn_shuffles(variant))
        cn_shuffle(variant, walk, scratchpad, address, line);
    if (variant.base == CN_BASE_R) {
        walk->a_low ^= walk->variables[2] | (u64)walk->variables[3] << 32;
        walk->a_high ^= walk->variables[0] | (u64)walk->variables[1] << 32;
    }
    low += walk->a_low;
    high += walk->a_high;
    u64 disguise =
        (variant.base == CN_BASE_1 ? walk->salt : 0) ^ (variant.tweaks & CN_JOINED_STORE ? low : 0);
    *cn_cell(variant, scratchpad, address, 0) = CELL(low, high ^ disguise);
    walk->a_low = low ^ factor;
    walk->a_high = high ^ CELL_HIGH(line[0]);
    if (cn_shuffles(variant))
        walk->older_b = walk->b;
    walk->b = walk->c;
}

INLINE void cn_step_divide(struct cn_variant variant, struct cn_walk *walk,
                           DEVICE_MEM cell *scratchpad)
{
    if (!(variant.tweaks & CN_HEAVY))
        return;
    DEVICE_MEM cell *place = cn_cell(variant, scratchpad, walk->a_low, 0);
    cell operands = *place;
    u32 divisor = cell_word(operands, 2);
    u64 quotient = cn_signed_quotient(CELL_LOW(operands), (i32)(divisor | 5));
    *place = operands ^ CELL(quotient, (u64)0);
    walk->address = (variant.tweaks & CN_COMPLEMENTED ? ~divisor : divisor) ^ (u32)quotient;
}

#endif
