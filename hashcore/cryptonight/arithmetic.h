/* The divisions, roots and floating-point steps of the variants, for host and device. */
#ifndef HASHCORE_CRYPTONIGHT_ARITHMETIC_H
#define HASHCORE_CRYPTONIGHT_ARITHMETIC_H

#include "hashcore/dialect.h"

/* Base 2's root of `n` is the whole part of 2 * sqrt(2^64 + n) - 2^33. This is
 * 4 * (2^64 + n) - (2^33 + guess)^2, which fits if the guess is within 2^27. */
INLINE i64 cn_root_residue(u64 n, u64 guess)
{
    return (i64)(4 * n - guess * (guess + ((u64)1 << 34)));
}

/* The root or one more, from single precision and a step of Newton's method. The roughest square
 * root and division that OpenCL allows are good enough. */
INLINE u64 cn_root_guess_single(u64 n)
{
    float root = square_root(1.0f + (float)(u32)(n >> 32) * 0x1p-32f);
    u64 guess = (u64)(i64)(i32)((root - 1.0f) * 0x1p23f) << 10;
    float step = (float)(i32)(cn_root_residue(n, guess) >> 20) * 0x1p-14f / root;
    return guess + (u64)(i64)((i32)(step + 16384.5f) - 16384); /* a cast rounds toward zero */
}

INLINE u32 cn_root_from_guess(u64 n, u64 guess)
{
    return (u32)guess - (cn_root_residue(n, guess) < 0);
}

INLINE u32 cn_root(u64 n)
{
#ifdef __OPENCL_C_VERSION__ /* double precision is optional there */
    return cn_root_from_guess(n, cn_root_guess_single(n));
#else
    double root = __builtin_sqrt((double)(i64)(n >> 1) * 8 + 0x1p66);
    return cn_root_from_guess(n, (u64)(i64)(root - (0x1p33 - 0.5)));
#endif
}

/* The most negative dividend over -1 wraps round, where a processor's division would trap. */
INLINE u64 cn_signed_quotient(u64 dividend, i32 divisor)
{
    return divisor == -1 ? -dividend : (u64)((i64)dividend / divisor);
}

#define CN_EXPONENT 0x7f800000

INLINE float cn_edit_float(float x, u32 cleared, u32 set)
{
    return float_of_bits((bits_of_float(x) & ~cleared) | set);
}

/* The same sign and digits, with a size from 2 up to 4. */
INLINE float cn_normalise(float x)
{
    return cn_edit_float(x, CN_EXPONENT, 1 << 30);
}

/* Stretches such a number over the range of an i32. */
INLINE u32 cn_stretch(float normalised)
{
    return (u32)(i32)(normalised * (0x1p29f - 32));
}

#endif
