/* Profile a1111: the normal of AUTOMATIC1111's "NV" source (modules/rng_philox.py), which is cuRAND's formula in f64.
 * The original takes its log and sine from NumPy. Ours are each within 2 ulp of the true value: the worst
 * seen in 10^8 evenly spread words are 1.8 and 1.4. */
#ifndef ISORAND_ELEMENT_A1111_H
#define ISORAND_ELEMENT_A1111_H

#include "math_f64.h"

#if ISORAND_HAS_F64
/* sin(angle) for 0 < angle < 7, by Taylor's series about the nearest quarter turn. The error is relative, so it holds
 * next to the zeros too. */
ISORAND_INLINE double isorand_a1111_sine(double angle)
{
    const double odd[8] = {0x1.952c77030ad4ap-49, -0x1.ae7f3e733b81fp-41, 0x1.6124613a86d09p-33, -0x1.ae64567f544e4p-26,
                           0x1.71de3a556c734p-19, -0x1.a01a01a01a01ap-13, 0x1.1111111111111p-7,  -0x1.5555555555555p-3};
    const double even[9] = {0x1.ae7f3e733b81fp-45,
                            -0x1.93974a8c07c9dp-37,
                            0x1.1eed8eff8d898p-29,
                            -0x1.27e4fb7789f5cp-22,
                            0x1.a01a01a01a01ap-16,
                            -0x1.6c16c16c16c17p-10,
                            0x1.5555555555555p-5,
                            -0x1p-1,
                            0x1p+0};
    const double quarter_high = 0x1.921fb54442d18p+0, quarter_low = 0x1.1a62633145c07p-54;
    const double shifted = isorand_fma_f64(angle, 0x1.45f306dc9c883p-1, 0x1p52);
    const double back = isorand_add_f64(0x1p52, -shifted);
    const double x = isorand_fma_f64(back, quarter_low, isorand_fma_f64(back, quarter_high, angle));
    const double square = isorand_mul_f64(x, x);
    const double sine = isorand_fma_f64(isorand_mul_f64(x, square), isorand_horner_f64(odd, 8, square), x);
    const uint64_t s = isorand_f64_bits(sine), c = isorand_f64_bits(isorand_horner_f64(even, 9, square));
    const uint64_t quarters = isorand_f64_bits(shifted);
    return isorand_f64_from_bits(s ^ ((s ^ c) & (0 - (quarters & 1))) ^ (quarters >> 1 << 63));
}

/* A standard normal from the first two words of a block. */
ISORAND_INLINE float isorand_a1111_normal(uint32_t x, uint32_t y)
{
    const double step = 0x1.921fb6p-30;                                         /* 2 pi * 2^-32, rounded to f32 */
    const double u = isorand_fma_f64(isorand_word_as_f64(x), 0x1p-32, 0x1p-33); /* exact */
    const double angle = isorand_add_f64(isorand_mul_f64(isorand_word_as_f64(y), step), 0x1.921fb6p-31);
    const double radius = isorand_sqrt_f64(isorand_mul_f64(-2.0, isorand_log_f64(u)));
    return (float)isorand_mul_f64(radius, isorand_a1111_sine(angle));
}
#endif

#endif
