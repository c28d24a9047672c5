#include "proto/work.h"

#include <inttypes.h>

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

const char *work_parse(struct work *work, const char *text)
{
    if (!is_digit(*text))
        return NULL;
    *work = (struct work){0};
    for (; is_digit(*text); text++) {
        work->whole = work->whole * 10 + (unsigned)(*text - '0');
        if (work->whole > UINT64_MAX)
            work->whole = UINT64_MAX;
    }
    if (text[0] != '.' || !is_digit(text[1]))
        return text;
    for (u64 place = WORK_ONE / 10; is_digit(*++text); place /= 10)
        work->fraction += place * (unsigned)(*text - '0');
    return text;
}

void work_format(struct buffer *out, struct work work)
{
    u64 groups[2];
    size_t count = 0;
    for (; work.whole > UINT64_MAX; work.whole /= WORK_ONE)
        groups[count++] = (u64)(work.whole % WORK_ONE);
    buffer_add_decimal(out, (u64)work.whole);
    while (count)
        buffer_printf(out, "%018" PRIu64, groups[--count]);
    if (!work.fraction)
        return;
    buffer_printf(out, ".%018" PRIu64, work.fraction);
    while (out->data[out->size - 1] == '0')
        out->size--;
}
