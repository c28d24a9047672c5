/* The one place where C11 and OpenCL C 1.2 differ. A header that includes only this one and its
 * like compiles for the host and for the device. */
#ifndef HASHCORE_DIALECT_H
#define HASHCORE_DIALECT_H

#ifdef __OPENCL_C_VERSION__

#pragma OPENCL FP_CONTRACT OFF /* rounding is consensus; the host has -ffp-contract=off */

typedef uchar u8;
typedef uint u32;
typedef ulong u64;
typedef int i32;
typedef long i64;
#define DEVICE_MEM __global
#define GROUP_MEM __local /* pass it only to INLINE functions: PoCL loses it in a real call */
#define TABLE __constant
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define UNROLL_ON_DEVICE UNROLL
#define UNROLL_FOURFOLD_ON_DEVICE _Pragma("unroll 4")
#define ON_DEVICE 1

INLINE u32 rotl32(u32 x, u32 bits)
{
    return rotate(x, bits);
}

INLINE u64 rotl64(u64 x, u32 bits)
{
    return rotate(x, (u64)bits);
}

INLINE u64 multiply_high(u64 a, u64 b)
{
    return mul_hi(a, b);
}

INLINE u32 bits_of_float(float x)
{
    return as_uint(x);
}

INLINE float float_of_bits(u32 bits)
{
    return as_float(bits);
}

/* To within a few units in the last place. */
INLINE float square_root(float x)
{
    return sqrt(x);
}

/* Every work-item of the group must call it. Each then sees what the others wrote before it. */
INLINE void group_wait(void)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

#else

#include <stdbool.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Host and device share structures, so both must be little-endian"
#endif

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;
__extension__ typedef unsigned __int128 u128;
#define DEVICE_MEM
#define GROUP_MEM
#define TABLE static const
#ifdef ASSAY_SANITIZED /* copied out and instrumented, it would take minutes to compile */
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
#endif
#define UNROLL_ON_DEVICE /* for loops that the host's compiler should vectorise */
#define UNROLL_FOURFOLD_ON_DEVICE
#define ON_DEVICE 0

INLINE u32 rotl32(u32 x, u32 bits)
{
    return x << (bits & 31) | x >> (-bits & 31);
}

INLINE u64 rotl64(u64 x, u32 bits)
{
    return x << (bits & 63) | x >> (-bits & 63);
}

INLINE u64 multiply_high(u64 a, u64 b)
{
    return (u64)((u128)a * b >> 64);
}

INLINE u32 bits_of_float(float x)
{
    u32 bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE float float_of_bits(u32 bits)
{
    float x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE float square_root(float x)
{
    return __builtin_sqrtf(x);
}

/* A core is a group of one. */
INLINE void group_wait(void)
{
}

#endif
#endif
