#include "cl/workshop.h"

bool workshop_open(struct workshop *workshop, const struct device *device,
                   const struct gpu_options *options, struct failure *failure)
{
    cl_int status;
    *workshop = (struct workshop){
        .device = *device,
        .context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status),
        .cache_directory = options->cache_directory,
        .patience = FIRST_PATIENCE_SECONDS,
    };
    arena_open(&workshop->arena, workshop->context, device, options->memory);
    return cl_succeeded(status, "opening the device", failure);
}

void workshop_close(struct workshop *workshop)
{
    arena_close(&workshop->arena);
    if (workshop->context)
        clReleaseContext(workshop->context);
}

bool workshop_buffer(struct workshop *workshop, cl_mem *buffer, size_t size,
                     struct failure *failure)
{
    cl_int status;
    *buffer = clCreateBuffer(workshop->context, CL_MEM_READ_WRITE, size, NULL, &status);
    return cl_succeeded(status, "allocating a buffer", failure);
}

bool mirror_open(struct mirror *mirror, struct workshop *workshop, struct lane *lane, size_t size,
                 struct failure *failure)
{
    cl_int status;
    mirror->pinned = clCreateBuffer(workshop->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
    if (status == CL_SUCCESS)
        mirror->host =
            clEnqueueMapBuffer(lane->queue, mirror->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               size, 0, NULL, NULL, &status);
    return cl_succeeded(status, "pinning memory", failure) &&
           workshop_buffer(workshop, &mirror->device, size, failure);
}

void mirror_close(struct mirror *mirror, struct lane *lane)
{
    if (mirror->host) {
        clEnqueueUnmapMemObject(lane->queue, mirror->pinned, mirror->host, 0, NULL, NULL);
        clFinish(lane->queue);
    }
    if (mirror->pinned)
        clReleaseMemObject(mirror->pinned);
    if (mirror->device)
        clReleaseMemObject(mirror->device);
}
