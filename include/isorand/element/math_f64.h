/* The f64 logarithm, sine and cosine behind v1's f64 normal: polynomials with no table and no division. */
#ifndef ISORAND_ELEMENT_MATH_F64_H
#define ISORAND_ELEMENT_MATH_F64_H

#include "arithmetic.h"
#include "normal_coefficients.h"

#if ISORAND_HAS_F64
/* log(x) for a positive normal x. Relative error below 1e-15. */
ISORAND_INLINE double isorand_log_f64(double x)
{
    const double series[19] = ISORAND_LOG_SERIES;
    /* x = 2^k * (1 + f), with 1 + f in [181/256, 181/128) */
    const uint64_t bits = isorand_f64_bits(x), biased = (bits + ISORAND_U64(0x0009600000000000)) >> 52;
    const double k =
        isorand_add_f64(isorand_f64_from_bits(biased | ISORAND_U64(0x4330000000000000)), -0x1.00000000003ffp52);
    const double f = isorand_add_f64(isorand_f64_from_bits(bits - ((biased - 1023) << 52)), -1.0);
    const double log_significand = isorand_fma_f64(isorand_mul_f64(f, f), isorand_horner_f64(series, 19, f), f);
    return isorand_fma_f64(k, 0x1.62e42fefa39efp-1, log_significand);
}

/* The sine and cosine of (quarters + x) quarter turns, |x| <= 1/2. Absolute error below 3e-16. */
ISORAND_INLINE void isorand_sincos_f64(uint64_t quarters, double x, double *sine, double *cosine)
{
    const double sine_series[7] = ISORAND_SINE_SERIES, cosine_series[8] = ISORAND_COSINE_SERIES;
    const double square = isorand_mul_f64(x, x);
    const uint64_t s = isorand_f64_bits(isorand_mul_f64(x, isorand_horner_f64(sine_series, 7, square)));
    const uint64_t c = isorand_f64_bits(isorand_horner_f64(cosine_series, 8, square));
    const uint64_t swap = (s ^ c) & (0 - (quarters & 1));
    *sine = isorand_f64_from_bits(s ^ swap ^ (quarters >> 1 << 63));
    *cosine = isorand_f64_from_bits(c ^ swap ^ ((quarters + 1) >> 1 << 63));
}
#endif

#endif
