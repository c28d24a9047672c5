/* Cuts a stream into lines. It reads them in place from the caller's bytes and copies only what is
 * left over, so a connection between lines holds no buffer. */
#ifndef PROTO_LINES_H
#define PROTO_LINES_H

#include "proto/buffer.h"

#include <stdbool.h>

/* Zeroed to begin with. */
struct lines {
    uint64_t offset; /* of the next unread byte, from the start of the stream */
    uint64_t ended;  /* lines so far, blank ones too */
    const char *unread;
    size_t unread_size;
    struct buffer kept;
    bool skipping; /* the rest of an overlong line */
};

struct line {
    const char *text; /* without the newline; good until the next lines_add or lines_keep */
    size_t size;
    uint64_t offset;
    uint64_t number; /* from 1, as an editor shows it */
};

/* `bytes` are borrowed until lines_keep, which must come before the next lines_add. */
void lines_add(struct lines *lines, const char *bytes, size_t size);
/* False when more input is needed. Passes over blank lines. One of more than `limit` bytes comes
 * once, before its end has arrived, and its size shows that it is too long. */
bool lines_next(struct lines *lines, size_t limit, struct line *line);
void lines_keep(struct lines *lines);
void lines_free(struct lines *lines);

static inline uint64_t lines_received(const struct lines *lines)
{
    return lines->offset + lines->unread_size;
}

/* Of the UTF-8 one that some editors start a file with; 0 if there is none. */
static inline size_t byte_order_mark_size(const char *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

#endif
