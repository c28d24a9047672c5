/* Hands whole queues from any thread to a libuv loop. */
#ifndef SERVER_BASE_MAILBOX_H
#define SERVER_BASE_MAILBOX_H

#include "hashcore/queue.h"

#include <pthread.h>
#include <uv.h>

struct mailbox {
    uv_async_t async;
    pthread_mutex_t lock;
    struct queue letters;
    void (*receive)(struct mailbox *mailbox, struct link *letter);
};

/* `receive` runs on the loop, once for each letter and in order. */
void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop,
                  void (*receive)(struct mailbox *, struct link *));
/* Takes all of `letters`. */
void mailbox_post(struct mailbox *mailbox, struct queue *letters);
void mailbox_post_one(struct mailbox *mailbox, struct link *letter);
/* On the loop, once the last letter has been received. */
void mailbox_close(struct mailbox *mailbox);

#endif
