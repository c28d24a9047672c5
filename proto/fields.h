/* The fields of binary formats: LEB128 numbers, and bytes with their size in front. */
#ifndef PROTO_FIELDS_H
#define PROTO_FIELDS_H

#include "proto/work.h"

/* Not NUL-terminated. Empty for a value that is absent. */
struct span {
    const void *data;
    size_t size;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_of_buffer(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

static inline void put_span(struct buffer *out, struct span span)
{
    buffer_add_varint(out, span.size);
    buffer_add(out, span.data, span.size);
}

/* `difficulty` is below 2^64. */
static inline void put_difficulty(struct buffer *out, struct work difficulty)
{
    buffer_add_varint(out, (u64)difficulty.whole);
    buffer_add_varint(out, difficulty.fraction);
}

/* A field that cannot be read gives zero or an empty span, and sets `broken`. */
struct fields {
    struct span rest;
    bool broken;
};

static inline struct span take_bytes(struct fields *fields, u64 size)
{
    struct span rest = fields->rest;
    if (size > rest.size) {
        fields->broken = true;
        return (struct span){0};
    }
    fields->rest = (struct span){(const u8 *)rest.data + size, rest.size - size};
    return (struct span){rest.data, size};
}

/* Only in its shortest form and within 64 bits, so that no number has two spellings. */
static inline u64 take_number(struct fields *fields)
{
    u64 value = 0;
    const u8 *byte;
    for (unsigned shift = 0; shift < 64 && (byte = take_bytes(fields, 1).data); shift += 7) {
        value |= (u64)(*byte & 127) << shift;
        if (*byte >= 128)
            continue;
        if (!shift || (*byte && value >> shift == *byte))
            return value;
        break;
    }
    fields->broken = true;
    return 0;
}

static inline struct span take_span(struct fields *fields)
{
    return take_bytes(fields, take_number(fields));
}

static inline struct work take_difficulty(struct fields *fields)
{
    struct work difficulty = {.whole = take_number(fields)};
    difficulty.fraction = take_number(fields);
    fields->broken |= difficulty.fraction >= WORK_ONE || !work_units(difficulty);
    return difficulty;
}

#endif
