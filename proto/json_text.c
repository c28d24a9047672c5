#include "proto/json_text.h"

#include "hashcore/hex.h"
#include "proto/lines.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

json_t *json_parse(const char *text, size_t size, size_t flags, json_error_t *error)
{
    size_t mark = byte_order_mark_size(text, size);
    return json_loadb(text + mark, size - mark, flags | JSON_REJECT_DUPLICATES, error);
}

const char *json_text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool json_hex(const json_t *value, uint8_t *bytes, size_t size)
{
    return json_is_string(value) &&
           hex_decode(bytes, size, json_string_value(value), json_string_length(value));
}

bool json_add_hex(struct buffer *out, const json_t *value)
{
    size_t size = json_string_length(value) / 2;
    return json_hex(value, buffer_extend(out, size), size);
}

static bool read_digits(const char *text, unsigned base, u128 *whole)
{
    static const char digits[] = "0123456789abcdef";
    *whole = 0;
    for (const char *at = text; *at; at++) {
        const char *digit = memchr(digits, tolower((unsigned char)*at), base);
        if (!digit || __builtin_mul_overflow(*whole, base, whole) ||
            __builtin_add_overflow(*whole, digit - digits, whole))
            return false;
    }
    return *text;
}

bool json_whole(const json_t *value, u128 *whole)
{
    const char *text = json_string_value(value);
    if (text)
        return strncasecmp(text, "0x", 2) == 0 ? read_digits(text + 2, 16, whole)
                                               : read_digits(text, 10, whole);
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number >= 0x1p128 || number != floor(number))
        return false;
    *whole = json_is_integer(value) ? (u128)json_integer_value(value)
                                    : (u128)(number < 0x1p53 ? number : nextafter(number, 0));
    return true;
}

static int append_piece(const char *text, size_t size, void *out)
{
    buffer_add(out, text, size);
    return 0;
}

void json_append(struct buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out, JSON_COMPACT | JSON_ENCODE_ANY);
    *(char *)buffer_extend(out, 0) = '\0';
}
