/* Adds what happens on a connection to the capture, if one is being made. On the shard's thread. */
#ifndef SERVER_CAPTURE_TAP_H
#define SERVER_CAPTURE_TAP_H

#include "server/connections/session.h"

void tap_open(struct connection *connection);
void tap_job(struct connection *connection, const struct job_order *order);
/* Once for each line, before it is acted on. `understood` is false for an unknown method. */
void tap_line(struct connection *connection, const struct envelope *envelope, bool understood);
void tap_verdict(const struct request *share);
void tap_close(struct connection *connection);

#endif
