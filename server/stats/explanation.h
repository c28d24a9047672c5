/* Hashes a journalled share again on the CPU, and says why it got its verdict. */
#ifndef SERVER_STATS_EXPLANATION_H
#define SERVER_STATS_EXPLANATION_H

#include "server/stats/inquiry.h"
#include "server/verify/hasher.h"

#include <jansson.h>
#include <semaphore.h>

struct explainer {
    struct hasher *hasher;
    struct hash_client client;
    sem_t hashed;
    const struct algo *suspect; /* that a miner was last found to be running */
};

bool explainer_open(struct explainer *explainer, struct failure *failure);
void explainer_close(struct explainer *explainer);

/* docs/commands.md gives the members. */
json_t *explain(struct explainer *explainer, const struct exhibit *exhibit);

#endif
