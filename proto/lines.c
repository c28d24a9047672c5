#include "proto/lines.h"

#include <string.h>

void lines_add(struct lines *lines, const char *bytes, size_t size)
{
    if (lines->unread_size) {
        memmove(lines->kept.data, lines->unread, lines->unread_size);
        lines->kept.size = lines->unread_size;
        buffer_add(&lines->kept, bytes, size);
        bytes = lines->kept.data;
    }
    lines->unread = bytes;
    lines->unread_size += size;
}

static bool is_blank(const struct line *line)
{
    for (size_t i = byte_order_mark_size(line->text, line->size); i < line->size; i++)
        if (line->text[i] != ' ' && line->text[i] != '\t' && line->text[i] != '\r')
            return false;
    return true;
}

bool lines_next(struct lines *lines, size_t limit, struct line *line)
{
    while (lines->unread_size) {
        const char *end = memchr(lines->unread, '\n', lines->unread_size);
        size_t size = end ? (size_t)(end - lines->unread) : lines->unread_size;
        bool was_skipping = lines->skipping;
        if (!end && size <= limit && !was_skipping)
            break;
        *line = (struct line){lines->unread, size, lines->offset, lines->ended + 1};
        size_t used = size + (end != NULL);
        lines->unread += used;
        lines->unread_size -= used;
        lines->offset += used;
        lines->ended += end != NULL;
        lines->skipping = !end;
        if (was_skipping)
            continue;
        if (size > limit || !is_blank(line))
            return true;
    }
    return false;
}

void lines_keep(struct lines *lines)
{
    if (!lines->unread_size) {
        buffer_free(&lines->kept);
    } else if (!lines->kept.data) {
        buffer_add(&lines->kept, lines->unread, lines->unread_size);
        lines->unread = lines->kept.data;
    }
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->kept);
    lines->unread_size = 0;
}
