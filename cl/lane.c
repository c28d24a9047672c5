#include "cl/lane.h"

#include "hashcore/engine.h"

enum { WAVES_IN_GPU_GROUP = 4, LEAST_GPU_GROUP = 32 };

bool lane_open(struct lane *lane, cl_context context, const struct device *device,
               struct failure *failure)
{
    lane->queue = clCreateCommandQueue(context, device->id, 0, &lane->status);
    return cl_succeeded(lane->status, "creating a queue", failure);
}

void lane_close(struct lane *lane)
{
    if (lane->end)
        clReleaseEvent(lane->end);
    if (lane->queue)
        clReleaseCommandQueue(lane->queue);
}

void lane_write(struct lane *lane, cl_mem buffer, const void *from, size_t size)
{
    lane_write_at(lane, buffer, 0, from, size);
}

void lane_write_at(struct lane *lane, cl_mem buffer, size_t offset, const void *from, size_t size)
{
    if (lane->status == CL_SUCCESS)
        lane->status =
            clEnqueueWriteBuffer(lane->queue, buffer, CL_FALSE, offset, size, from, 0, NULL, NULL);
}

void lane_read(struct lane *lane, cl_mem buffer, void *to, size_t size)
{
    if (lane->status == CL_SUCCESS)
        lane->status =
            clEnqueueReadBuffer(lane->queue, buffer, CL_FALSE, 0, size, to, 0, NULL, NULL);
}

void lane_argument(struct lane *lane, struct kernel *kernel, const void *value, size_t size)
{
    if (lane->status == CL_SUCCESS)
        lane->status = clSetKernelArg(kernel->handle, kernel->next_argument++, size, value);
}

void lane_launch(struct lane *lane, struct kernel *kernel, size_t work_items)
{
    size_t rounded = (work_items + kernel->group - 1) / kernel->group * kernel->group;
    kernel->next_argument = 0;
    if (lane->status == CL_SUCCESS)
        lane->status = clEnqueueNDRangeKernel(lane->queue, kernel->handle, 1, NULL, &rounded,
                                              &kernel->group, 0, NULL, NULL);
}

bool lane_send(struct lane *lane, struct failure *failure)
{
    if (lane->status == CL_SUCCESS)
        lane->status = clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, &lane->end);
    if (lane->status == CL_SUCCESS)
        lane->status = clFlush(lane->queue);
    lane->sent_at = monotonic_seconds();
    return cl_succeeded(lane->status, "sending work", failure);
}

enum lane_state lane_poll(struct lane *lane, double patience, struct failure *failure)
{
    if (!lane->end)
        return LANE_IDLE;
    double waited = monotonic_seconds() - lane->sent_at;
    cl_int progress;
    cl_int status = clGetEventInfo(lane->end, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress,
                                   &progress, NULL);
    if (status == CL_SUCCESS && progress < 0)
        status = progress;
    if (!cl_succeeded(status, "running kernels", failure))
        return LANE_FAILED;
    if (progress == CL_COMPLETE) {
        clReleaseEvent(lane->end);
        lane->end = NULL;
        return LANE_FINISHED;
    }
    if (waited <= patience)
        return LANE_BUSY;
    failure_set(failure, "it hung: no answer in %.0f seconds", waited);
    return LANE_FAILED;
}

bool kernel_open(struct kernel *kernel, cl_program program, const char *name,
                 const struct device *device, struct failure *failure)
{
    cl_int status;
    size_t wave = 0, largest = 0;
    kernel->handle = clCreateKernel(program, name, &status);
    if (status == CL_SUCCESS)
        status = clGetKernelWorkGroupInfo(kernel->handle, device->id,
                                          CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof wave,
                                          &wave, NULL);
    if (status == CL_SUCCESS)
        status = clGetKernelWorkGroupInfo(kernel->handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof largest, &largest, NULL);
    /* A CPU runs each group on one thread, so small groups reach more of its cores. */
    size_t wanted = wave * (device->is_gpu ? WAVES_IN_GPU_GROUP : 1);
    if (device->is_gpu && wanted < LEAST_GPU_GROUP)
        wanted = LEAST_GPU_GROUP;
    kernel->group = wanted < largest ? wanted : largest;
    kernel->largest_group = largest;
    return cl_succeeded(status, "creating a kernel", failure);
}

void kernel_close(struct kernel *kernel)
{
    if (kernel->handle)
        clReleaseKernel(kernel->handle);
}
