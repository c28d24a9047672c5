/* Builds the kernels of one CryptoNight variant for one device. */
#ifndef CL_CRYPTONIGHT_KERNELS_H
#define CL_CRYPTONIGHT_KERNELS_H

#include "cl/workshop.h"
#include "hashcore/cryptonight/variant.h"

struct cn_kernels {
    struct kernel absorb, run_stage, finish;
};

/* `kernels` is zeroed. Close it even if this fails. It refuses a device whose floating point falls
 * short of what the variant needs. */
bool cn_kernels_open(struct cn_kernels *kernels, const struct workshop *workshop,
                     struct cn_variant variant, struct failure *failure);
void cn_kernels_close(struct cn_kernels *kernels);

#endif
