/* Some of a load run's miners, with their sockets, on a loop and a thread of their own. */
#ifndef SERVER_LOAD_CREW_H
#define SERVER_LOAD_CREW_H

#include "server/load/plan.h"

#include <stdatomic.h>

/* The most shares that a miner finds ahead. Servers retire a job that has had many more. */
#define STOCK_MAX 50000

enum load_phase { LOGGING_IN, FINDING, SENDING, FINISHING };

/* The swarm sets the first part, and its crews add to the second. */
struct load_board {
    const struct load_plan *plan;
    struct hasher *hasher; /* no crew uses it between being stocked and SENDING */
    double started_at;     /* set before SENDING */
    _Atomic enum load_phase phase;
    atomic_bool found_enough; /* crews count as stocked whatever they hold */
    atomic_bool interrupted;

    _Atomic uint64_t logged_in, found, answered;
    _Atomic uint64_t crews_stocked, crews_ended;
    atomic_bool failed;
    struct failure failure; /* the first; to be read once all crews have ended */
};

struct crew;

/* Takes every miner whose number leaves `index` over when divided by the plan's threads. */
struct crew *crew_start(struct load_board *board, size_t index);
/* Waits for its end, adds its counts to `report` and frees it. */
void crew_join(struct crew *crew, struct load_report *report);

/* From any thread. */
void load_fail(struct load_board *board, const struct failure *failure);

#endif
