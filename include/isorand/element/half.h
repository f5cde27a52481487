/* Conversions between f32 and the 16-bit float types, for anything but NaN.
 * They are integer code because AMD's compiler merges a preceding multiply into its own conversion. */
#ifndef ISORAND_ELEMENT_HALF_H
#define ISORAND_ELEMENT_HALF_H

#include "port.h"

/* A float type, named by its significant bits. Pass a constant, and the other types' code disappears. */
enum { ISORAND_PRECISION_BF16 = 8, ISORAND_PRECISION_F16 = 11, ISORAND_PRECISION_F32 = 24 };

#if ISORAND_HAS_F32
#define ISORAND_F16_MIN_NORMAL 0x38800000u /* 2^-14 as f32 bits */
#define ISORAND_F16_REBIAS 0x38000000u

/* The bits of x rounded to nearest even. */
ISORAND_INLINE uint32_t isorand_narrow(int precision, float x)
{
    const uint32_t bits = isorand_f32_bits(x);
    if (precision == ISORAND_PRECISION_F32)
        return bits;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t half;
    if (precision == ISORAND_PRECISION_BF16)
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(x));
    else
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
    return half;
#else
    if (precision == ISORAND_PRECISION_BF16)
        return (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
    const uint32_t size = bits & ~ISORAND_SIGN_BIT;
    const uint32_t normal = (size - ISORAND_F16_REBIAS + 0xfffu + (size >> 13 & 1)) >> 13;
    /* An ulp of 0.5f is the spacing of the f16 subnormals. */
    const uint32_t subnormal = isorand_f32_bits(isorand_add(isorand_f32_from_bits(size), 0.5f)) - 0x3f000000u;
    const uint32_t capped = normal < 0x7c00u ? normal : 0x7c00u;
    return (bits >> 16 & 0x8000u) | (size < ISORAND_F16_MIN_NORMAL ? subnormal : capped);
#endif
}

/* The bits of x rounded toward minus infinity; x lies within the type's finite range. */
ISORAND_INLINE uint32_t isorand_narrow_down(int precision, float x)
{
    const uint32_t bits = isorand_f32_bits(x), negative = 0u - (bits >> 31);
    if (precision == ISORAND_PRECISION_F32)
        return bits;
    if (precision == ISORAND_PRECISION_BF16)
        return (bits + (negative >> 16)) >> 16;
    const uint32_t size = bits & ~ISORAND_SIGN_BIT;
    const uint32_t normal = (size - ISORAND_F16_REBIAS + (negative >> 19)) >> 13;
    const uint32_t tiny = 0u - ((size - ISORAND_F16_MIN_NORMAL) >> 31);
    const float steps = isorand_mul(isorand_f32_from_bits(size & tiny), 0x1p24f);
    const uint32_t inexact = (isorand_f32_bits((float)(int32_t)steps) - isorand_f32_bits(steps)) >> 31;
    return (negative & 0x8000u) | (normal & ~tiny) | ((uint32_t)(int32_t)steps + (negative & inexact));
}

ISORAND_INLINE float isorand_widen(int precision, uint32_t bits)
{
    if (precision != ISORAND_PRECISION_F16)
        return isorand_f32_from_bits(precision == ISORAND_PRECISION_BF16 ? bits << 16 : bits);
    const uint32_t size = bits & 0x7fffu;
    const uint32_t subnormal = isorand_f32_bits(isorand_mul((float)(int32_t)size, 0x1p-24f));
    const uint32_t normal = size == 0x7c00u ? 0x7f800000u : (size << 13) + ISORAND_F16_REBIAS;
    return isorand_f32_from_bits((bits & 0x8000u) << 16 | (size < 0x400u ? subnormal : normal));
}

/* x rounded to the type, as an f32. */
ISORAND_INLINE float isorand_round_to(int precision, float x)
{
    return isorand_widen(precision, isorand_narrow(precision, x));
}
#endif

#endif
