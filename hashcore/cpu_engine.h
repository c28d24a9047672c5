/* Hashes on worker threads. It serves every algorithm. */
#ifndef HASHCORE_CPU_ENGINE_H
#define HASHCORE_CPU_ENGINE_H

#include "hashcore/engine.h"

/* `threads` is at least 1. */
struct engine *cpu_engine_open(unsigned threads, struct engine_callbacks callbacks,
                               struct failure *failure);

#endif
