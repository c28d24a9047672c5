/* A first-in, first-out list of things that carry their own link. Threads hand work to each other
 * as whole queues. A zeroed queue is empty; none is thread-safe. */
#ifndef HASHCORE_QUEUE_H
#define HASHCORE_QUEUE_H

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The body must leave `link` in its queue. */
#define QUEUE_FOREACH(link, queue) for ((link) = (queue)->first; (link); (link) = (link)->next)

struct link {
    struct link *next;
};

struct queue {
    struct link *first, *last;
    size_t count;
};

/* Moves all of `from` to the end of `to`. */
static inline void queue_append(struct queue *to, struct queue *from)
{
    if (!from->first)
        return;
    if (to->first)
        to->last->next = from->first;
    else
        to->first = from->first;
    to->last = from->last;
    to->count += from->count;
    *from = (struct queue){0};
}

static inline void queue_push(struct queue *queue, struct link *link)
{
    link->next = NULL;
    queue_append(queue, &(struct queue){link, link, 1});
}

/* NULL if the queue is empty. */
static inline struct link *queue_pop(struct queue *queue)
{
    struct link *link = queue->first;
    if (link) {
        queue->first = link->next;
        queue->count--;
    }
    return link;
}

/* Empties `queue` and returns what it held. */
static inline struct queue queue_take(struct queue *queue)
{
    struct queue taken = *queue;
    *queue = (struct queue){0};
    return taken;
}

#endif
