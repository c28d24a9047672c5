/* Hashes on worker threads. It is ready for every algorithm from the start. */
#ifndef HASHCORE_CPU_ENGINE_H
#define HASHCORE_CPU_ENGINE_H

#include "hashcore/engine.h"

/* `threads` is at least 1. */
struct engine *cpu_engine_open(unsigned threads, struct engine_callbacks callbacks,
                               struct failure *failure);

/* What one item costs the calling thread in cpu_engine_hash_here; infinite if that cannot run it.
 */
double cpu_engine_cost_here(struct engine *engine, const struct algo *algo);

/* Hashes items of one algorithm on the calling thread, which spares cheap ones two thread hops. */
void cpu_engine_hash_here(struct engine *engine, const struct queue *items);

#endif
