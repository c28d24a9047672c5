/* Runs items through the real engines: the CPU and every OpenCL device, of which there must be one.
 */
#ifndef TESTS_UNIT_ENGINES_H
#define TESTS_UNIT_ENGINES_H

#include "hashcore/engine.h"
#include "tests/unit/support.h"

void for_every_engine(u64 gpu_memory, void (*exercise)(struct engine *engine));
void prepare_or_fail(struct engine *engine, const struct algo *algo);
/* Returns once all are back. */
void run_items(struct engine *engine, struct queue *items);

#endif
