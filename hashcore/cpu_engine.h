/* Hashes on worker threads. It is ready for every algorithm from the start. */
#ifndef HASHCORE_CPU_ENGINE_H
#define HASHCORE_CPU_ENGINE_H

#include "hashcore/engine.h"
#include "hashcore/randomx/policy.h"

/* `threads` is at least 1. */
struct engine *cpu_engine_open(unsigned threads, struct engine_callbacks callbacks,
                               struct failure *failure);

/* Before any seed is kept or item submitted. Without it, RandomX stays in light mode. */
void cpu_engine_set_randomx(struct engine *engine, struct randomx_policy policy);

/* From any thread; returns at once. Keeps these RandomX seeds ready, and the one that was this
 * owner's current seed before. `owner` is a small number and `next` may be NULL. False if memory is
 * short; items with any seed are hashed all the same, but may wait for it. */
bool cpu_engine_keep_seeds(struct engine *engine, size_t owner, const u8 *current, const u8 *next);

enum seed_mode cpu_engine_seed_mode(struct engine *engine, const u8 *seed);

/* From any thread. Hashes one item on a thread that does nothing else, first in, first out. Only an
 * item that has to wait for its RandomX seed is overtaken. Workers stand still meanwhile, unless
 * such items are frequent or this one is suspect. */
void cpu_engine_submit_urgent(struct engine *engine, struct hash_item *item);

/* What one item costs the calling thread in cpu_engine_hash_here; infinite if that cannot run it.
 */
double cpu_engine_cost_here(struct engine *engine, const struct algo *algo);

/* Hashes items of one algorithm on the calling thread, which spares cheap ones two thread hops. */
void cpu_engine_hash_here(struct engine *engine, const struct queue *items);

#endif
