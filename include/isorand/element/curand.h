/* cuRAND's transforms (curand_uniform.h and curand_normal.h, 10.4), which PyTorch's CUDA generator builds on. */
#ifndef ISORAND_ELEMENT_CURAND_H
#define ISORAND_ELEMENT_CURAND_H

#include "half.h"
#include "nvidia_math.h"
#include "philox.h"

#if ISORAND_HAS_F32
/* In (0, 1]. */
ISORAND_INLINE float isorand_curand_uniform(uint32_t word)
{
    return isorand_fma((float)word, 0x1p-32f, 0x1p-33f);
}

ISORAND_INLINE float isorand_curand_radius(uint32_t word)
{
    return isorand_sqrt(isorand_mul(-2.0f, isorand_nvidia_log(isorand_curand_uniform(word))));
}

ISORAND_INLINE float isorand_curand_angle(uint32_t word)
{
    return isorand_fma((float)word, 0x1.921fb6p-30f, 0x1.921fb6p-31f);
}

/* The two coordinates of a radius and a phase; `table` is &isorand_sine_coefficients or a copy of it. */
ISORAND_INLINE void isorand_curand_point(float radius, uint32_t phase, ISORAND_TABLE isorand_sine_table *table,
                                         float *first, float *second)
{
    *first = isorand_mul(radius, isorand_nvidia_sine(phase, table));
    *second = isorand_mul(radius, isorand_nvidia_sine(phase + 0x800000u, table));
}

/* Two standard normals, as an NVIDIA card computes them. */
ISORAND_INLINE void isorand_curand_normal(uint32_t x, uint32_t y, ISORAND_TABLE isorand_sine_table *table, float *first,
                                          float *second)
{
    const float radius = isorand_curand_radius(x);
    isorand_curand_point(radius, isorand_nvidia_phase(isorand_curand_angle(y)), table, first, second);
}

/* The bits of PyTorch's uniform from a unit one: a result that rounds to `high` becomes `low`. */
ISORAND_INLINE uint32_t isorand_torch_uniform(int precision, float unit, float low, float width, float high)
{
    const uint32_t bits = isorand_narrow(precision, isorand_fma(unit, width, low));
    return isorand_widen(precision, bits) == high ? isorand_narrow(precision, low) : bits;
}
#endif

#if ISORAND_HAS_F64
/* In (0, 1]. */
ISORAND_INLINE double isorand_curand_uniform_f64(uint32_t first, uint32_t second)
{
    return isorand_fma_f64((double)(int64_t)(first ^ (uint64_t)second << 21), 0x1p-53, 0x1p-54);
}

ISORAND_INLINE double isorand_torch_uniform_f64(double unit, double low, double width, double high)
{
    const double x = isorand_fma_f64(unit, width, low);
    return x == high ? low : x;
}
#endif

#endif
