/* Text from outside, made safe for a terminal or a log. */
#ifndef SERVER_BASE_PRINTABLE_H
#define SERVER_BASE_PRINTABLE_H

#include "proto/buffer.h"

/* Adds `text` as UTF-8 with a NUL after it, and returns the columns that it takes. ASCII's control
 * characters become spaces; all else that has no width or is not UTF-8 becomes \xNN. */
size_t printable_add(struct buffer *out, const char *text);

#endif
