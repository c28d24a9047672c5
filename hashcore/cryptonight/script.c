#include "hashcore/cryptonight/script.h"

#include <stddef.h>

/* An action is its instruction's two marks and whether its factor is -1. Each has code for every
 * target, from every variable and from the inputs. */
/* clang-format off */
#define FROM_EACH_SOURCE(X, action, target) \
    X(action, target, 0) X(action, target, 1) X(action, target, 2) X(action, target, 3) \
    X(action, target, 4)
#define TO_EACH_TARGET(X, action) \
    FROM_EACH_SOURCE(X, action, 0) FROM_EACH_SOURCE(X, action, 1) \
    FROM_EACH_SOURCE(X, action, 2) FROM_EACH_SOURCE(X, action, 3)
#define EACH_CODE(X) \
    TO_EACH_TARGET(X, 0) TO_EACH_TARGET(X, 2) TO_EACH_TARGET(X, 3) \
    TO_EACH_TARGET(X, 4) TO_EACH_TARGET(X, 5) TO_EACH_TARGET(X, 6)
/* clang-format on */

enum { NEGATES = 1, SOURCE_MARKED = 2, TARGET_MARKED = 4, ACTIONS = 7 };

typedef const void *const code_table[ACTIONS + 1][CN_VARIABLES][CN_VARIABLES + 1];

INLINE u32 act(unsigned action, u32 target, u32 source, const struct cn_line *line)
{
    return cn_execute((struct cn_instruction){.target = action & TARGET_MARKED ? CN_MARK : 0,
                                              .source = action & SOURCE_MARKED ? CN_MARK : 0,
                                              .factor = action & NEGATES ? -1u : 1,
                                              .addend = action == TARGET_MARKED ? line->addend : 0},
                      target, source);
}

/* Labels have no meaning outside their function, so without a line it gives their table. */
/* NOLINTNEXTLINE(readability-function-cognitive-complexity): it counts each label's jump */
static __attribute__((noinline)) code_table *run(const struct cn_line *line, u32 *registers)
{
#define ADDRESS(action, target, from) [action][target][from] = &&code_##action##target##from,
    static code_table table = {EACH_CODE(ADDRESS)[ACTIONS][0][0] = &&end};
    if (!line)
        return &table;
    u32 v0 = registers[0], v1 = registers[1], v2 = registers[2], v3 = registers[3];
    goto *(line->code);
#define v4 registers[line->source] /* an input */
#define CODE(action, target, from) \
    code_##action##target##from : v##target = act(action, v##target, v##from, line); \
    goto *(++line)->code;
    EACH_CODE(CODE)
end:
    registers[0] = v0, registers[1] = v1, registers[2] = v2, registers[3] = v3;
    return NULL;
}

void cn_script_run(const struct cn_script *script, u32 *registers)
{
    run(script->lines, registers);
}

void cn_script_for_height(struct cn_script *script, u64 height)
{
    struct cn_program program;
    cn_program_for_height(&program, height);
    code_table *table = run(NULL, NULL);
    struct cn_line *line = script->lines;
    for (u32 at = 0; at < 2 * program.length; at++) { /* a pair is in the program's order */
        struct cn_instruction each = program.pairs[at / 2][at % 2];
        u32 target = each.target & ~CN_MARK, source = each.source & ~CN_MARK;
        unsigned action = (each.target & CN_MARK ? TARGET_MARKED : 0) |
                          (each.source & CN_MARK ? SOURCE_MARKED : 0) |
                          (each.factor == -1u ? NEGATES : 0);
        if (target < CN_VARIABLES) /* the rest only fill a pair */
            *line++ = (struct cn_line){
                (*table)[action][target][source < CN_VARIABLES ? source : CN_VARIABLES], source,
                each.addend};
    }
    line->code = (*table)[ACTIONS][0][0];
}
