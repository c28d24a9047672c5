/* What a load run is to do, and what came of it. */
#ifndef SERVER_LOAD_PLAN_H
#define SERVER_LOAD_PLAN_H

#include "proto/verdict.h"
#include "server/base/sockets.h"
#include "server/load/latencies.h"
#include "server/verify/hasher.h"

struct load_plan {
    union address server;
    const struct algo *algo;
    const char *login; /* UTF-8, or NULL for made-up names */
    uint64_t miners, threads;
    uint64_t honest;           /* how many of the miners keep out of the mix */
    double mix[VERDICT_COUNT]; /* the part of the others' shares that is spoiled to earn each */
    uint64_t shares;           /* found ahead and then sent; 0 finds them as it goes, without end */
    double seconds;            /* the longest time to send for; 0 for no limit */
    double finding_seconds;    /* the longest time to find shares ahead for */
    uint64_t rate;             /* shares a second; 0 sends as fast as `in_flight` allows */
    uint64_t in_flight;        /* unanswered shares for each miner, when there is no rate */
    uint64_t churn;            /* reconnections a second */
    struct hasher_options hasher;
};

/* With no hash to forge, all that a Stratum V1 forger can send is a share that it did not find. */
static inline enum verdict cheat_earns(const struct algo *algo, enum verdict cheat)
{
    return cheat == VERDICT_BAD_HASH && algo->family == FAMILY_HEADER ? VERDICT_LOW_DIFFICULTY
                                                                      : cheat;
}

struct load_report {
    uint64_t sent, answered, wrong, reconnections;
    uint64_t found_late;           /* shares that had to be found while sending */
    uint64_t meant[VERDICT_COUNT]; /* shares sent to earn each verdict */
    uint64_t verdicts[VERDICT_COUNT];
    double seconds; /* from the first share sent to the last reply */
    /* Replies a second from a tenth of the shares to nine tenths, which leaves out the time that
     * the server's pipeline takes to fill and drain. */
    double steady_rate;
    struct latencies latencies;
};

#endif
