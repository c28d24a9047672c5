#include "proto/buffer.h"

#include "hashcore/hex.h"
#include "proto/memory.h"

#include <stdarg.h>
#include <string.h>

void buffer_grow(struct buffer *buffer)
{
    buffer->capacity = buffer->size + buffer->size / 2 + 128;
    buffer->data = must_have(realloc(buffer->data, buffer->capacity));
}

void buffer_add_hex(struct buffer *buffer, const uint8_t *bytes, size_t size)
{
    hex_encode(buffer_extend(buffer, 2 * size), bytes, size);
}

/* Several of these go into every share's line in Redis, where printf would be most of the cost. */
void buffer_add_decimal(struct buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_add(buffer, digits + start, sizeof digits - start);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(buffer_extend(buffer, size), size + 1, format, arguments);
    va_end(arguments);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
