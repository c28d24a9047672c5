#include "cl/cryptonight_kernels.h"

#include "cl/cryptonight_layout.h"
#include "cl/program.h"

#include <stdio.h>

/* One for each bank of local memory, and the room that they need along with the rest. */
enum { TABLE_COPIES = 32, ROOM_FOR_COPIES = 40 << 10 };

extern const char cryptonight_source[], cryptonight_ends_source[];

/* A self-test would seldom meet a subnormal quotient, so the device must vouch for those. */
static bool divides_exactly(const struct device *device)
{
    cl_device_fp_config needed = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | CL_FP_DENORM;
    return (device->single_precision & needed) == needed;
}

static bool open_ends(struct cn_kernels *kernels, const struct workshop *workshop,
                      struct failure *failure)
{
    const struct device *device = &workshop->device;
    cl_program program = program_build(workshop->context, device, cryptonight_ends_source, "",
                                       workshop->cache_directory, failure);
    if (!program)
        return false;
    bool opened = kernel_open(&kernels->absorb, program, "absorb", device, failure) &&
                  kernel_open(&kernels->finish, program, "finish", device, failure);
    clReleaseProgram(program);
    return opened;
}

static bool open_stages(struct kernel *kernel, const struct workshop *workshop,
                        struct cn_variant variant, struct failure *failure)
{
    const struct device *device = &workshop->device;
    /* Copies of the AES table take from the cache, so they pay only where folding is most work. */
    bool copies = cn_fold_blends(variant) && device->local_memory >= ROOM_FOR_COPIES;
    char definitions[160];
    snprintf(definitions, sizeof definitions, "-DBASE=%u -DTWEAKS=%u -DAES_COPIES=%d %s",
             variant.base, variant.tweaks, copies ? TABLE_COPIES : 1,
             variant.base == CN_BASE_GPU ? "-cl-fp32-correctly-rounded-divide-sqrt"
             : variant.base == CN_BASE_R ? "-DRUNS_PROGRAMS"
                                         : "");
    cl_program program = program_build(workshop->context, device, cryptonight_source, definitions,
                                       workshop->cache_directory, failure);
    if (!program)
        return false;
    bool opened = kernel_open(kernel, program, "run_stage", device, failure);
    clReleaseProgram(program);
    return opened;
}

/* Groups hold whole teams, and no more work-items than the kernel has local memory for. */
static bool fit_group(struct kernel *kernel, size_t team, struct failure *failure)
{
    size_t wanted = kernel->group < CN_GROUP_MAX ? kernel->group : CN_GROUP_MAX;
    kernel->group = wanted < team ? team : wanted / team * team;
    return kernel->group <= kernel->largest_group || FAIL(failure, "its work-groups are too small");
}

bool cn_kernels_open(struct cn_kernels *kernels, const struct workshop *workshop,
                     struct cn_variant variant, struct failure *failure)
{
    bool floats = variant.base == CN_BASE_GPU;
    if (floats && !divides_exactly(&workshop->device))
        return FAIL(failure, "it lacks correctly rounded division or subnormal numbers");
    return open_ends(kernels, workshop, failure) &&
           open_stages(&kernels->run_stage, workshop, variant, failure) &&
           fit_group(&kernels->run_stage, floats ? CN_PARTS : CN_STREAMS, failure);
}

void cn_kernels_close(struct cn_kernels *kernels)
{
    kernel_close(&kernels->absorb);
    kernel_close(&kernels->run_stage);
    kernel_close(&kernels->finish);
}
