/* Blocking work for a loop. A runner is a thread that does errands one at a time, in order, so
 * whatever hangs there holds up only that runner's. */
#ifndef SERVER_BASE_ERRAND_H
#define SERVER_BASE_ERRAND_H

#include "server/base/mailbox.h"

#include <stdatomic.h>
#include <stdbool.h>

struct errand {
    struct link link;
    void (*run)(struct errand *errand);  /* on the runner's thread */
    void (*done)(struct errand *errand); /* then on the loop */
};

/* Where errands come back to. */
struct office {
    uv_loop_t loop;
    struct mailbox returned;
    atomic_size_t out; /* errands whose `done` has not finished */
};

struct runner {
    struct office *office;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct queue waiting;
    bool closing;
};

void office_open(struct office *office);

/* From any thread: runs only `done`. */
void office_post(struct office *office, struct errand *errand);

/* Every other handle on the loop must be closed or closing. */
void office_close(struct office *office);

void runner_start(struct runner *runner, struct office *office, const char *name);
void runner_send(struct runner *runner, struct errand *errand);

/* Every errand must have come back. */
void runner_stop(struct runner *runner);

#endif
