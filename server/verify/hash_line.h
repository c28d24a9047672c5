/* One JSON line that asks for a hash, and the line that answers it. */
#ifndef SERVER_VERIFY_HASH_LINE_H
#define SERVER_VERIFY_HASH_LINE_H

#include "proto/lines.h"
#include "server/verify/hasher.h"

#include <jansson.h>

enum { HASH_LINE_MAX = 1 << 20 };

/* Zeroed to begin with. Once read, it must not move, as the task points into it. */
struct hash_line {
    struct hash_task task; /* the caller sets its client */
    bool has_target;
    char *error;
    u8 input[ALGO_MAX_INPUT];
    u8 seed[HASH_BYTES];
};

/* True if the task is now fit to submit. If not, the answer is ready, and says why. */
bool hash_line_read(struct hash_line *line, const struct line *text);
bool hash_line_take(struct hash_line *line, const json_t *object);

/* Adds the answer, with its newline. */
void hash_line_write(const struct hash_line *line, struct buffer *out);

void hash_line_free(struct hash_line *line);

#endif
