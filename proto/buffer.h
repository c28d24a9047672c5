/* Bytes that grow at the end. A zeroed buffer is empty. */
#ifndef PROTO_BUFFER_H
#define PROTO_BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

/* Adds `size` bytes for the caller to fill in, and returns them. */
void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_hex(struct buffer *buffer, const uint8_t *bytes, size_t size);
void buffer_add_decimal(struct buffer *buffer, uint64_t value);
/* Leaves a NUL after the end. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);

#endif
