/* A pool's unsettled blocks on disk, a JSON file for each, so that a restart goes on with them. */
#ifndef SERVER_CHAIN_FIND_STORE_H
#define SERVER_CHAIN_FIND_STORE_H

#include "server/base/errand.h"
#include "server/base/files.h"

#include <jansson.h>

struct find_store {
    struct path directory;
    struct runner runner;
    bool has_failed;
    struct failure trouble; /* of the last change */
};

/* Adds each stored object to `found`. */
bool find_store_open(struct find_store *store, struct path directory, struct office *office,
                     json_t *found, struct failure *failure);

/* Later, and in order. This takes `contents`; NULL deletes the file. */
void find_store_put(struct find_store *store, const char *id, json_t *contents);

/* Whether a put has failed since this was last asked. */
bool find_store_has_failed(struct find_store *store);

void find_store_close(struct find_store *store);

#endif
