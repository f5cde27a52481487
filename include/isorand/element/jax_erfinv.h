/* JAX's two f32 erfinv functions, as they run on an x86-64 CPU with FMA. Through 0.12.0 it is Giles's polynomials over
 * a Cephes-style log1p. From 0.12.1 it is the one behind jax_accurate_erf_inv, over a rational log. */
#ifndef ISORAND_ELEMENT_JAX_ERFINV_H
#define ISORAND_ELEMENT_JAX_ERFINV_H

#include "arithmetic.h"

#if ISORAND_HAS_F32
/* Cephes's split of log 2 into a short high part and the rest. */
#define ISORAND_LN2_HIGH 0x1.63p-1f
#define ISORAND_LN2_LOW (-0x1.bd0106p-13f)

#define ISORAND_CEPHES_LOG                                                                                             \
    {                                                                                                                  \
        0x1.204376p-4f, -0x1.d7a37p-4f, 0x1.de4a34p-4f, -0x1.fcba9ep-4f, 0x1.23d37ep-3f, -0x1.555cap-3f,               \
            0x1.999d58p-3f, -0x1.fffff8p-3f, 0x1.555554p-2f                                                            \
    }

/* Writes a positive normal x as 2^exponent * (1 + result), with 1 + result in [sqrt(1/2), sqrt(2)). Exact. */
ISORAND_INLINE float isorand_cephes_reduce(float x, float *exponent)
{
    const uint32_t bits = isorand_f32_bits(x), distance = bits - 0x3f3504f3u;
    *exponent = (float)((int32_t)distance >> 23);
    return isorand_sub(isorand_f32_from_bits(bits - (distance & 0xff800000u)), 1.0f);
}

/* For -1 < x <= 0. */
ISORAND_INLINE float isorand_xla_log1p(float x)
{
    const float numerator[7] = {0x1.7bc096p-15f, 0x1.fe818ap-2f, 0x1.a509f4p+2f, 0x1.de9738p+4f,
                                0x1.e798ecp+5f,  0x1.c8e75ap+5f, 0x1.40a202p+4f};
    const float denominator[7] = {0x1p+0f,        0x1.e2035ap+3f, 0x1.4c30b6p+6f, 0x1.bb865ap+7f,
                                  0x1.351946p+8f, 0x1.b0db14p+7f, 0x1.e0f304p+5f};
    const float series[9] = ISORAND_CEPHES_LOG;
    if (x > -0x1.a8279ap-2f) {
        const float square = isorand_mul(x, x);
        const float ratio = isorand_div(isorand_horner(numerator, 7, x), isorand_horner(denominator, 7, x));
        return isorand_add(x, isorand_fma(-0.5f, square, isorand_mul(isorand_mul(x, square), ratio)));
    }
    float e;
    const float f = isorand_cephes_reduce(isorand_add(x, 1.0f), &e), f2 = isorand_mul(f, f), f3 = isorand_mul(f2, f);
    const float thirds[3] = {isorand_horner(series, 3, f), isorand_horner(series + 3, 3, f),
                             isorand_horner(series + 6, 3, f)};
    const float small = isorand_fma(isorand_horner(thirds, 3, f3), f3, isorand_mul(e, ISORAND_LN2_LOW));
    return isorand_fma(e, ISORAND_LN2_HIGH, isorand_add(isorand_fma(-0.5f, f2, f), small));
}

/* For |a| < 1. */
ISORAND_INLINE float isorand_jax_erfinv_f32(float a)
{
    const float core[9] = {0x1.e2cb1p-26f,  0x1.70966cp-22f, -0x1.d8e6aep-19f, -0x1.26b582p-18f, 0x1.ca65b6p-13f,
                           -0x1.48a81p-10f, -0x1.11c9dep-8f, 0x1.f91ec6p-3f,   0x1.805c5ep+0f};
    const float tail[9] = {-0x1.a3e136p-13f, 0x1.a76ad6p-14f, 0x1.61b8e4p-10f, -0x1.e17bcep-9f, 0x1.7824f6p-8f,
                           -0x1.f38baep-8f,  0x1.354afcp-7f,  0x1.006db6p+0f,  0x1.6a9efcp+1f};
    const float w = -isorand_xla_log1p(isorand_mul(a, -a));
    return isorand_mul(a, w < 5.0f ? isorand_horner(core, 9, isorand_sub(w, 2.5f))
                                   : isorand_horner(tail, 9, isorand_sub(isorand_sqrt(w), 3.0f)));
}

/* XLA's log in JAX 0.12.1 and later, for a positive normal x. */
ISORAND_INLINE float isorand_xla_rational_log(float x)
{
    /* x = 2^e * (1 + f), with 1 + f in (sqrt(1/2), sqrt(2)] */
    const uint32_t bits = isorand_f32_bits(x), distance = bits - 0x3f3504f4u;
    const float e = (float)((int32_t)distance >> 23);
    const float f = isorand_sub(isorand_f32_from_bits(bits - (distance & 0xff800000u)), 1.0f), g = isorand_mul(f, f);
    const float numerator = isorand_fma(f, isorand_fma(0x1.1fba6ep-10f, g, -0x1.235b04p-2f),
                                        isorand_fma(-0x1.1c7faap-7f, g, -0x1.800002p-2f));
    const float denominator = isorand_fma(f, 0x1.11ad7cp+0f, isorand_fma(0x1.6b97b6p-2f, g, 0.75f));
    return isorand_fma(e, 0x1.62e43p-1f, isorand_fma(g, isorand_div(numerator, denominator), f));
}

/* For |a| < 1. */
ISORAND_INLINE float isorand_jax_accurate_erfinv_f32(float a)
{
    const float core[9] = {0x1.938558p-24f,  0x1.5cd332p-24f,  -0x1.64551ep-18f, 0x1.026b3ap-16f, 0x1.a737f8p-13f,
                           -0x1.f2946ep-10f, -0x1.44d956p-11f, 0x1.006e84p-2f,   0x1.508eb4p+0f};
    const float tail[9] = {-0x1.917454p-17f, 0x1.c345ap-15f, -0x1.b5b046p-15f, -0x1.c6429ep-13f, 0x1.2db682p-10f,
                           -0x1.c3ce24p-9f,  0x1.c06574p-8f, 0x1.5cfceap-9f,   -0x1.566be2p-3f};
    const float w = -isorand_xla_rational_log(isorand_mul(isorand_sub(1.0f, a), isorand_add(1.0f, a)));
    if (w < 3.5f)
        return isorand_mul(a, isorand_horner(core, 9, isorand_sub(w, 1.75f)));
    /* The root is taken again in two parts, of which the first has an exact square. */
    const float root = isorand_sqrt(w), head = isorand_f32_from_bits(isorand_f32_bits(root) & 0xfffff000u);
    const float rest = isorand_div(isorand_sub(w, isorand_mul(head, head)), isorand_add(root, head));
    const float size = isorand_add(head, isorand_add(rest, isorand_horner(tail, 9, isorand_sub(root, 3.0f))));
    return a < 0.0f ? -size : size;
}
#endif

#endif
