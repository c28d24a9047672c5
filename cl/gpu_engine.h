/* Hashes on one OpenCL device. */
#ifndef CL_GPU_ENGINE_H
#define CL_GPU_ENGINE_H

#include "cl/devices.h"
#include "hashcore/engine.h"

struct gpu_options {
    bool algos[ALGO_COUNT];      /* which to build kernels for */
    u64 memory;                  /* the most for scratchpads, in bytes; 0 picks by device */
    const char *cache_directory; /* an existing one, for built kernels, or NULL */
};

/* Returns once the kernels are built and the device has passed its self-test. */
struct engine *gpu_engine_open(const struct device *device, const struct gpu_options *options,
                               struct engine_callbacks callbacks, struct failure *failure);

#endif
