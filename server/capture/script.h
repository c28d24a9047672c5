/* The server's side of a replay. A server that has a script makes no jobs and reads no clock for
 * its verdicts. Instead each connection brings cues between its lines: a `!` and a captured event
 * in hex. Coming down the same socket, they keep their place among the lines at any speed. */
#ifndef SERVER_CAPTURE_SCRIPT_H
#define SERVER_CAPTURE_SCRIPT_H

#include "proto/lines.h"
#include "server/capture/event.h"
#include "server/jobs/block.h"

struct connection;

/* The captured blocks. Zeroed to begin with, and not changed once the server has started. */
struct script {
    struct block **blocks; /* by rising id */
    size_t count;
};

/* Takes `block`. Call script_finish after the last. */
void script_add_block(struct script *script, struct block *block);
void script_finish(struct script *script);
void script_free(struct script *script);

void script_write_cue(struct buffer *out, const struct event *event);
/* False if the line is not a cue. A cue that makes no sense ends the connection. */
bool script_take_cue(struct connection *connection, const struct line *line);

#endif
