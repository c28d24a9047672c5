/* Derives cn/r's program from a height. Operations are drawn at random and kept if they suit a
 * model processor; the model is consensus, down to which random bytes it throws away. */
#include "hashcore/cryptonight/program.h"

#include "hashcore/primitives/blake256.h"

#include <string.h>

enum { PROGRAM_MIN = 60, CYCLES = 45, UNITS = 3, LONGEST_IDLE = 7, LAST_INPUT = CN_REGISTERS - 1 };
enum { DRAWS_MAX = 256, OVERRUNS_MAX = 64, INPUT_VERSION = 255 };

enum operation { TIMES, PLUS, MINUS, RIGHT, LEFT, EXCLUSIVE_OR };

static const struct {
    unsigned cycles, chip_cycles; /* on the model processor, and on a chip made for the job */
    u32 target_mark, source_mark, factor; /* of its instruction */
} operations[] = {
    [TIMES] = {3, 3, CN_MARK, CN_MARK, 1}, [PLUS] = {2, 1, CN_MARK, 0, 1},
    [MINUS] = {1, 1, CN_MARK, 0, -1u},     [RIGHT] = {2, 1, 0, CN_MARK, -1u},
    [LEFT] = {2, 1, 0, CN_MARK, 1},        [EXCLUSIVE_OR] = {1, 1, 0, 0, 1},
};

struct dice {
    u8 bytes[32];
    unsigned used;
};

struct step {
    enum operation operation;
    unsigned target, source;
    u32 addend;
};

struct draft {
    struct step steps[CN_PROGRAM_MAX];
    unsigned length;
};

struct model {
    struct model_register {
        unsigned ready, chip_ready; /* the cycle from which its value is known */
        unsigned version;           /* names that value */
        enum operation last_operation;
        unsigned last_source_version;
    } registers[CN_REGISTERS];
    bool taken[CYCLES + 1][UNITS];
    unsigned rotations;
};

static const u8 *roll(struct dice *dice, unsigned count)
{
    if (dice->used + count > sizeof dice->bytes) {
        struct dice old = *dice;
        blake256(old.bytes, sizeof old.bytes, dice->bytes);
        dice->used = 0;
    }
    dice->used += count;
    return dice->bytes + dice->used - count;
}

static bool rotates(enum operation operation)
{
    return operation == RIGHT || operation == LEFT;
}

static struct step draw(struct dice *dice)
{
    static const enum operation odds[8] = {TIMES, TIMES, TIMES,        PLUS,
                                           MINUS, RIGHT, EXCLUSIVE_OR, EXCLUSIVE_OR};
    unsigned byte = *roll(dice, 1);
    struct step step = {odds[byte % 8], byte / 8 % CN_VARIABLES, byte / 32, 0};
    if (step.operation == RIGHT && *roll(dice, 1) >= 128)
        step.operation = LEFT;
    if (step.source == step.target && step.operation != TIMES && !rotates(step.operation))
        step.source = LAST_INPUT;
    return step;
}

/* Whether a compiler could merge it with the last step on its target. */
static bool is_redundant(const struct model *model, struct step step)
{
    const struct model_register *target = &model->registers[step.target];
    if (rotates(step.operation) && rotates(target->last_operation))
        return true;
    return step.operation != TIMES && step.operation == target->last_operation &&
           model->registers[step.source].version == target->last_source_version;
}

