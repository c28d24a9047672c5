/* Carries the items of one algorithm through one device. One thread at a time uses a pipeline. */
#ifndef CL_PIPELINE_H
#define CL_PIPELINE_H

#include "cl/arena.h"
#include "hashcore/engine.h"

/* What the pipelines of a device have in common. */
struct workshop {
    struct device device;
    cl_context context;
    struct arena arena;
    const char *cache_directory; /* only while pipelines open */
    double patience;             /* seconds after which a batch of commands has hung */
};

struct pipeline {
    struct queue waiting;    /* the owner adds items here */
    struct engine_load load; /* the pipeline keeps `width` and `seconds` */

    /* Collects what has finished, into `done`, and starts what can start. Does not wait. */
    bool (*advance)(struct pipeline *pipeline, struct queue *done, struct failure *failure);
    /* After a failure: gives up the items that it had taken from `waiting`. */
    void (*abandon)(struct pipeline *pipeline, struct queue *items);
    void (*close)(struct pipeline *pipeline);
};

struct pipeline *cryptonight_pipeline_open(struct workshop *workshop, const struct algo *algo,
                                           struct failure *failure);

#endif
