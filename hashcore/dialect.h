/* The one place where C11 and OpenCL C 1.2 differ. A header that includes only this one and its
 * like compiles for the host and for the device. */
#ifndef HASHCORE_DIALECT_H
#define HASHCORE_DIALECT_H

#ifdef __OPENCL_C_VERSION__

typedef uchar u8;
typedef uint u32;
typedef ulong u64;
#define DEVICE_MEM __global
#define GROUP_MEM __local /* pass it only to INLINE functions: PoCL loses it in a real call */
#define TABLE __constant
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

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

#else

#include <stdbool.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Host and device share structures, so both must be little-endian"
#endif

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
__extension__ typedef unsigned __int128 u128;
#define DEVICE_MEM
#define GROUP_MEM
#define TABLE static const
#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__ /* unrolled and instrumented, it would take minutes to compile */
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 64")
#endif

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

#endif
#endif
