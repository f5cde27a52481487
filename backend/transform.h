/* The stages and finishes: they hand a job's parameters to the element functions. Draws and elements travel as bits. */
#ifndef ISORAND_BACKEND_TRANSFORM_H
#define ISORAND_BACKEND_TRANSFORM_H

#include <isorand/element/a1111.h>
#include <isorand/element/curand.h>
#include <isorand/element/jax.h>
#include <isorand/element/mlx.h>
#include <isorand/element/v1.h>

#include "job.h"

ISORAND_INLINE bool isorand_stage_retries(int stage)
{
    return stage >= STAGE_LEMIRE && stage <= STAGE_DENSE_F64;
}

ISORAND_INLINE bool isorand_stage_takes_two(int stage)
{
    return stage >= STAGE_BOX_MULLER;
}

ISORAND_INLINE uint32_t isorand_dense_format(int stage)
{
    return stage == STAGE_DENSE_F64 ? ISORAND_DENSE_F64 : ISORAND_DENSE_F32;
}

/* A stage of one draw, unless isorand_needs_spares says otherwise. */
ISORAND_INLINE uint64_t isorand_stage_one(isorand_recipe r, const isorand_job *job,
                                          ISORAND_TABLE isorand_tables *tables, uint64_t draw)
{
    switch (r.stage) {
    case STAGE_INVERSE_CDF: return isorand_f32_bits(isorand_normal_f32(isorand_low(draw), &tables->normal));
    case STAGE_MLX_DEVIATE: return isorand_f32_bits(isorand_mlx_deviate(isorand_low(draw), &tables->log));
#if ISORAND_HAS_F64
    case STAGE_A1111_NORMAL:
        return isorand_join(isorand_f32_bits(isorand_a1111_normal(isorand_low(draw), isorand_high(draw))), 0);
#endif
    case STAGE_LEMIRE:
        return r.draw_bytes == 8 ? isorand_mul_high(draw, job->span)
                                 : isorand_high(isorand_v1_scale_word(isorand_low(draw), job->span));
    case STAGE_DENSE_F32:
    case STAGE_DENSE_F64: return isorand_dense_short(isorand_dense_format(r.stage), draw);
    default: return draw;
    }
}

ISORAND_INLINE bool isorand_needs_spares(isorand_recipe r, const isorand_job *job, uint64_t draw)
{
    if (r.stage != STAGE_LEMIRE)
        return isorand_dense_head(isorand_dense_format(r.stage), draw) == 0;
    if (r.draw_bytes == 8)
        return draw * job->span < job->threshold;
    return isorand_low(draw) * isorand_low(job->span) < isorand_low(job->threshold);
}

/* What a draw that needs spares starts again from. It is a step of its own so that a CPU can vectorise it. */
ISORAND_INLINE uint64_t isorand_restart_word(isorand_recipe r, const isorand_job *job, uint64_t draw, uint64_t index)
{
    const isorand_v1 v1 = {job->key, job->counter[1]};
    return r.stage == STAGE_LEMIRE ? isorand_v1_spare(v1, index, 1) : draw;
}

ISORAND_INLINE uint64_t isorand_stage_with_spares(isorand_recipe r, const isorand_job *job, uint64_t word,
                                                  uint64_t index)
{
    const isorand_v1 v1 = {job->key, job->counter[1]};
    if (r.stage == STAGE_LEMIRE)
        return isorand_v1_redraw(v1, index, word, job->span, job->inverse);
    return isorand_v1_dense(isorand_dense_format(r.stage), v1, index, word);
}

ISORAND_INLINE void isorand_stage_two(isorand_recipe r, const isorand_job *job, ISORAND_TABLE isorand_tables *tables,
                                      uint64_t *a, uint64_t *b)
{
    if (r.stage == STAGE_CURAND_NORMAL) {
        float first, second;
        isorand_curand_normal(isorand_low(*a), isorand_low(*b), &tables->sine, &first, &second);
        *a = isorand_f32_bits(first);
        *b = isorand_f32_bits(second);
    } else if (r.stage == STAGE_JAX_INTEGER && r.draw_bytes == 4) {
        *a = isorand_jax_integer_u32(isorand_low(*a), isorand_low(*b), isorand_low(job->span),
                                     isorand_high(job->inverse), isorand_low(job->threshold));
    } else if (r.stage == STAGE_JAX_INTEGER) {
        *a = isorand_jax_integer_u64(*a, *b, job->span, job->inverse, job->threshold);
    } else {
#if ISORAND_HAS_F64
        double even, odd;
        isorand_v1_normal_f64(*a, *b, &even, &odd);
        *a = isorand_f64_bits(even);
        *b = isorand_f64_bits(odd);
#endif
    }
}

/* PyTorch joins two words with the first one high. */
ISORAND_INLINE uint64_t isorand_torch_wide(uint64_t draw)
{
    return isorand_rotate_64(draw, 32);
}

ISORAND_INLINE int isorand_precision(int type)
{
    return type == TYPE_F16    ? ISORAND_PRECISION_F16
           : type == TYPE_BF16 ? ISORAND_PRECISION_BF16
                               : ISORAND_PRECISION_F32;
}

