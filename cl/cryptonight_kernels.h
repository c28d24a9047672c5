/* Builds the kernels of one CryptoNight variant for one device. */
#ifndef CL_CRYPTONIGHT_KERNELS_H
#define CL_CRYPTONIGHT_KERNELS_H

#include "cl/workshop.h"
#include "hashcore/cryptonight/variant.h"

enum cn_kernel { ABSORB, FILL, WALK, FOLD, FINISH, CN_KERNELS };

/* `kernels` start zeroed, and must be closed even after a failure. It refuses a device whose
 * floating point falls short of what the variant needs. */
bool cn_kernels_open(struct kernel kernels[CN_KERNELS], const struct workshop *workshop,
                     struct cn_variant variant, struct failure *failure);
void cn_kernels_close(struct kernel kernels[CN_KERNELS]);

#endif
