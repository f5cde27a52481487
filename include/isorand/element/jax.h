/* Profile jax: JAX's transforms of its random bits (jax/_src/random.py, 0.10). Parameters come rounded to the type. */
#ifndef ISORAND_ELEMENT_JAX_H
#define ISORAND_ELEMENT_JAX_H

#include "half.h"
#include "jax_erfinv.h"
#include "threefry.h"

#if ISORAND_HAS_F32
/* A uniform before its last rounding. It reads the low 32, 16 or 8 of `bits` for f32, f16 or bf16.
 * JAX also takes the maximum with `low`, which changes nothing unless the width is negative. */
ISORAND_INLINE float isorand_jax_uniform(int precision, uint32_t bits, float low, float width)
{
    const uint32_t fraction = precision == ISORAND_PRECISION_F32   ? bits >> 9
                              : precision == ISORAND_PRECISION_F16 ? (bits & 0xffc0u) << 7
                                                                   : (bits & 0xfeu) << 15;
    const float u = isorand_sub(isorand_f32_from_bits(0x3f800000u | fraction), 1.0f);
    if (precision == ISORAND_PRECISION_F32)
        return isorand_fma(u, width, low);
    return isorand_add(isorand_round_to(precision, isorand_mul(u, width)), low);
}

/* The uniform whose erfinv a normal takes. On (-1, 1) the width rounds to 2 and no other step rounds. */
ISORAND_INLINE float isorand_jax_signed_unit(int precision, uint32_t bits)
{
    return isorand_jax_uniform(precision, bits, isorand_f32_from_bits(0xbf800000u - (1u << (24 - precision))), 2.0f);
}

ISORAND_INLINE uint32_t isorand_jax_times_root_2(int precision, float x)
{
    return isorand_narrow(precision,
                          isorand_mul(isorand_round_to(precision, x), isorand_round_to(precision, 0x1.6a09e6p+0f)));
}

/* The bits of a standard normal, through JAX 0.12.0. */
ISORAND_INLINE uint32_t isorand_jax_normal(int precision, uint32_t bits)
{
    return isorand_jax_times_root_2(precision, isorand_jax_erfinv_f32(isorand_jax_signed_unit(precision, bits)));
}

/* The same from JAX 0.12.1 on. */
ISORAND_INLINE uint32_t isorand_jax_accurate_normal(int precision, uint32_t bits)
{
    return isorand_jax_times_root_2(precision,
                                    isorand_jax_accurate_erfinv_f32(isorand_jax_signed_unit(precision, bits)));
}
#endif

#if ISORAND_HAS_F64
ISORAND_INLINE double isorand_jax_uniform_f64(uint64_t bits, double low, double width)
{
    const double u = isorand_add_f64(isorand_f64_from_bits(ISORAND_U64(0x3ff0000000000000) | bits >> 12), -1.0);
    return isorand_fma_f64(u, width, low);
}
#endif

/* randint's offset from two draws; `multiplier` is the wrapped square that docs/streams.md defines,
 * and `inverse` is as for isorand_mod_u32. */
ISORAND_INLINE uint32_t isorand_jax_integer_u32(uint32_t a, uint32_t b, uint32_t span, uint32_t inverse,
                                                uint32_t multiplier)
{
    const uint32_t sum = isorand_mod_u32(a, span, inverse) * multiplier + isorand_mod_u32(b, span, inverse);
    return isorand_mod_u32(sum, span, inverse);
}

ISORAND_INLINE uint64_t isorand_jax_integer_u64(uint64_t a, uint64_t b, uint64_t span, uint64_t inverse,
                                                uint64_t multiplier)
{
    const uint64_t sum = isorand_mod_u64(a, span, inverse) * multiplier + isorand_mod_u64(b, span, inverse);
    return isorand_mod_u64(sum, span, inverse);
}

#endif
