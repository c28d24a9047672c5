/* Builds OpenCL programs, through a cache of binaries on disk. */
#ifndef CL_PROGRAM_H
#define CL_PROGRAM_H

#include "cl/devices.h"

/* `definitions` are -D options. `cache_directory` may be NULL. A cache that is damaged or cannot be
 * written costs only time. */
cl_program program_build(cl_context context, const struct device *device, const char *source,
                         const char *definitions, const char *cache_directory,
                         struct failure *failure);

#endif
