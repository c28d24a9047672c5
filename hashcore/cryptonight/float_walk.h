/* cn/gpu's main loop, for host and device. The order of its operations is consensus.
 *
 * An iteration reads a line as four cells of four integers. Sixteen parts each put the cells, in an
 * order of their own, through the same arithmetic, column by column. Their results are merged into
 * the line and into the next address. A caller takes `parts` of them from `first_part`: a core
 * takes all, as lanes of its vectors, and a work-item takes one. */
#ifndef HASHCORE_CRYPTONIGHT_FLOAT_WALK_H
#define HASHCORE_CRYPTONIGHT_FLOAT_WALK_H

#include "hashcore/cryptonight/walk.h"

#define CN_PARTS 16
#define CN_LANES (ON_DEVICE ? 4 : 4 * CN_PARTS)

typedef u32 __attribute__((may_alias)) cn_line_word;

/* Where the parts of one hash leave things for each other. */
struct __attribute__((aligned(16))) cn_board {
    float results[4 * CN_PARTS]; /* by part and column */
    float cell_sums[CN_PARTS];   /* by cell and column */
    u32 changes[CN_PARTS];       /* likewise */
};

/* A part's order of cells, in the upper four digits, and its first carry in 128ths. */
TABLE u32 cn_part_recipes[CN_PARTS] = {
    0x0123ac, 0x0231a4, 0x0312ae, 0x0321af, 0x1023b7, 0x1230b3, 0x1302b1, 0x1320a7,
    0x2103b5, 0x2031a3, 0x2310a1, 0x2301a5, 0x3120a9, 0x3201ad, 0x3012ab, 0x3021bb,
};

/* A lane is one column of one part. */
struct cn_lanes {
    float operands[4][CN_LANES], feedback[CN_LANES], carry[CN_LANES];
    float numerator[CN_LANES], denominator[CN_LANES], total[CN_LANES];
};

INLINE float cn_term(float linear, float squared, u32 one)
{
    return cn_edit_float(linear * (squared * squared), 1 << 24, one << 23);
}

/* Adds a fraction of eight terms over eight to each lane's total. */
INLINE void cn_add_fractions(struct cn_lanes *lanes, u32 count, u32 one)
{
    UNROLL
    for (u32 term = 0; term < 8; term++) {
        /* The operands rotate four times, and then four times in reverse order. */
        u32 first = term < 4 ? term : 7 - term, stride = term < 4 ? 1 : 3;
        UNROLL_ON_DEVICE
        for (u32 i = 0; i < count; i++) {
            float carry = lanes->carry[i];
            float above = cn_term(lanes->operands[(first + stride) % 4][i] + carry,
                                  lanes->operands[first][i] * carry, one);
            float below = cn_term(lanes->operands[(first + 3 * stride) % 4][i] - carry,
                                  lanes->operands[(first + 2) % 4][i] * carry, one);
            lanes->numerator[i] = term ? lanes->numerator[i] + above : above;
            lanes->denominator[i] = term ? lanes->denominator[i] + below : below;
            lanes->carry[i] = carry + lanes->feedback[i] + 0.734375f +
                              cn_edit_float(above + below, CN_EXPONENT, one << 30);
        }
    }
    UNROLL_ON_DEVICE
    for (u32 i = 0; i < count; i++)
        lanes->total[i] +=
            lanes->numerator[i] / cn_edit_float(lanes->denominator[i], 1 << 23, 1 << 30);
}

INLINE void cn_compute_parts(const struct cn_walk *walk, DEVICE_MEM const cell *line,
                             GROUP_MEM struct cn_board *board, u32 first_part, u32 parts, u32 one)
{
    struct cn_lanes lanes;
    UNROLL
    for (u32 part = 0; part < parts; part++) {
        u32 recipe = cn_part_recipes[first_part + part];
        UNROLL_ON_DEVICE
        for (u32 k = 0; k < 4; k++) {
            cell operand = line[recipe >> (20 - 4 * k) & 3];
            UNROLL_ON_DEVICE
            for (u32 column = 0; column < 4; column++)
                lanes.operands[k][4 * part + column] = (float)(i32)cell_word(operand, column);
        }
        UNROLL_ON_DEVICE
        for (u32 column = 0; column < 4; column++) {
            lanes.feedback[4 * part + column] = walk->sums[column];
            lanes.carry[4 * part + column] = (float)(i32)(recipe & 255) * 0x1p-7f;
            lanes.total[4 * part + column] = 0;
        }
    }
    for (u32 fraction = 0; fraction < 4; fraction++)
        cn_add_fractions(&lanes, 4 * parts, one);
    UNROLL_ON_DEVICE
    for (u32 i = 0; i < 4 * parts; i++)
        board->results[4 * first_part + i] = cn_normalise(lanes.total[i]);
}

INLINE float cn_sum_column(GROUP_MEM const float *top)
{
    return (top[0] + top[4]) + (top[8] + top[12]);
}

/* What a word of the line is XORed with: its cell's four parts, the k-th rotated by k bytes. */
INLINE u32 cn_merge_word(GROUP_MEM struct cn_board *board, u32 word)
{
    GROUP_MEM const float *results = board->results + 16 * (word / 4);
    u32 column = word % 4, change = 0;
    UNROLL
    for (u32 k = 0; k < 4; k++) {
        u64 pair = cn_stretch(results[4 * k + column]) |
                   (u64)cn_stretch(results[4 * k + (column + 1) % 4]) << 32;
        change ^= (u32)(pair >> 8 * k);
    }
    board->changes[word] = change;
    board->cell_sums[word] = cn_sum_column(results + column);
    return change;
}

INLINE void cn_step_floats(struct cn_variant variant, struct cn_walk *walk,
                           DEVICE_MEM cell *scratchpad, GROUP_MEM struct cn_board *board,
                           u32 first_part, u32 parts)
{
    DEVICE_MEM cell *line = cn_cell(variant, scratchpad, walk->address, 0);
    /* Read before the wait, as another team of the group may be repeating this hash. */
    DEVICE_MEM cn_line_word *words = (DEVICE_MEM cn_line_word *)line + first_part;
    u32 before[CN_PARTS];
    UNROLL
    for (u32 i = 0; i < parts; i++)
        before[i] = words[i];
    /* A GPU clears and sets bits in one instruction only if a mask is in a register. So some are
     * made from a 1 that the compiler cannot know. */
    cn_compute_parts(walk, line, board, first_part, parts, variant.address_mask >> 6 & 1);
    group_wait();
    UNROLL
    for (u32 i = 0; i < parts; i++)
        words[i] = before[i] ^ cn_merge_word(board, first_part + i);
    group_wait();
    u32 address = 0;
    UNROLL
    for (u32 i = 0; i < CN_PARTS; i++)
        address ^= board->changes[i];
    UNROLL
    for (u32 column = 0; column < 4; column++) {
        float size = cn_edit_float(cn_sum_column(board->cell_sums + column), 1u << 31, 0);
        address ^= (u32)(i32)(size * 0x1p24f);
        walk->sums[column] = size * 0x1p-6f;
    }
    walk->address = address;
}

#endif
