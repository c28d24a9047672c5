/* Writes a capture file from several loops. Each takes its place in the file at once, so events
 * keep their order, and libuv writes it later, so no loop waits for the disk. When the file is
 * full, or the disk fails or falls behind, the capture ends there and the server goes on. */
#ifndef SERVER_CAPTURE_WRITER_H
#define SERVER_CAPTURE_WRITER_H

#include "server/capture/event.h"
#include "server/config/config.h"

struct capture;

/* It never overwrites: if the config's path exists, it takes PATH.1, PATH.2 and so on. */
struct capture *capture_open(const struct config *config, struct failure *failure);
/* After every loop that wrote to it has ended. */
void capture_close(struct capture *capture);

/* `capture` may be NULL. */
bool capture_is_on(const struct capture *capture);
u64 capture_next_connection(struct capture *capture);
/* Empties `events`. */
void capture_write(struct capture *capture, uv_loop_t *loop, struct buffer *events);

#endif
