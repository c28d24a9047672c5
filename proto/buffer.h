/* Bytes that grow at the end. A zeroed buffer is empty. */
#ifndef PROTO_BUFFER_H
#define PROTO_BUFFER_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer);

/* Adds `size` bytes for the caller to fill in, and returns them. There is room for a NUL after. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    buffer->size += size;
    if (buffer->size >= buffer->capacity)
        buffer_grow(buffer);
    return buffer->data + buffer->size - size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_zeros(struct buffer *buffer, size_t size)
{
    memset(buffer_extend(buffer, size), 0, size);
}

/* LEB128: seven bits a byte, low bits first. */
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    for (; value > 127; value >>= 7)
        *(uint8_t *)buffer_extend(buffer, 1) = (uint8_t)(value | 128);
    *(uint8_t *)buffer_extend(buffer, 1) = (uint8_t)value;
}

void buffer_add_hex(struct buffer *buffer, const uint8_t *bytes, size_t size);
void buffer_add_decimal(struct buffer *buffer, uint64_t value);
/* Leaves a NUL after the end. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);

#define DECIMAL_MAX 20
/* Writes up to that many digits, with no NUL, and returns their end. */
char *decimal_write(char *text, uint64_t value);

#endif
