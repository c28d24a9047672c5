/* A command queue that is given one batch of commands at a time and polled for its end. Nothing
 * here blocks, so a device that hangs is noticed and does not take its thread with it.
 *
 * Commands note the first error and do nothing after it; lane_send reports it. */
#ifndef CL_LANE_H
#define CL_LANE_H

#include "cl/devices.h"

struct lane {
    cl_command_queue queue;
    cl_int status;
    cl_event end; /* of the batch under way; NULL when idle */
    double sent_at;
};

struct kernel {
    cl_kernel handle;
    size_t group; /* work-items in a group: a few waves */
    size_t largest_group;
    cl_uint next_argument;
};

enum lane_state { LANE_IDLE, LANE_BUSY, LANE_FINISHED, LANE_FAILED };

bool lane_open(struct lane *lane, cl_context context, const struct device *device,
               struct failure *failure);
void lane_close(struct lane *lane);

/* Host memory must stay as it is until the batch has finished. */
void lane_write(struct lane *lane, cl_mem buffer, const void *from, size_t size);
void lane_write_at(struct lane *lane, cl_mem buffer, size_t offset, const void *from, size_t size);
void lane_read(struct lane *lane, cl_mem buffer, void *to, size_t size);
/* Arguments are given in order before each launch. */
void lane_argument(struct lane *lane, struct kernel *kernel, const void *value, size_t size);
/* Rounds `work_items` up to whole groups. */
void lane_launch(struct lane *lane, struct kernel *kernel, size_t work_items);
bool lane_send(struct lane *lane, struct failure *failure);

/* LANE_FINISHED comes once for each batch. One that outlasts `patience` seconds has failed. */
enum lane_state lane_poll(struct lane *lane, double patience, struct failure *failure);

bool kernel_open(struct kernel *kernel, cl_program program, const char *name,
                 const struct device *device, struct failure *failure);
void kernel_close(struct kernel *kernel);

#endif
