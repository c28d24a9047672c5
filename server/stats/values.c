#include "server/stats/values.h"

#include "hashcore/hex.h"
#include "proto/memory.h"
#include "server/base/printable.h"
#include "server/base/process.h"

#include <math.h>

json_t *text_value(struct span text)
{
    const char *bytes = text.data ? text.data : "";
    json_t *value = json_stringn(bytes, text.size);
    if (value)
        return value;
    struct buffer safe = {0};
    char *terminated = must_have(strndup(bytes, text.size));
    printable_add(&safe, terminated);
    value = json_string(safe.data);
    free(terminated);
    buffer_free(&safe);
    return value;
}

json_t *name_value(struct span escaped)
{
    struct buffer name = {0};
    for (const char *at = escaped.data, *end = at + escaped.size; at < end; at++) {
        u8 byte;
        if (*at == '%' && end - at > 2 && hex_decode(&byte, 1, at + 1, 2))
            at += 2;
        else
            byte = (u8)*at;
        buffer_add(&name, &byte, 1);
    }
    json_t *value = text_value(span_of_buffer(&name));
    buffer_free(&name);
    return value;
}

json_t *positive_value(double number)
{
    return isfinite(number) && number > 0 ? json_real(number) : json_null();
}

json_t *count_value(const char *digits)
{
    uint64_t count;
    return json_integer(parse_unsigned(digits, INT64_MAX, &count) ? (json_int_t)count : 0);
}

json_t *hex_value(struct span bytes)
{
    if (!bytes.size)
        return json_null();
    struct buffer hex = {0};
    buffer_add_hex(&hex, bytes.data, bytes.size);
    json_t *value = json_stringn(hex.data, hex.size);
    buffer_free(&hex);
    return value;
}

double unix_seconds(void)
{
    return (double)unix_microseconds() / 1e6;
}

json_t *history_value(const struct history *history, u32 seconds,
                      json_t *(*describe)(const double *columns, double seconds))
{
    u32 step = history_step(history->shape, seconds);
    double now = unix_seconds();
    u64 newest = (u64)now - (u64)now % step;
    json_t *points = json_array();
    for (u64 start = newest - seconds; start <= newest; start += step) {
        json_t *point = json_pack("{sI}", "time", (json_int_t)start * 1000);
        double run = fmin(fmax(now - (double)start, 1), step);
        json_object_update_new(point, describe(history_bucket(history, step, start), run));
        json_array_append_new(points, point);
    }
    return json_pack("{si so}", "step", step, "points", points);
}

json_t *whole_value(double number)
{
    return json_integer(llround(fmin(fmax(number, 0), 0x1p62)));
}
