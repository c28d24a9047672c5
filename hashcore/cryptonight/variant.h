/* What sets one member of the CryptoNight family apart. Host and device share this layout. */
#ifndef HASHCORE_CRYPTONIGHT_VARIANT_H
#define HASHCORE_CRYPTONIGHT_VARIANT_H

#include "hashcore/dialect.h"

#define CN_MIN_INPUT 43
#define CN_MAX_INPUT 407

enum cn_base { CN_BASE_0, CN_BASE_1, CN_BASE_2, CN_BASE_R, CN_BASE_GPU };

enum cn_tweak {
    CN_JOINED_STORE = 1,  /* the second store's high word takes in its low word */
    CN_REVERSED = 2,      /* two of a line's cells trade places in the shuffle */
    CN_DRIFT = 4,         /* floating-point sums alter the AES round's input */
    CN_HEAVY = 8,         /* streams are blended, and a division ends each iteration */
    CN_COMPLEMENTED = 16, /* the address after that division takes the divisor inverted */
    CN_CHAINED_AES = 32,  /* each column of the AES round feeds the next */
};

struct cn_variant {
    u32 memory;       /* scratchpad bytes */
    u32 iterations;   /* of the main loop */
    u32 address_mask; /* turns a value's low word into a byte offset */
    u32 base;         /* an enum cn_base */
    u32 tweaks;       /* any of enum cn_tweak */
};

/* Bases 2 and R change the whole 64-byte line at each access. */
INLINE bool cn_shuffles(struct cn_variant variant)
{
    return variant.base == CN_BASE_2 || variant.base == CN_BASE_R;
}

INLINE bool cn_fold_blends(struct cn_variant variant)
{
    return variant.tweaks & CN_HEAVY || variant.base == CN_BASE_GPU;
}

#endif
