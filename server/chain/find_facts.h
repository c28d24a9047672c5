/* A block that the pool found, as a JSON object of strings that never changes. It is what the
 * daemons are sent, what is kept on disk, and what a job maker reads; docs/sources.md lists the
 * members. */
#ifndef SERVER_CHAIN_FIND_FACTS_H
#define SERVER_CHAIN_FIND_FACTS_H

#include "proto/json_text.h"
#include "server/chain/daemon.h"
#include "server/jobs/solution.h"

json_t *find_facts_make(const struct solution *solution);

/* For one from a file. */
bool find_facts_are_whole(const json_t *find);

/* 0 if the member is not a number. */
u64 find_number(const json_t *find, const char *key);

/* For the id that a chain has at the find's height. A few chains name a block by its proof of
 * work. */
enum place find_place(const json_t *find, const char *id);

#endif
