/* A pool's `layout`: the front end whose Redis keys it also writes. */
#ifndef SERVER_CONFIG_LAYOUT_H
#define SERVER_CONFIG_LAYOUT_H

#include "server/config/section.h"

struct pool_config;

struct layout_config {
    const char *name; /* or NULL */
    const char *coin; /* starts each of its keys */
};

/* Reads the pool's members `layout` and `coin`, once the rest of it and the pools before it in
 * their array have been read. */
void layout_config_read(struct pool_config *pool, struct section *section);

#endif
