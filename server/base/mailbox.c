#include "server/base/mailbox.h"

static void on_post(uv_async_t *async)
{
    struct mailbox *mailbox = CONTAINER_OF(async, struct mailbox, async);
    pthread_mutex_lock(&mailbox->lock);
    struct queue letters = queue_take(&mailbox->letters);
    pthread_mutex_unlock(&mailbox->lock);
    for (struct link *letter; (letter = queue_pop(&letters));)
        mailbox->receive(mailbox, letter);
}

void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop,
                  void (*receive)(struct mailbox *, struct link *))
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .receive = receive};
    uv_async_init(loop, &mailbox->async, on_post);
}

void mailbox_post(struct mailbox *mailbox, struct queue *letters)
{
    pthread_mutex_lock(&mailbox->lock);
    queue_append(&mailbox->letters, letters);
    uv_async_send(&mailbox->async); /* under the lock, or the loop could close it first */
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_post_one(struct mailbox *mailbox, struct link *letter)
{
    struct queue letters = {0};
    queue_push(&letters, letter);
    mailbox_post(mailbox, &letters);
}

void mailbox_close(struct mailbox *mailbox)
{
    uv_close((uv_handle_t *)&mailbox->async, NULL);
}
