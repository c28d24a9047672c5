/* Carries the items of one algorithm through one device. One thread at a time uses a pipeline. */
#ifndef CL_PIPELINE_H
#define CL_PIPELINE_H

#include "cl/workshop.h"
#include "hashcore/engine.h"
#include "hashcore/probe.h"

struct pipeline {
    struct queue waiting;    /* the owner adds items here */
    struct engine_load load; /* the pipeline keeps `width` and `seconds` */

    /* Collects what has finished, into `done`, and starts what can start. Does not wait. */
    bool (*advance)(struct pipeline *pipeline, struct queue *done, struct failure *failure);
    /* After a failure: gives up the items that it had taken from `waiting`. */
    void (*abandon)(struct pipeline *pipeline, struct queue *items);
    void (*close)(struct pipeline *pipeline);
};

typedef struct pipeline *pipeline_opener(struct workshop *workshop, const struct algo *algo,
                                         struct failure *failure);
pipeline_opener cryptonight_pipeline_open, header_pipeline_open;

#endif
