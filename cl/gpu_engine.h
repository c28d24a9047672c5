/* Hashes on one OpenCL device. */
#ifndef CL_GPU_ENGINE_H
#define CL_GPU_ENGINE_H

#include "cl/workshop.h"
#include "hashcore/engine.h"

/* It is ready for no algorithm yet. Its `prepare` builds the kernels, which holds up the device's
 * other work, and runs a self-test. */
struct engine *gpu_engine_open(const struct device *device, const struct gpu_options *options,
                               struct engine_callbacks callbacks, struct failure *failure);

#endif
