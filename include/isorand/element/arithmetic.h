/* Polynomials, and correctly rounded f32 division and square root where the language does not promise them. */
#ifndef ISORAND_ELEMENT_ARITHMETIC_H
#define ISORAND_ELEMENT_ARITHMETIC_H

#include "port.h"

#if ISORAND_HAS_F32
/* `c` starts with the highest power. */
ISORAND_INLINE float isorand_horner(const float *c, int count, float x)
{
    float p = c[0];
    ISORAND_UNROLL
    for (int j = 1; j < count; j++)
        p = isorand_fma(p, x, c[j]);
    return p;
}

/* a / b from fma alone, for operands and quotients between 2^-60 and 2^60. */
ISORAND_INLINE float isorand_div_by_fma(float a, float b)
{
    float inverse = isorand_f32_from_bits(0x7ef311c7u - isorand_f32_bits(b)); /* within 6% */
    ISORAND_UNROLL
    for (int step = 0; step < 3; step++)
        inverse = isorand_fma(isorand_fma(-b, inverse, 1.0f), inverse, inverse);
    float quotient = isorand_mul(a, inverse);
    quotient = isorand_fma(isorand_fma(-b, quotient, a), inverse, quotient);
    return isorand_fma(isorand_fma(-b, quotient, a), inverse, quotient);
}

/* sqrt(x) from fma alone, for +-0 and 2^-60 < x < 2^60. Newton's steps come within an ulp; Tuckerman's test decides. */
ISORAND_INLINE float isorand_sqrt_by_fma(float x)
{
    float inverse = isorand_f32_from_bits(0x5f375a86u - (isorand_f32_bits(x) >> 1)); /* within 4% */
    ISORAND_UNROLL
    for (int step = 0; step < 2; step++)
        inverse = isorand_mul(inverse, isorand_fma(isorand_mul(isorand_mul(-0.5f, x), inverse), inverse, 1.5f));
    float root = isorand_mul(x, inverse);
    root = isorand_fma(isorand_fma(-root, root, x), isorand_mul(0.5f, inverse), root);
    const float below = isorand_f32_from_bits(isorand_f32_bits(root) - 1);
    const float above = isorand_f32_from_bits(isorand_f32_bits(root) + 1);
    const float nearest = isorand_fma(-below, root, x) <= 0.0f  ? below
                          : isorand_fma(-above, root, x) > 0.0f ? above
                                                                : root;
    return x == 0.0f ? x : nearest;
}

#ifndef isorand_sqrt /* OpenCL allows its own 2.5 and 3 ulp, and AMD's cards use them */
#define isorand_div(a, b) isorand_div_by_fma(a, b)
#define isorand_sqrt(x) isorand_sqrt_by_fma(x)
#endif
#endif

#if ISORAND_HAS_F64
/* Exact. It is spelled so because AVX2 cannot convert unsigned integers. */
ISORAND_INLINE double isorand_word_as_f64(uint32_t word)
{
    return isorand_add_f64(isorand_f64_from_bits(ISORAND_U64(0x4330000000000000) | word), -0x1p52);
}

ISORAND_INLINE double isorand_horner_f64(const double *c, int count, double x)
{
    double p = c[0];
    ISORAND_UNROLL
    for (int j = 1; j < count; j++)
        p = isorand_fma_f64(p, x, c[j]);
    return p;
}
#endif

/* x mod divisor without dividing. `inverse` is the largest value of the type divided by `divisor`. */
ISORAND_INLINE uint32_t isorand_mod_u32(uint32_t x, uint32_t divisor, uint32_t inverse)
{
    const uint32_t rest = x - isorand_high((uint64_t)x * inverse) * divisor;
    return rest >= divisor ? rest - divisor : rest;
}

ISORAND_INLINE uint64_t isorand_mod_u64(uint64_t x, uint64_t divisor, uint64_t inverse)
{
    const uint64_t rest = x - isorand_mul_high(x, inverse) * divisor;
    return rest >= divisor ? rest - divisor : rest;
}

#endif
