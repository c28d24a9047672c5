/* What sets one member of the CryptoNight family apart. Host and device share this layout. */
#ifndef HASHCORE_CRYPTONIGHT_VARIANT_H
#define HASHCORE_CRYPTONIGHT_VARIANT_H

#include "hashcore/dialect.h"

#define CN_MIN_INPUT 43
#define CN_MAX_INPUT 407

enum cn_base { CN_BASE_0, CN_BASE_1, CN_BASE_2, CN_BASE_R };

struct cn_variant {
    u32 memory;       /* scratchpad bytes */
    u32 iterations;   /* of the main loop, with two accesses each */
    u32 address_mask; /* turns a value's low word into a byte offset */
    u32 base;         /* an enum cn_base */
};

#endif
