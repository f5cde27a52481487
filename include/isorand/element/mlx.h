/* Profile mlx: MLX's transforms of a word of the paired layout (mlx/random.cpp, 0.31 and 0.32).
 * MLX computes f16 and bf16 in f32 and rounds after every operation. Parameters come rounded to the type. */
#ifndef ISORAND_ELEMENT_MLX_H
#define ISORAND_ELEMENT_MLX_H

#include "half.h"
#include "mlx_erfinv.h"
#include "threefry.h"

#define ISORAND_SQRT2 0x1.6a09e6p+0f

#if ISORAND_HAS_F32
/* The bits of x * scale + shift, each step rounded to the type. */
ISORAND_INLINE uint32_t isorand_mlx_affine(int precision, float x, float scale, float shift)
{
    const float product = isorand_round_to(precision, isorand_mul(isorand_round_to(precision, x), scale));
    return isorand_narrow(precision, isorand_add(product, shift));
}

/* The bits of a uniform; `width` is high - low. Rounding can give high itself, as it does in MLX. */
ISORAND_INLINE uint32_t isorand_mlx_uniform(int precision, uint32_t word, float low, float width)
{
    const float top = isorand_f32_from_bits(0x3f800000u - (1u << (24 - precision)));
    const float u = isorand_mul((float)word, 0x1p-32f);
    return isorand_mlx_affine(precision, u < top ? u : top, width, low);
}

/* A normal over sqrt(2). The normal is isorand_mlx_affine of it, with sqrt(2) * scale and loc (-0 for none). */
ISORAND_INLINE float isorand_mlx_deviate(uint32_t word, ISORAND_TABLE isorand_log_table *table)
{
    const uint32_t a = isorand_mlx_uniform(ISORAND_PRECISION_F32, word, -0x1.fffffep-1f, 2.0f);
    return isorand_mlx_erfinv_f32(isorand_f32_from_bits(a), table);
}

/* randint from MLX 0.32.1 on: `low` and `width` describe the f32 uniform, `first` and `last` the integers. */
ISORAND_INLINE int32_t isorand_mlx_integer(uint32_t word, float low, float width, int32_t first, int32_t last)
{
    const float v = isorand_f32_from_bits(isorand_mlx_uniform(ISORAND_PRECISION_F32, word, low, width));
    const int32_t truncated = (int32_t)v, whole = (float)truncated > v ? truncated - 1 : truncated;
    return whole < first ? first : whole > last ? last : whole;
}
#endif

#endif
