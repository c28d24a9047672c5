#include "cl/devices.h"

enum { MAX_PLATFORMS = 16 };

#define QUERY(id, what, place) \
    (clGetDeviceInfo(id, what, sizeof(place), &(place), NULL) == CL_SUCCESS)

static bool describe(struct device *device, cl_platform_id platform, cl_device_id id)
{
    *device = (struct device){.id = id};
    cl_device_type type;
    cl_bool available, has_compiler, little_endian;
    bool described =
        clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof device->platform, device->platform,
                          NULL) == CL_SUCCESS &&
        clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof device->platform_version,
                          device->platform_version, NULL) == CL_SUCCESS &&
        QUERY(id, CL_DEVICE_NAME, device->name) &&
        QUERY(id, CL_DRIVER_VERSION, device->driver_version) && QUERY(id, CL_DEVICE_TYPE, type) &&
        QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, device->compute_units) &&
        QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, device->memory) &&
        QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->max_buffer) &&
        QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, device->local_memory) &&
        QUERY(id, CL_DEVICE_SINGLE_FP_CONFIG, device->single_precision) &&
        QUERY(id, CL_DEVICE_AVAILABLE, available) &&
        QUERY(id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler) &&
        QUERY(id, CL_DEVICE_ENDIAN_LITTLE, little_endian);
    device->is_gpu = described && type & CL_DEVICE_TYPE_GPU;
    return described && available && has_compiler && little_endian;
}

static size_t list_kind(struct device devices[MAX_DEVICES], size_t count, bool gpus)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return count;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint found;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found) !=
            CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < found && d < MAX_DEVICES && count < MAX_DEVICES; d++)
            if (describe(&devices[count], platforms[p], ids[d]) && devices[count].is_gpu == gpus)
                count++;
    }
    return count;
}

size_t devices_list(struct device devices[MAX_DEVICES])
{
    return list_kind(devices, list_kind(devices, 0, true), false);
}

bool cl_succeeded(cl_int status, const char *doing, struct failure *failure)
{
    if (status == CL_SUCCESS)
        return true;
    bool exhausted = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
                     status == CL_OUT_OF_HOST_MEMORY;
    return FAIL(failure, "OpenCL error %d%s while %s", status,
                exhausted ? " (out of memory or resources)" : "", doing);
}