/* The unit uniform of PyTorch's CPU generator: a word's low `bits` bits. */
ISORAND_INLINE float isorand_torch_unit(int bits, uint32_t word)
{
    return isorand_unit_f32(word << (32 - bits));
}

#if ISORAND_HAS_F64
ISORAND_INLINE double isorand_torch_unit_f64(uint64_t draw)
{
    return isorand_unit_f64(isorand_torch_wide(draw) << 11);
}

ISORAND_INLINE double isorand_finish_f64(int finish, const isorand_job *job, uint64_t draw)
{
    const double scale = isorand_f64_from_bits(job->scale), shift = isorand_f64_from_bits(job->shift);
    const double limit = isorand_f64_from_bits(job->limit);
    switch (finish) {
    case FINISH_CAST: return (double)isorand_f32_from_bits(isorand_low(draw));
    case FINISH_V1_UNIFORM: return isorand_v1_uniform_f64(draw, shift, scale, limit);
    case FINISH_JAX_UNIFORM: return isorand_jax_uniform_f64(draw, shift, scale);
    case FINISH_CURAND_UNIFORM: return isorand_curand_uniform_f64(isorand_low(draw), isorand_high(draw));
    case FINISH_TORCH_UNIFORM:
        return isorand_torch_uniform_f64(isorand_curand_uniform_f64(isorand_low(draw), isorand_high(draw)), shift,
                                         scale, limit);
    case FINISH_TORCH_CPU_UNIFORM: return isorand_torch_uniform_f64(isorand_torch_unit_f64(draw), shift, scale, limit);
    default: return isorand_fma_f64(isorand_f64_from_bits(draw), scale, shift);
    }
}
#endif

ISORAND_INLINE uint32_t isorand_finish_f32(int finish, int precision, const isorand_job *job, uint32_t word)
{
    const float scale = isorand_f32_from_bits(isorand_low(job->scale)),
                shift = isorand_f32_from_bits(isorand_low(job->shift));
    const float limit = isorand_f32_from_bits(isorand_low(job->limit)), staged = isorand_f32_from_bits(word);
    switch (finish) {
    case FINISH_CAST: return isorand_narrow(precision, staged);
    case FINISH_V1_UNIFORM: return isorand_v1_uniform(precision, word, shift, scale, limit);
    case FINISH_MLX_UNIFORM: return isorand_mlx_uniform(precision, word, shift, scale);
    case FINISH_MLX_NORMAL: return isorand_mlx_affine(precision, staged, scale, shift);
    case FINISH_MLX_NORMAL_VIA_F32:
        return isorand_narrow(precision,
                              isorand_f32_from_bits(isorand_mlx_affine(ISORAND_PRECISION_F32, staged, scale, shift)));
    case FINISH_MLX_INTEGER:
        return (uint32_t)isorand_mlx_integer(word, shift, scale, (int32_t)job->low,
                                             (int32_t)(job->low + job->span - 1));
    case FINISH_JAX_UNIFORM: return isorand_narrow(precision, isorand_jax_uniform(precision, word, shift, scale));
    case FINISH_JAX_NORMAL: return isorand_jax_normal(precision, word);
    case FINISH_JAX_ACCURATE_NORMAL: return isorand_jax_accurate_normal(precision, word);
    case FINISH_CURAND_UNIFORM: return isorand_f32_bits(isorand_curand_uniform(word));
    case FINISH_TORCH_UNIFORM:
        return isorand_torch_uniform(precision, isorand_curand_uniform(word), shift, scale, limit);
    case FINISH_TORCH_CPU_UNIFORM:
        return isorand_torch_uniform(precision, isorand_torch_unit(24, word), shift, scale, limit);
    case FINISH_TORCH_LEGACY_UNIFORM:
        return isorand_narrow(precision, isorand_fma(isorand_torch_unit(precision, word), scale, shift));
    default: return isorand_narrow(precision, isorand_fma(staged, scale, shift));
    }
}

/* An element's bits; the caller keeps as many as its type has. */
ISORAND_INLINE uint64_t isorand_finish(isorand_recipe r, const isorand_job *job, uint64_t draw)
{
    const bool wide = r.draw_bytes == 8;
    switch (r.finish) {
    case FINISH_COPY: return draw;
    case FINISH_OFFSET: return job->low + draw;
    case FINISH_BELOW: /* `span` is 0 when nothing is below, else 1 */
        return (wide ? draw <= job->threshold : isorand_low(draw) <= isorand_high(job->threshold)) ? job->span : 0;
    case FINISH_TORCH_INTEGER:
        return job->low +
               (wide ? isorand_mod_u64(isorand_torch_wide(draw), job->span, job->inverse)
                     : isorand_mod_u32(isorand_low(draw), isorand_low(job->span), isorand_high(job->inverse)));
    default: break;
    }
#if ISORAND_HAS_F64
    if (r.type == TYPE_F64)
        return isorand_f64_bits(isorand_finish_f64(r.finish, job, draw));
#endif
    const uint32_t bits =
        isorand_finish_f32(r.finish, isorand_precision(r.type), job, wide ? isorand_high(draw) : isorand_low(draw));
    return r.type == TYPE_64 ? (uint64_t)(int32_t)bits : bits;
}

#endif
