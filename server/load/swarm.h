/* Simulated CryptoNote miners. They find real shares with our own engines, know the right verdict
 * for everything they send, and count any other as wrong. For the main thread, which must have
 * called catch_signals. */
#ifndef SERVER_LOAD_SWARM_H
#define SERVER_LOAD_SWARM_H

#include "proto/verdict.h"
#include "server/base/sockets.h"
#include "server/load/latencies.h"
#include "server/verify/hasher.h"

struct swarm_report {
    uint64_t found, sent, answered;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t wrong;
    double seconds; /* from the first share sent to the last reply */
    /* Replies a second from a tenth of the shares to nine tenths, which leaves out the time that
     * the server's pipeline takes to fill and drain. */
    double steady_rate;
    struct latencies latencies;
};

struct swarm_options {
    union address server;
    const char *login; /* NULL for made-up names */
    uint64_t miners;
    uint64_t dishonest; /* of those, how many cheat with every other share */
    uint64_t shares;    /* found ahead and then sent; 0 finds and sends them until the time is up */
    double seconds;     /* the longest time to send for; 0 for no limit */
    uint64_t rate;      /* shares a second; 0 sends as fast as `in_flight` allows */
    uint64_t in_flight; /* unanswered shares for each miner, when there is no rate */
    struct hasher_options hasher;
    void (*progress)(void *context, const struct swarm_report *report); /* once a second */
    void *context;
};

/* Ends early on a request to stop. False if a miner could not log in or lost its connection. */
bool swarm_run(const struct swarm_options *options, struct swarm_report *report,
               struct failure *failure);

#endif
