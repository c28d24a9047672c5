/* The OpenCL devices of every platform. */
#ifndef CL_DEVICES_H
#define CL_DEVICES_H

#include "hashcore/failure.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define MAX_DEVICES 32

struct device {
    cl_device_id id;
    char name[128], platform[128], platform_version[256], driver_version[128];
    bool is_gpu;
    cl_uint compute_units;
    cl_ulong memory, max_buffer, local_memory;
    cl_device_fp_config single_precision;
};

/* Lists the devices that can build and run our kernels, GPUs first, and returns their number. */
size_t devices_list(struct device devices[MAX_DEVICES]);

/* True if `status` is CL_SUCCESS; else says in `failure` what we were `doing`. */
bool cl_succeeded(cl_int status, const char *doing, struct failure *failure);

#endif
