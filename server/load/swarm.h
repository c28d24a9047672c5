/* A load run: simulated miners log in, find shares with our own engines, send them and check each
 * verdict. For the main thread, which must have called catch_signals. */
#ifndef SERVER_LOAD_SWARM_H
#define SERVER_LOAD_SWARM_H

#include "server/load/plan.h"

/* How often swarm_step wants to be called. */
#define SWARM_STEP_SECONDS 0.005

struct swarm;

struct swarm_progress {
    const char *doing;
    uint64_t done, of;
};

/* `plan` must outlive the swarm. */
struct swarm *swarm_start(const struct load_plan *plan);
/* False once the run is over. A request to stop ends it early. */
bool swarm_step(struct swarm *swarm);
struct swarm_progress swarm_progress(const struct swarm *swarm);
/* Adds to `report` and frees the swarm. False if a miner could not log in or lost its connection.
 */
bool swarm_finish(struct swarm *swarm, struct load_report *report, struct failure *failure);

#endif
