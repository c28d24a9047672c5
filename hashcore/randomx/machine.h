/* One thread's RandomX virtual machines. */
#ifndef HASHCORE_RANDOMX_MACHINE_H
#define HASHCORE_RANDOMX_MACHINE_H

#include "hashcore/item.h"
#include "hashcore/randomx/library.h"

/* What hashing under one seed takes. */
struct rx_tables {
    u64 serial; /* no other cache has had it */
    randomx_cache *cache;
    randomx_dataset *_Atomic dataset; /* NULL until it is full */
};

/* Zeroed to begin with. */
struct rx_machine {
    randomx_vm *light, *full;
    u64 light_serial;
};

/* The items have the same `tables`. False, with no result set, if memory is short. */
bool rx_machine_hash(struct rx_machine *machine, const struct queue *items);

void rx_machine_free(struct rx_machine *machine);

#endif
