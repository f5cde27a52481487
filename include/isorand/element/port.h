/* What differs between C, CUDA and OpenCL C. Every other element header reads the same on all three.
 *
 * A host compiler may fuse or reorder float operations without any macro saying so. Host code therefore
 * gets the integer functions only (ISORAND_HAS_F32 is 0), unless the build defines ISORAND_STRICT_FLOAT
 * to promise -fno-fast-math -ffp-contract=off, as the library's own does. */
#ifndef ISORAND_ELEMENT_PORT_H
#define ISORAND_ELEMENT_PORT_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#pragma OPENCL FP_CONTRACT OFF
#define ISORAND_OPENCL_C 1
#endif

#if defined(ISORAND_OPENCL_C) || defined(__CUDACC_RTC__)
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef int int32_t;
typedef long int64_t;
#else
#include <stdbool.h>
#include <stdint.h>
#endif

#if defined(ISORAND_OPENCL_C)
#define ISORAND_INLINE static inline __attribute__((always_inline))
#define ISORAND_CONSTANT static __constant
#ifndef ISORAND_TABLE /* the address space that a table argument points to */
#define ISORAND_TABLE __constant
#endif
#define ISORAND_UNROLL _Pragma("unroll")
#define ISORAND_U64(digits) digits##UL /* the next longer suffix means 128 bits here */
#define ISORAND_HAS_F32 1
#if defined(cl_khr_fp64) && !defined(ISORAND_NO_F64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ISORAND_HAS_F64 1
#else
#define ISORAND_HAS_F64 0
#endif
#define isorand_f32_bits(x) as_uint((float)(x))
#define isorand_f32_from_bits(bits) as_float((uint32_t)(bits))
#define isorand_f64_bits(x) as_ulong((double)(x))
#define isorand_f64_from_bits(bits) as_double((uint64_t)(bits))
#define isorand_fma(a, b, c) fma(a, b, c)
#define isorand_fma_f64(a, b, c) fma(a, b, c)
#define isorand_sqrt_f64(x) sqrt(x)
#define isorand_mul_high(a, b) mul_hi((uint64_t)(a), (uint64_t)(b))
#define isorand_mul_high_32(a, b) mul_hi((uint32_t)(a), (uint32_t)(b))
#define isorand_rotate(x, bits) rotate(x, (uint32_t)(bits))
#define isorand_rotate_64(x, bits) rotate(x, (uint64_t)(bits))
#define isorand_top_bit(x) (63u - (uint32_t)clz((uint64_t)(x)))

#elif defined(__CUDACC__)
#define ISORAND_INLINE static __device__ __forceinline__
#define ISORAND_CONSTANT static __device__ const
#define ISORAND_TABLE const
#define ISORAND_UNROLL _Pragma("unroll")
#define ISORAND_U64(digits) ((uint64_t)digits##u)
#define ISORAND_HAS_F32 1
#define ISORAND_HAS_F64 1
#define isorand_f32_bits(x) __float_as_uint(x)
#define isorand_f32_from_bits(bits) __uint_as_float(bits)
#define isorand_f64_bits(x) ((uint64_t)__double_as_longlong(x))
#define isorand_f64_from_bits(bits) __longlong_as_double((int64_t)(bits))
#define isorand_add(a, b) __fadd_rn(a, b)
#define isorand_sub(a, b) __fsub_rn(a, b)
#define isorand_mul(a, b) __fmul_rn(a, b)
#define isorand_fma(a, b, c) __fmaf_rn(a, b, c)
#define isorand_div(a, b) __fdiv_rn(a, b)
#define isorand_sqrt(x) __fsqrt_rn(x)
#define isorand_add_f64(a, b) __dadd_rn(a, b)
#define isorand_mul_f64(a, b) __dmul_rn(a, b)
#define isorand_fma_f64(a, b, c) __fma_rn(a, b, c)
#define isorand_sqrt_f64(x) __dsqrt_rn(x)
#define isorand_mul_high_32(a, b) __umulhi(a, b)
#define isorand_mul_high(a, b) ((uint64_t)__umul64hi(a, b))
#define isorand_top_bit(x) (63u - (uint32_t)__clzll((int64_t)(x)))

#else
#define ISORAND_TABLE const
#define ISORAND_U64(digits) ((uint64_t)digits##u)
#ifdef ISORAND_STRICT_FLOAT
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(_M_FP_FAST) ||  \
    __FINITE_MATH_ONLY__ > 0