static unsigned later(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

/* The first cycle with a unit free for it, or CYCLES. Only unit 0 multiplies, an addition holds its
 * unit for two cycles, and rotations wait for each other. */
static unsigned find_start(const struct model *model, struct step step, unsigned *unit)
{
    unsigned cycle =
        later(model->registers[step.target].ready, model->registers[step.source].ready);
    if (rotates(step.operation))
        cycle = later(cycle, model->rotations * operations[step.operation].cycles);
    for (; cycle < CYCLES; cycle++)
        for (*unit = step.operation == TIMES ? 1 : UNITS; (*unit)-- > 0;)
            if (!model->taken[cycle][*unit] &&
                !(step.operation == PLUS && model->taken[cycle + 1][*unit]))
                return cycle;
    return CYCLES;
}

static void append(struct draft *draft, struct model *model, struct step step)
{
    struct model_register *target = &model->registers[step.target];
    struct model_register source = model->registers[step.source];
    target->chip_ready =
        later(target->chip_ready, source.chip_ready) + operations[step.operation].chip_cycles;
    target->version = draft->length;
    target->last_operation = step.operation;
    target->last_source_version = source.version;
    draft->steps[draft->length++] = step;
}

static bool has_spare_cycles(const struct model *model)
{
    for (unsigned i = 0; i < CN_VARIABLES; i++)
        if (model->registers[i].ready < CYCLES)
            return true;
    return false;
}

static void occupy_processor(struct draft *draft, struct model *model, struct dice *dice)
{
    for (unsigned draws = 0, overruns = 0; draws < DRAWS_MAX && overruns < OVERRUNS_MAX &&
                                           draft->length < PROGRAM_MIN && has_spare_cycles(model);
         draws++) {
        struct step step = draw(dice);
        unsigned unit = 0, start = find_start(model, step, &unit);
        unsigned end = start + operations[step.operation].cycles;
        if (is_redundant(model, step) || start > model->registers[step.target].ready + LONGEST_IDLE)
            continue;
        if (end > CYCLES) {
            overruns++;
            continue;
        }
        model->registers[step.target].ready = end;
        model->rotations += rotates(step.operation);
        model->taken[start][unit] = true;
        if (step.operation == PLUS) {
            model->taken[start + 1][unit] = true;
            step.addend = load32_le(roll(dice, 4));
        }
        append(draft, model, step);
    }
}

/* Lengthens the longest chain until a chip, too, needs all the cycles. */
static void occupy_chip(struct draft *draft, struct model *model)
{
    const struct model_register *registers = model->registers;
    for (unsigned added = 0; draft->length < CN_PROGRAM_MAX; added++) {
        struct step step = {.operation = added % 3 ? TIMES : RIGHT};
        for (unsigned i = 1; i < CN_VARIABLES; i++) {
            if (registers[i].chip_ready < registers[step.target].chip_ready)
                step.target = i;
            if (registers[i].chip_ready > registers[step.source].chip_ready)
                step.source = i;
        }
        if (registers[step.source].chip_ready >= CYCLES)
            return;
        append(draft, model, step);
    }
}

static bool is_acceptable(const struct draft *draft)
{
    for (unsigned i = 0; i < draft->length; i++)
        if (draft->steps[i].source == LAST_INPUT)
            return draft->length >= PROGRAM_MIN;
    return false;
}

/* Each step goes into the first pair with room that keeps it after the steps it depends on. */
static void pair_up(struct cn_program *program, const struct draft *draft)
{
    unsigned readable_from[CN_REGISTERS] = {0}, writable_from[CN_REGISTERS] = {0};
    unsigned filled[CN_PROGRAM_MAX] = {0};
    const struct cn_instruction idle = {.target = LAST_INPUT, .source = LAST_INPUT};
    program->length = 0;
    for (const struct step *step = draft->steps; step < draft->steps + draft->length; step++) {
        unsigned at = later(readable_from[step->source], writable_from[step->target]);
        while (filled[at] == 2)
            at++;
        writable_from[step->source] = later(writable_from[step->source], at);
        readable_from[step->target] = writable_from[step->target] = at + 1;
        program->length = later(program->length, at + 1);
        program->pairs[at][1] = idle;
        program->pairs[at][filled[at]++] =
            (struct cn_instruction){step->target | operations[step->operation].target_mark,
                                    step->source | operations[step->operation].source_mark,
                                    operations[step->operation].factor, step->addend};
    }
    program->pairs[program->length][0] = program->pairs[program->length][1] = idle;
}

void cn_program_for_height(struct cn_program *program, u64 height)
{
    struct dice dice = {.bytes[20] = 0xda, .used = sizeof dice.bytes};
    store_le(dice.bytes, height, 8);
    struct draft draft;
    do {
        struct model model = {0};
        for (unsigned i = 0; i < CN_REGISTERS; i++)
            model.registers[i].version = i < CN_VARIABLES ? i : INPUT_VERSION;
        draft.length = 0;
        occupy_processor(&draft, &model, &dice);
        occupy_chip(&draft, &model);
    } while (!is_acceptable(&draft));
    pair_up(program, &draft);
}
