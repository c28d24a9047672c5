/* Hears a daemon's ZMQ notices on a loop. It connects, and connects again, by itself. */
#ifndef SERVER_CHAIN_SUBSCRIBER_H
#define SERVER_CHAIN_SUBSCRIBER_H

#include "hashcore/failure.h"

#include <uv.h>

/* Zeroed, it is not started. */
struct subscriber {
    uv_poll_t poll;
    void *context, *socket;
    void (*noticed)(struct subscriber *subscriber); /* once for all that came together */
};

bool subscriber_start(struct subscriber *subscriber, uv_loop_t *loop, const char *endpoint,
                      const char *topic, struct failure *failure);
void subscriber_stop(struct subscriber *subscriber);

#endif