#error "isorand's float code must be compiled with -fno-fast-math -ffp-contract=off"
#endif
#define ISORAND_HAS_F32 1
#else
#define ISORAND_HAS_F32 0
#endif
#if ISORAND_HAS_F32 && !defined(ISORAND_NO_F64)
#define ISORAND_HAS_F64 1
#else
#define ISORAND_HAS_F64 0
#endif
#define isorand_div(a, b) ((a) / (b))

#ifdef __GNUC__
#define ISORAND_INLINE static inline __attribute__((always_inline))
#define ISORAND_CONSTANT static const __attribute__((unused))
#ifdef __clang__
#define ISORAND_UNROLL _Pragma("unroll")
#else
#define ISORAND_UNROLL _Pragma("GCC unroll 32")
#endif
#if defined(__MINGW64__) && defined(__x86_64__) && !defined(__FMA__)
#include "exact_fma.h"
#define isorand_fma(a, b, c) isorand_exact_fma(a, b, c)
#define isorand_fma_f64(a, b, c) isorand_exact_fma_f64(a, b, c)
#else
#define isorand_fma(a, b, c) __builtin_fmaf(a, b, c)
#define isorand_fma_f64(a, b, c) __builtin_fma(a, b, c)
#endif
#define isorand_sqrt(x) __builtin_sqrtf(x)
#define isorand_sqrt_f64(x) __builtin_sqrt(x)
#define isorand_mul_high(a, b) ((uint64_t)(__extension__(unsigned __int128)(a) * (b) >> 64))
#define isorand_top_bit(x) (63u - (uint32_t)__builtin_clzll(x))
#define isorand_copy_bytes __builtin_memcpy

#else /* standard C alone */
#include <math.h>
#include <string.h>
#define ISORAND_INLINE static inline
#define ISORAND_CONSTANT static const
#define ISORAND_UNROLL
#define ISORAND_ALIGNED(bytes)
#define isorand_fma(a, b, c) fmaf(a, b, c)
#define isorand_fma_f64(a, b, c) fma(a, b, c)
#define isorand_sqrt(x) sqrtf(x)
#define isorand_sqrt_f64(x) sqrt(x)
#define isorand_copy_bytes memcpy

ISORAND_INLINE uint64_t isorand_mul_high(uint64_t a, uint64_t b)
{
    const uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
    const uint64_t middle = (a >> 32) * b_low + (a_low * b_low >> 32), other = a_low * (b >> 32) + (uint32_t)middle;
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
}

ISORAND_INLINE uint32_t isorand_top_bit(uint64_t x)
{
    uint32_t place = 0;
    while ((x >>= 1) != 0)
        place++;
    return place;
}
#endif

#define ISORAND_BIT_CAST(name, to, from)                                                                               \
    ISORAND_INLINE to name(from value)                                                                                 \
    {                                                                                                                  \
        to result;                                                                                                     \
        isorand_copy_bytes(&result, &value, sizeof result);                                                            \
        return result;                                                                                                 \
    }
ISORAND_BIT_CAST(isorand_f32_bits, uint32_t, float)
ISORAND_BIT_CAST(isorand_f32_from_bits, float, uint32_t)
ISORAND_BIT_CAST(isorand_f64_bits, uint64_t, double)
ISORAND_BIT_CAST(isorand_f64_from_bits, double, uint64_t)
#endif

#ifndef ISORAND_ALIGNED
#define ISORAND_ALIGNED(bytes) __attribute__((aligned(bytes)))
#endif

/* Operations that must round by themselves. Only nvcc needs intrinsics to keep them apart. */
#ifndef isorand_add
#define isorand_add(a, b) ((a) + (b))
#define isorand_sub(a, b) ((a) - (b))
#define isorand_mul(a, b) ((a) * (b))
#define isorand_add_f64(a, b) ((a) + (b))
#define isorand_mul_f64(a, b) ((a) * (b))
#endif

/* Left, by a constant. */
#ifndef isorand_rotate
#define isorand_rotate(x, bits) ((x) << (bits) | (x) >> (32 - (bits)))
#define isorand_rotate_64(x, bits) ((x) << (bits) | (x) >> (64 - (bits)))
#endif

#define ISORAND_SIGN_BIT 0x80000000u

ISORAND_INLINE uint32_t isorand_low(uint64_t x)
{
    return (uint32_t)x;
}

ISORAND_INLINE uint32_t isorand_high(uint64_t x)
{
    return (uint32_t)(x >> 32);
}

ISORAND_INLINE uint64_t isorand_join(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#endif
