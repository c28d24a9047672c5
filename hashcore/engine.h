/* What every engine offers: submit items, get completions.
 * Threads: `submit` and `load` may be called from any thread, and from a callback. Callbacks run on
 * the engine's own threads, never inside a call to it. */
#ifndef HASHCORE_ENGINE_H
#define HASHCORE_ENGINE_H

#include "hashcore/algo.h"
#include "hashcore/failure.h"

#include <time.h>

struct engine;

/* Each submitted item comes back exactly once, through one of these. They take the queue,
 * which may mix algorithms. */
struct engine_callbacks {
    void (*hashed)(void *context, struct engine *engine, struct queue *items);
    /* These items have no result. A device has failed for good, and whatever is submitted later
     * comes back the same way. The CPU engine goes on: it gives back only RandomX items for which
     * it had no memory. */
    void (*failed)(void *context, struct engine *engine, struct queue *items, const char *reason);
    void *context;
};

/* How an engine is doing on one algorithm, as measured while it runs. */
struct engine_load {
    size_t pending; /* submitted and not yet back */
    size_t width;   /* how many it gets through in `seconds`; 0 if it is not ready for any */
    double seconds; /* that an item takes once it has started */
};

struct engine {
    char name[160];
    /* Gets ready for an algorithm, which can take seconds. One thread at a time may call it. */
    bool (*prepare)(struct engine *engine, const struct algo *algo, struct failure *failure);
    /* Takes all of `items`: one or more, of one algorithm that it is ready for. */
    void (*submit)(struct engine *engine, struct queue *items);
    struct engine_load (*load)(struct engine *engine, const struct algo *algo);
    /* Frees the engine. Every item must have come back. */
    void (*close)(struct engine *engine);
};

static inline double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A running average that forgets; 0 stands for no samples yet. */
static inline double smooth(double average, double sample)
{
    return average > 0 ? average + (sample - average) / 4 : sample;
}

#endif
