/* A first-in, first-out list of values of one size, side by side in memory. Zeroed, it is empty. */
#ifndef SERVER_BASE_FIFO_H
#define SERVER_BASE_FIFO_H

#include "proto/buffer.h"

struct fifo {
    struct buffer bytes;
    size_t start, count;
};

static inline void fifo_push(struct fifo *fifo, const void *value, size_t size)
{
    buffer_add(&fifo->bytes, value, size);
    fifo->count++;
}

/* Good until the next push or pop. */
static inline void *fifo_at(const struct fifo *fifo, size_t index, size_t size)
{
    return fifo->bytes.data + fifo->start + index * size;
}

/* The fifo must not be empty. `value` may be NULL. */
static inline void fifo_pop(struct fifo *fifo, void *value, size_t size)
{
    if (value)
        memcpy(value, fifo_at(fifo, 0, size), size);
    fifo->start += size;
    if (fifo->start >= --fifo->count * size) {
        fifo->bytes.size = fifo->count * size;
        memmove(fifo->bytes.data, fifo_at(fifo, 0, size), fifo->bytes.size);
        fifo->start = 0;
    }
}

static inline void fifo_free(struct fifo *fifo)
{
    buffer_free(&fifo->bytes);
    *fifo = (struct fifo){0};
}

#endif
