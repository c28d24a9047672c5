/* Preloaded into assay to make its disk, its clock or its device fail. A fault is on while a file
 * of its name exists in the directory $ASSAY_FAULTS. */
#include "cl/devices.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static bool find(const char *fault, struct stat *status)
{
    char path[PATH_MAX];
    int error = errno;
    snprintf(path, sizeof path, "%s/%s", getenv("ASSAY_FAULTS"), fault);
    bool found = stat(path, status) == 0;
    errno = error;
    return found;
}

static bool is_on(const char *fault)
{
    return find(fault, &(struct stat){0});
}

/* In seconds: how long after the start of 2020 the fault's file was last changed. */
static time_t amount(const char *fault)
{
    struct stat status;
    return find(fault, &status) ? status.st_mtime - 1577836800 : 0;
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

int fsync(int file)
{
    while (is_on("file-sync-stalls"))
        usleep(1000);
    return is_on("file-sync-fails") ? io_error() : REAL(fsync)(file);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    if (!is_on("disk-is-full"))
        return REAL(pwrite)(file, bytes, size, offset);
    errno = ENOSPC;
    return size > 100 ? REAL(pwrite)(file, bytes, size / 2, offset) : -1;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = REAL(clock_gettime)(clock, now);
    if (clock == CLOCK_REALTIME)
        now->tv_sec += amount("clock-is-off");
    else if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)
        now->tv_sec += amount("time-has-passed");
    return status;
}

time_t time(time_t *copy)
{
    time_t now = REAL(time)(NULL) + amount("clock-is-off");
    return copy ? *copy = now : now;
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
    bool lies = is_on("device-lies"), zeroes = is_on("device-zeroes");
    cl_int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocking || lies || zeroes, offset,
                                              size, to, wait_count, waits, event);
    if (zeroes)
        memset(to, 0, size);
    for (size_t i = 0; lies && i < size; i += 16)
        ((char *)to)[i] ^= 2;
    return status;
}

/* Its buffers then keep the results of earlier work. */
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *size, const size_t *group,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    if (is_on("device-idles"))
        return REAL(clEnqueueMarkerWithWaitList)(queue, wait_count, waits, event);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, size, group, wait_count,
                                        waits, event);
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
