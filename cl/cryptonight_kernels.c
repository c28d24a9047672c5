#include "cl/cryptonight_kernels.h"

#include "cl/cryptonight_layout.h"
#include "cl/program.h"

#include <stdio.h>

extern const char cryptonight_source[], cryptonight_ends_source[];

/* A self-test would seldom meet a subnormal quotient, so the device must vouch for those. */
static bool divides_exactly(const struct device *device)
{
    cl_device_fp_config needed = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | CL_FP_DENORM;
    return (device->single_precision & needed) == needed;
}

/* Groups hold whole teams, and no more work-items than the kernels have local memory for. */
static bool fit_group(struct kernel *kernel, size_t team, struct failure *failure)
{
    size_t wanted = kernel->group < team           ? team
                    : kernel->group < CN_GROUP_MAX ? kernel->group
                                                   : CN_GROUP_MAX;
    kernel->group = wanted / team * team;
    return kernel->group <= kernel->largest_group || FAIL(failure, "its work-groups are too small");
}

static bool open_some(struct kernel kernels[CN_KERNELS], const struct workshop *workshop,
                      bool at_ends, const char *definitions, struct failure *failure)
{
    static const char *const names[CN_KERNELS] = {"absorb", "fill", "walk", "fold", "finish"};
    cl_program program = program_build(workshop->context, &workshop->device,
                                       at_ends ? cryptonight_ends_source : cryptonight_source,
                                       definitions, workshop->cache_directory, failure);
    if (!program)
        return false;
    bool opened = true;
    for (int i = 0; opened && i < CN_KERNELS; i++)
        if ((i == ABSORB || i == FINISH) == at_ends)
            opened = kernel_open(&kernels[i], program, names[i], &workshop->device, failure);
    clReleaseProgram(program); /* its kernels keep it */
    return opened;
}

bool cn_kernels_open(struct kernel kernels[CN_KERNELS], const struct workshop *workshop,
                     struct cn_variant variant, struct failure *failure)
{
    bool floats = variant.base == CN_BASE_GPU;
    if (floats && !divides_exactly(&workshop->device))
        return FAIL(failure, "it lacks correctly rounded division or subnormal numbers");
    char definitions[128];
    snprintf(definitions, sizeof definitions, "-DBASE=%u -DTWEAKS=%u%s", variant.base,
             variant.tweaks,
             floats ? " -DWALKS_FLOATS -cl-fp32-correctly-rounded-divide-sqrt" : "");
    return open_some(kernels, workshop, true, "", failure) &&
           open_some(kernels, workshop, false, definitions, failure) &&
           fit_group(&kernels[FILL], CN_STREAMS, failure) &&
           fit_group(&kernels[FOLD], CN_STREAMS, failure) &&
           fit_group(&kernels[WALK], floats ? CN_PARTS : 1, failure);
}

void cn_kernels_close(struct kernel kernels[CN_KERNELS])
{
    for (int i = 0; i < CN_KERNELS; i++)
        kernel_close(&kernels[i]);
}
