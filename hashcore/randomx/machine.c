#include "hashcore/randomx/machine.h"

#include <fenv.h>

static void destroy(randomx_vm *vm)
{
    if (vm)
        randomx_destroy_vm(vm);
}

static randomx_vm *vm_for(struct rx_machine *machine, const struct rx_tables *tables)
{
    randomx_dataset *dataset = tables->dataset;
    if (dataset && !machine->full)
        machine->full = rx_vm_new(NULL, dataset);
    if (dataset && machine->full) {
        randomx_vm_set_dataset(machine->full, dataset);
        return machine->full;
    }
    /* randomx_vm_set_cache would take a cache rebuilt at the same address for the freed one. */
    if (!machine->light || machine->light_serial != tables->serial) {
        destroy(machine->light);
        machine->light = rx_vm_new(tables->cache, NULL);
        machine->light_serial = tables->serial;
    }
    return machine->light;
}

bool rx_machine_hash(struct rx_machine *machine, const struct queue *items)
{
    struct hash_item *item = item_of(items->first);
    randomx_vm *vm = vm_for(machine, item->tables);
    if (!vm)
        return false;
    /* These calls leave a random rounding mode, and this thread's next CryptoNight hash may
     * depend on it. */
    fenv_t rounding;
    fegetenv(&rounding);
    randomx_calculate_hash_first(vm, item->input, item->length);
    for (struct link *link = items->first; link; link = link->next) {
        item = item_of(link);
        if (link->next)
            randomx_calculate_hash_next(vm, item_of(link->next)->input, item_of(link->next)->length,
                                        item->hash);
        else
            randomx_calculate_hash_last(vm, item->hash);
        item->meets_target = hash_meets_target(item->hash, item->target);
    }
    fesetenv(&rounding);
    return true;
}

void rx_machine_free(struct rx_machine *machine)
{
    destroy(machine->light);
    destroy(machine->full);
}
