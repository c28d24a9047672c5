/* Preloaded into assay to make its disk or its device fail. A fault is on while a file of its name
 * exists in the directory $ASSAY_FAULTS. */
#include "cl/devices.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static bool is_on(const char *fault)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("ASSAY_FAULTS"), fault);
    return access(path, F_OK) == 0;
}

static int io_error(void)
{
    errno = EIO;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are others' */
int fdatasync(int file)
{
    while (is_on("sync-stalls"))
        usleep(1000);
    return is_on("sync-fails") ? io_error() : REAL(fdatasync)(file);
}

int ftruncate(int file, off_t size)
{
    return is_on("truncate-fails") ? io_error() : REAL(ftruncate)(file, size);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *to, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    if (is_on("device-errs"))
        return CL_OUT_OF_RESOURCES;
    bool lies = is_on("device-lies");
    cl_int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocking || lies, offset, size, to,
                                              wait_count, waits, event);
    for (size_t i = 0; lies && i < size; i += 16)
        ((char *)to)[i] ^= 2;
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *value,
                      size_t *size_out)
{
    cl_int status = REAL(clGetEventInfo)(event, what, size, value, size_out);
    if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && is_on("device-hangs"))
        *(cl_int *)value = CL_RUNNING;
    return status;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status)
{
    if (!is_on("device-is-full"))
        return REAL(clCreateBuffer)(context, flags, size, host, status);
    if (status)
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
