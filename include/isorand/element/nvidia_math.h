/* The logarithm of CUDA's math library and the sine of NVIDIA's hardware (sm_70 and later), for any device. */
#ifndef ISORAND_ELEMENT_NVIDIA_MATH_H
#define ISORAND_ELEMENT_NVIDIA_MATH_H

#include "arithmetic.h"
#include "nvidia_sine_table.h"

/* A quadratic for each 64th of a quarter turn, packed so that one load reads it. C2 is negative. */
#define ISORAND_SINE_ROW(c0, c1, c2) ((uint64_t)(c1) << 48 | (uint64_t) - (c2) << 32 | (c0))

typedef struct {
    uint64_t row[64];
} isorand_sine_table;

#if ISORAND_HAS_F32
ISORAND_CONSTANT isorand_sine_table isorand_sine_coefficients = {ISORAND_SINE_ROWS};

/* CUDA 13's logf for a positive normal x. */
ISORAND_INLINE float isorand_nvidia_log(float x)
{
    const float series[9] = {-0x1.0aa04ep-3f, 0x1.2073ecp-3f,  -0x1.f19b98p-4f, 0x1.1e52aap-3f, -0x1.55b172p-3f,
                             0x1.99da16p-3f,  -0x1.fffe44p-3f, 0x1.5554fp-2f,   -0x1p-1f};
    const uint32_t bits = isorand_f32_bits(x), exponent = (bits - 0x3f2aaaabu) & 0xff800000u;
    const float m = isorand_sub(isorand_f32_from_bits(bits - exponent), 1.0f);
    const float log_significand = isorand_fma(isorand_mul(isorand_horner(series, 9, m), m), m, m);
    return isorand_fma((float)((int32_t)exponent >> 23), 0x1.62e43p-1f, log_significand);
}

/* An angle in [0, 2 pi] in units of 2^-25 turn. The card's multiply rounds toward zero. */
ISORAND_INLINE uint32_t isorand_nvidia_phase(float angle)
{
    const float per_radian = 0x1.45f306p+22f, nearest = isorand_mul(angle, per_radian);
    const uint32_t rounded_up = isorand_fma(angle, per_radian, -nearest) < 0.0f ? 1 : 0;
    return (uint32_t)(int32_t)isorand_f32_from_bits(isorand_f32_bits(nearest) - rounded_up);
}

/* The card's square of a 17-bit step: the sum of d >> (18 - b) over the set bits b of d, halved.
 * The top eight bits' products with each other are all there, and those with the low nine come twice. */
ISORAND_INLINE int32_t isorand_nvidia_square(uint32_t d)
{
    uint32_t sum = (d >> 9) * (d >> 9) >> 1;
    ISORAND_UNROLL
    for (uint32_t b = 2; b < 9; b++)
        sum += d & 1u << b ? d >> (18 - b) : 0;
    return (int32_t)sum;
}

/* MUFU.SIN, the table-plus-quadratic unit of Oberman and Siu (2005). The cosine is 2^23 further on. */
ISORAND_INLINE float isorand_nvidia_sine(uint32_t phase, ISORAND_TABLE isorand_sine_table *table)
{
    const uint32_t within = (phase & 0x800000u ? ~phase : phase) & 0x7fffffu, step = within & 0x1ffffu;
    const uint64_t row = table->row[(uint64_t)(within >> 17)];
    const uint32_t slopes = isorand_high(row);
    const int32_t c0 = (int32_t)isorand_low(row), c1 = (int32_t)(slopes >> 16), c2 = -(int32_t)(slopes & 0xffffu);
    /* The sum has 38 bits. Its two parts are exact in f32, and the second is less than the first's unit. */
    const int32_t small = c1 * (int32_t)(step & 0x3fffu) + c2 * isorand_nvidia_square(step) + ((c0 & 7) << 11);
    const int32_t top = (c0 >> 3) + c1 * (int32_t)(step >> 14) + (small >> 14);
    const float high = isorand_mul((float)top, 0x1p-23f), low = isorand_mul((float)(small & 0x3fff), 0x1p-37f);
    const float nearest = isorand_add(high, low);
    const uint32_t rounded_up = isorand_sub(nearest, high) > low ? 1 : 0;
    return isorand_f32_from_bits((isorand_f32_bits(nearest) - rounded_up) | (phase << 7 & ISORAND_SIGN_BIT));
}
#endif

#endif
