#include "server/verify/express.h"

#include "proto/memory.h"

#include <pthread.h>
#include <string.h>

enum { STRANGERS_MAX = 64 };

struct ticket {
    struct link link;
    struct hash_task *task;
    struct hash_client *owner;
    struct claimant claimant;
};

struct express {
    struct hasher *hasher;
    struct hash_client client;
    pthread_mutex_t lock; /* guards the rest */
    struct queue proven, strangers;
    struct ticket *in_lane;
};

static struct ticket *ticket_of(struct link *link)
{
    return CONTAINER_OF(link, struct ticket, link);
}

static void let_next_in(struct express *express)
{
    struct link *next = queue_pop(express->proven.first ? &express->proven : &express->strangers);
    express->in_lane = next ? ticket_of(next) : NULL;
    if (next)
        hasher_submit_urgent(express->hasher, express->in_lane->task);
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    struct express *express = CONTAINER_OF(client, struct express, client);
    pthread_mutex_lock(&express->lock);
    struct ticket *ticket = express->in_lane;
    let_next_in(express);
    pthread_mutex_unlock(&express->lock);
    ticket->task->client = ticket->owner;
    ticket->owner->deliver(ticket->owner, tasks);
    free(ticket);
}

static bool is_like(const struct ticket *ticket, struct claimant claimant)
{
    return ticket && ticket->claimant.proven == claimant.proven &&
           memcmp(&ticket->claimant.source, &claimant.source, sizeof claimant.source) == 0;
}

static bool has_place(const struct express *express, const struct queue *queue,
                      struct claimant claimant)
{
    bool is_there = is_like(express->in_lane, claimant);
    struct link *link;
    QUEUE_FOREACH (link, queue)
        is_there |= is_like(ticket_of(link), claimant);
    return (claimant.proven || queue->count < STRANGERS_MAX) && (!is_there || claimant.exempt);
}

bool express_submit(struct express *express, struct hash_task *task, struct claimant claimant)
{
    pthread_mutex_lock(&express->lock);
    struct queue *queue = claimant.proven ? &express->proven : &express->strangers;
    bool taken = has_place(express, queue, claimant);
    if (taken) {
        struct ticket *ticket = NEW(struct ticket);
        *ticket = (struct ticket){.task = task, .owner = task->client, .claimant = claimant};
        task->client = &express->client;
        task->item.is_suspect = !claimant.proven;
        queue_push(queue, &ticket->link);
        if (!express->in_lane)
            let_next_in(express);
    }
    pthread_mutex_unlock(&express->lock);
    return taken;
}

struct express *express_open(struct hasher *hasher)
{
    struct express *express = NEW(struct express);
    *express = (struct express){hasher, {deliver}, .lock = PTHREAD_MUTEX_INITIALIZER};
    return express;
}

void express_close(struct express *express)
{
    free(express);
}
