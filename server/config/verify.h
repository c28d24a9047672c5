/* The part of the config that is about hashing for another stratum server. */
#ifndef SERVER_CONFIG_VERIFY_H
#define SERVER_CONFIG_VERIFY_H

#include "hashcore/algo.h"
#include "server/config/section.h"

struct verify_config {
    bool prepares[ALGO_COUNT];
    const char *token; /* or NULL */
    bool serves_moneroocean;
    union address moneroocean_listen;
    struct networks moneroocean_allow; /* `each` is for the caller to free */
};

void verify_config_read(struct verify_config *config, struct section *top);

#endif
