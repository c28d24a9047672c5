#include "proto/work.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

/* Returns the end of e5, e-05 or the like, or `text` if there is none. */
static const char *read_exponent(const char *text, long *exponent)
{
    enum { MOST = 400 };
    *exponent = 0;
    if (*text != 'e' && *text != 'E')
        return text;
    const char *number = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!strspn(number, digits))
        return text;
    long value = strtol(text + 1, NULL, 10);
    *exponent = value > MOST ? MOST : value < -MOST ? -MOST : value;
    return number + strspn(number, digits);
}

const char *work_parse(struct work *work, const char *text)
{
    long before_point = (long)strspn(text, digits), exponent;
    if (!before_point)
        return NULL;
    long after_point =
        text[before_point] == '.' ? (long)strspn(text + before_point + 1, digits) : 0;
    const char *end =
        read_exponent(text + before_point + after_point + (after_point > 0), &exponent);
    const u128 most = (u128)UINT64_MAX * WORK_ONE;
    u128 units = 0;
    for (long i = 0; i < before_point + exponent + WORK_FRACTION_DIGITS && units < most; i++)
        units =
            units * 10 +
            (i < before_point + after_point ? (unsigned)(text[i + (i >= before_point)] - '0') : 0);
    *work = work_of_units(units < most ? units : most);
    return end;
}

struct work work_rounded(double number, int significant_digits)
{
    char text[32];
    struct work work = {0};
    snprintf(text, sizeof text, "%.*e", significant_digits - 1, number);
    work_parse(&work, text);
    return work;
}

struct work work_of_double(double number)
{
    int count = DBL_DIG; /* any decimal of up to this many survives the trip through a double */
    for (char text[32]; count < DBL_DECIMAL_DIG; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, number);
        if (strtod(text, NULL) == number)
            break;
    }
    return work_rounded(number, count);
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
    /* Adding one supplies the leading zeros, and its digit becomes the point. */
    size_t point = out->size;
    buffer_add_decimal(out, WORK_ONE + work.fraction);
    out->data[point] = '.';
    while (out->data[out->size - 1] == '0')
        out->size--;
}
