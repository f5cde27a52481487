/* Profile v1, element by element (docs/streams.md). Profile philox is substream 0 of the same words. */
#ifndef ISORAND_ELEMENT_V1_H
#define ISORAND_ELEMENT_V1_H

#include "dense.h"
#include "half.h"
#include "math_f64.h"
#include "normal_f32.h"
#include "philox.h"

typedef struct {
    uint64_t seed, substream; /* substream < 2^56 */
} isorand_v1;

/* Attempt 0 holds words 4 * index to 4 * index + 3; the others hold element `index`'s spare words. */
ISORAND_INLINE isorand_block isorand_v1_block(isorand_v1 v1, uint64_t index, uint32_t attempt)
{
    isorand_block block = {{isorand_low(index), isorand_high(index), isorand_low(v1.substream),
                            isorand_high(v1.substream) | attempt << 24}};
    isorand_philox4x32(&block, 1, v1.seed);
    return block;
}

/* Element i of the u32 bits. A kernel that wants neighbours should take all four from isorand_v1_block. */
ISORAND_INLINE uint32_t isorand_v1_word(isorand_v1 v1, uint64_t i)
{
    const isorand_block b = isorand_v1_block(v1, i / 4, 0);
    return i & 2 ? (i & 1 ? b.word[3] : b.word[2]) : (i & 1 ? b.word[1] : b.word[0]);
}

/* Element i of the u64 bits. */
ISORAND_INLINE uint64_t isorand_v1_wide(isorand_v1 v1, uint64_t i)
{
    const isorand_block b = isorand_v1_block(v1, i / 2, 0);
    return i & 1 ? isorand_join(b.word[2], b.word[3]) : isorand_join(b.word[0], b.word[1]);
}

ISORAND_INLINE uint64_t isorand_v1_spare(isorand_v1 v1, uint64_t i, uint32_t attempt)
{
    const isorand_block b = isorand_v1_block(v1, i, attempt);
    return isorand_join(b.word[0], b.word[1]);
}

/* The 64-bit product of a word and a span of at most 2^32. Its high half is the draw, unless it is refused. */
ISORAND_INLINE uint64_t isorand_v1_scale_word(uint32_t word, uint64_t span)
{
    return (uint64_t)word * isorand_low(span - 1) + word;
}

/* Element i's integer below `span` once its own word was refused; `spare` is its first spare word,
 * and `threshold` is 2^64 mod span. */
ISORAND_INLINE uint64_t isorand_v1_redraw(isorand_v1 v1, uint64_t i, uint64_t spare, uint64_t span, uint64_t threshold)
{
    for (uint32_t attempt = 2; spare * span < threshold && attempt <= 255; attempt++)
        spare = isorand_v1_spare(v1, i, attempt);
    return isorand_mul_high(spare, span);
}

/* 2^bits mod span, by doubling, since a GPU has no 64-bit division. */
ISORAND_INLINE uint64_t isorand_v1_threshold(uint32_t bits, uint64_t span)
{
    uint64_t rest = span > 1 ? 1 : 0;
    for (uint32_t j = 0; j < bits; j++)
        rest += rest >= span - rest ? rest - span : rest;
    return rest;
}

/* Element i of integer(0, span). Only the few draws that might be refused need the threshold. */
ISORAND_INLINE uint64_t isorand_v1_integer(isorand_v1 v1, uint64_t i, uint64_t span)
{
    const uint64_t words = ISORAND_U64(1) << 32;
    if (span <= words) {
        const uint64_t m = isorand_v1_scale_word(isorand_v1_word(v1, i), span);
        if (isorand_low(m) >= span || isorand_low(m) >= isorand_v1_threshold(32, span))
            return isorand_high(m);
    } else {
        const uint64_t wide = isorand_v1_wide(v1, i);
        if (wide * span >= span || wide * span >= isorand_v1_threshold(64, span))
            return isorand_mul_high(wide, span);
    }
    return isorand_v1_redraw(v1, i, isorand_v1_spare(v1, i, 1), span, isorand_v1_threshold(64, span));
}

/* The bits of element i of dense, given element i of the u64 bits. */
ISORAND_INLINE uint64_t isorand_v1_dense(uint32_t format, isorand_v1 v1, uint64_t i, uint64_t wide)
{
    isorand_dense_state d = isorand_dense_start(format, true);
    for (uint32_t attempt = 1; !isorand_dense_feed(&d, wide); attempt++)
        wide = isorand_v1_spare(v1, i, attempt);
    return d.result;
}

/* Maps a word to [0, 1). Both steps are exact, so no compiler or device can round them differently. */
ISORAND_INLINE float isorand_unit_f32(uint32_t word)
{
    return isorand_mul((float)(int32_t)(word >> 8), 0x1p-24f);
}

#if ISORAND_HAS_F32
/* The bits of a uniform. `width` is high - low, and `last` is the largest f32 below high. */
ISORAND_INLINE uint32_t isorand_v1_uniform(int precision, uint32_t word, float low, float width, float last)
{
    const float x = isorand_fma(isorand_unit_f32(word), width, low);
    return isorand_narrow_down(precision, x > last ? last : x);
}
#endif

#if ISORAND_HAS_F64 || (!ISORAND_HAS_F32 && !defined(ISORAND_NO_F64))
ISORAND_INLINE double isorand_unit_f64(uint64_t wide)
{
#if defined(ISORAND_STRICT_FLOAT) && defined(__AVX2__) && !defined(__AVX512DQ__) && !defined(__CUDACC__)
    /* AVX2 cannot convert 64-bit integers. The top 52 bits and the next one are each exact, and so is their sum. */
    const double top = isorand_f64_from_bits(wide >> 12 | ISORAND_U64(0x3ff0000000000000)) - 1;
    return top + isorand_f64_from_bits((0 - (wide >> 11 & 1)) & ISORAND_U64(0x3ca0000000000000));
#else
    return isorand_mul_f64((double)(int64_t)(wide >> 11), 0x1p-53);
#endif
}
#endif

#if ISORAND_HAS_F64
ISORAND_INLINE double isorand_v1_uniform_f64(uint64_t wide, double low, double width, double last)
{
    const double x = isorand_fma_f64(isorand_unit_f64(wide), width, low);
    return x > last ? last : x;
}

/* Standard normals 2j and 2j + 1 from elements 2j and 2j + 1 of the u64 bits, by Box and Muller's method.
 * They reach 8.57 sigma and err by less than 1e-14 (the worst seen is 2.6e-15). */
ISORAND_INLINE void isorand_v1_normal_f64(uint64_t a, uint64_t b, double *even, double *odd)
{
    const uint64_t one = ISORAND_U64(0x3ff0000000000000);
    const double u = isorand_add_f64(isorand_f64_from_bits(one | a >> 12), -0x1.fffffffffffffp-1); /* exact */
    const double x = isorand_add_f64(isorand_f64_from_bits(one | b << 2 >> 12), -1.5);
    const double radius = isorand_sqrt_f64(isorand_mul_f64(-2.0, isorand_log_f64(u)));
    double sine, cosine;
    isorand_sincos_f64(b >> 62, x, &sine, &cosine);
    *even = isorand_mul_f64(radius, cosine);
    *odd = isorand_mul_f64(radius, sine);
}
#endif

#endif
