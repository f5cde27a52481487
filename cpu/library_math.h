/* The elementary functions of the serial profiles. The oracle shares them; no GPU needs them. */
#ifndef ISORAND_CPU_LIBRARY_MATH_H
#define ISORAND_CPU_LIBRARY_MATH_H

#include <isorand/element/jax_erfinv.h>
#include <isorand/element/math_f64.h>

/* PyTorch's f32 log on x86-64 (avx_mathfun.h, after Cephes), fused where GCC fuses it. */
ISORAND_INLINE float isorand_torch_log(float u)
{
    const float series[9] = ISORAND_CEPHES_LOG;
    float e;
    const float x = isorand_cephes_reduce(u, &e), z = x * x;
    const float y = isorand_fma(isorand_horner(series, 9, x) * x, z, e * ISORAND_LN2_LOW);
    return isorand_fma(e, ISORAND_LN2_HIGH, x + isorand_fma(z, -0.5f, y));
}

/* Its sine and cosine, for t in [0, 2 pi]. */
ISORAND_INLINE void isorand_torch_sincos(float t, float *sine, float *cosine)
{
    const float even[3] = {0x1.99eb9cp-16f, -0x1.6c0c34p-10f, 0x1.55554ap-5f},
                odd[3] = {-0x1.9943f2p-13f, 0x1.11073cp-7f, -0x1.555546p-3f};
    const int32_t eighths = ((int32_t)(t * 0x1.45f306p+0f) + 1) & ~1;
    const float k = (float)eighths;
    const float x = isorand_fma(k, -0x1.4442d2p-25f, isorand_fma(k, -0x1.fb4p-13f, isorand_fma(k, -0x1.92p-1f, t)));
    const float z = x * x;
    const float a = isorand_fma(isorand_horner(even, 3, z) * z, z, -0.5f * z) + 1.0f;
    const float b = isorand_fma(isorand_horner(odd, 3, z) * z, x, x);
    *sine = isorand_f32_from_bits(isorand_f32_bits(eighths & 2 ? a : b) ^ (uint32_t)(eighths & 4) << 29);
    *cosine = isorand_f32_from_bits(isorand_f32_bits(eighths & 2 ? b : a) ^ (uint32_t)((eighths + 2) & 4) << 29);
}

#define ISORAND_TWO_PI 0x1.921fb54442d18p+2

/* The sine and cosine of t in [0, 2 pi], within a few ulp. They stand in where PyTorch calls the platform's libm. */
ISORAND_INLINE void isorand_sincos_radians(double t, double *sine, double *cosine)
{
    const double high = 0x1.45f306dc9c883p-1, low = -0x1.6b01ec5417056p-55; /* 2 / pi */
    const double shifted = t * high + 0x1p52, quarters = shifted - 0x1p52;
    isorand_sincos_f64(isorand_f64_bits(shifted), isorand_fma_f64(t, low, isorand_fma_f64(t, high, -quarters)), sine,
                       cosine);
}

/* PyTorch's two standard normals from u in (0, 1] and a fraction of a turn, by Box and Muller's method. */
ISORAND_INLINE void isorand_torch_pair(float u, float turn, float *first, float *second)
{
    float sine, cosine;
    isorand_torch_sincos((float)ISORAND_TWO_PI * turn, &sine, &cosine);
    const float radius = isorand_sqrt(-2.0f * isorand_torch_log(u));
    *first = radius * cosine;
    *second = radius * sine;
}

ISORAND_INLINE void isorand_torch_pair_f64(double u, double turn, double *first, double *second)
{
    double sine, cosine;
    const double radius = isorand_sqrt_f64(-2 * isorand_log_f64(u));
    isorand_sincos_radians(ISORAND_TWO_PI * turn, &sine, &cosine);
    *first = radius * cosine;
    *second = radius * sine;
}

/* fdlibm's log of a positive normal x, in the order that Go's math.Log evaluates it, with nothing fused. */
ISORAND_INLINE double isorand_go_log(double x)
{
    const double l1 = 0x1.5555555555593p-1, l2 = 0x1.999999997fa04p-2, l3 = 0x1.2492494229359p-2,
                 l4 = 0x1.c71c51d8e78afp-3, l5 = 0x1.7466496cb03dep-3, l6 = 0x1.39a09d078c69fp-3,
                 l7 = 0x1.2f112df3e5244p-3;
    const uint64_t bits = isorand_f64_bits(x), biased = (bits + (0x3ff0000000000000u - 0x3fe6a09e667f3bceu)) >> 52;
    const double k = isorand_f64_from_bits(biased | 0x4330000000000000u) - 0x1.00000000003ffp52;
    const double f = isorand_f64_from_bits(bits - ((biased - 1023) << 52)) - 1;
    const double t = f / (2 + f), t2 = t * t, t4 = t2 * t2, h = 0.5 * f * f;
    const double r = t2 * (l1 + t4 * (l3 + t4 * (l5 + t4 * l7))) + t4 * (l2 + t4 * (l4 + t4 * l6));
    return k * 0x1.62e42feep-1 - ((h - (t * (h + r) + k * 0x1.a39ef35793c76p-33)) - f);
}

#endif
