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

/* Every share needs several of these, where printf would be most of the cost. */
char *decimal_write(char *text, uint64_t value)
{
    char *end = text + 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        end++;
    for (char *at = end; at > text; value /= 10)
        *--at = (char)('0' + value % 10);
    return end;
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value)
{
    char *end = decimal_write(buffer_extend(buffer, DECIMAL_MAX), value);
    buffer->size = (size_t)(end - buffer->data);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    vsnprintf(buffer_extend(buffer, size), size + 1, format, arguments);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
