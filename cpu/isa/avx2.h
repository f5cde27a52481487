#ifndef ISORAND_CPU_ISA_AVX2_H
#define ISORAND_CPU_ISA_AVX2_H

#include <immintrin.h>

#define ISORAND_LANES 8
#define ISORAND_IN_FLIGHT 3
#include "vector.h"

#define isorand_lanes_fma(a, b, c) _mm256_fmadd_ps(a, b, c)
#define isorand_zip_low(a, b) ((isorand_words)_mm256_unpacklo_epi32((__m256i)(a), (__m256i)(b)))
#define isorand_zip_high(a, b) ((isorand_words)_mm256_unpackhi_epi32((__m256i)(a), (__m256i)(b)))

#define isorand_mul_halves(a, b) ((isorand_words)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))

ISORAND_INLINE uint32_t isorand_total(isorand_words words)
{
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128((__m256i)words), _mm256_extracti128_si256((__m256i)words, 1));
    sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4e));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xb1)));
}

ISORAND_INLINE void isorand_mul_wide(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
    const __m256i factor = _mm256_set1_epi32((int)b);
    const __m256 front = (__m256)_mm256_mul_epu32((__m256i)isorand_zip_low(a, a), factor);
    const __m256 back = (__m256)_mm256_mul_epu32((__m256i)isorand_zip_high(a, a), factor);
    *high = (isorand_words)_mm256_shuffle_ps(front, back, 0xdd);
    *low = (isorand_words)_mm256_shuffle_ps(front, back, 0x88);
}

/* The eight likeliest rows, which serve 97% of vectors, fill one register per coefficient. The others gather. */
enum { FIRST_LIKELY_EXPONENT = 150 };

typedef struct {
    isorand_floats likely[8];
    const float *rows;
} isorand_lanes_table;

ISORAND_INLINE void isorand_arrange_table(isorand_lanes_table *table, const float *rows)
{
    table->rows = rows;
    ISORAND_UNROLL
    for (int j = 0; j < 8; j++) {
        ISORAND_UNROLL
        for (int slot = 0; slot < 8; slot++)
            table->likely[j][slot] = isorand_coefficient(rows, FIRST_LIKELY_EXPONENT - 127 + slot, j);
    }
}

ISORAND_INLINE void isorand_look_up(isorand_floats *c, const isorand_lanes_table *table, isorand_words exponent)
{
    const isorand_words slot = exponent - FIRST_LIKELY_EXPONENT;
    if (__builtin_expect(_mm256_testz_si256((__m256i)slot, _mm256_set1_epi32(~7)), 1)) {
        ISORAND_UNROLL
        for (int j = 0; j < 8; j++)
            c[j] = _mm256_permutevar8x32_ps(table->likely[j], (__m256i)slot);
    } else {
        ISORAND_UNROLL
        for (int j = 0; j < 8; j++)
            c[j] = _mm256_i32gather_ps(&table->rows[j / 4 * 128 + j % 4], (__m256i)((exponent - 127) * 4), 4);
    }
}

#endif
