/* An open device, and what all that runs on it has in common. One thread at a time uses it. */
#ifndef CL_WORKSHOP_H
#define CL_WORKSHOP_H

#include "cl/arena.h"

struct gpu_options {
    u64 memory;                  /* the most for scratchpads, in bytes; 0 picks by device */
    const char *cache_directory; /* an existing one, for built kernels, or NULL; it is not copied */
};

struct workshop {
    struct device device;
    cl_context context;
    struct arena arena;
    const char *cache_directory;
    double patience; /* seconds after which a batch of commands has hung */
};

/* Some drivers compile a kernel at its first launch. */
#define FIRST_PATIENCE_SECONDS 300

/* An array that the host and the device each have a copy of. The host's is pinned, so that
 * transfers need no staging. */
struct mirror {
    void *host;
    cl_mem pinned, device;
};

/* Each close is safe on a zeroed structure and after a failed open. */
bool workshop_open(struct workshop *workshop, const struct device *device,
                   const struct gpu_options *options, struct failure *failure);
void workshop_close(struct workshop *workshop);

bool workshop_buffer(struct workshop *workshop, cl_mem *buffer, size_t size,
                     struct failure *failure);

/* `lane` must be idle. */
bool mirror_open(struct mirror *mirror, struct workshop *workshop, struct lane *lane, size_t size,
                 struct failure *failure);
void mirror_close(struct mirror *mirror, struct lane *lane);

#endif
