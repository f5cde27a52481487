#ifndef ISORAND_CPU_ISA_AVX2_H
#define ISORAND_CPU_ISA_AVX2_H

#include <immintrin.h>

#define ISORAND_LANES 8
#define ISORAND_IN_FLIGHT 4
#include "vector.h"

#define isorand_lanes_fma(a, b, c) _mm256_fmadd_ps(a, b, c)
#define isorand_zip_low(a, b) ((isorand_words)_mm256_unpacklo_epi32((__m256i)(a), (__m256i)(b)))
#define isorand_zip_high(a, b) ((isorand_words)_mm256_unpackhi_epi32((__m256i)(a), (__m256i)(b)))

#define isorand_mul_halves(a, b) ((isorand_words)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))
#define isorand_pick_halves(low, high) ((isorand_words)_mm256_blend_epi16((__m256i)(low), (__m256i)(high), 0xaa))
#define isorand_lesser(a, b) ((isorand_words)_mm256_min_epu32((__m256i)(a), (__m256i)(b)))
#define isorand_widen_bytes(bytes) ((isorand_words)_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)))
#define isorand_count_less(counts, a, b) ((counts) - (isorand_words)_mm256_cmpgt_epi32((__m256i)(b), (__m256i)(a)))

ISORAND_INLINE uint32_t isorand_total(isorand_words words)
{
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128((__m256i)words), _mm256_extracti128_si256((__m256i)words, 1));
    sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4e));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xb1)));
}

/* Putting the halves of the products back in order would take a sixth instruction, so they are left crossed. */
#define isorand_cross(words) ((isorand_words)_mm256_shuffle_epi32((__m256i)(words), 0xd8))

ISORAND_INLINE void isorand_mul_wide_crossed(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
    const __m256i factor = _mm256_set1_epi32((int)b);
    const __m256 even = (__m256)_mm256_mul_epu32((__m256i)a, factor);
    const __m256 odd = (__m256)_mm256_mul_epu32(_mm256_srli_epi64((__m256i)a, 32), factor);
    *high = (isorand_words)_mm256_shuffle_ps(even, odd, 0xdd);
    *low = (isorand_words)_mm256_shuffle_ps(even, odd, 0x88);
}

ISORAND_INLINE void isorand_mul_wide(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
    isorand_mul_wide_crossed(isorand_cross(a), b, high, low);
}

/* A rotation by whole bytes is one shuffle. */
ISORAND_INLINE isorand_words isorand_rotate_lanes(isorand_words words, uint32_t bits)
{
    const isorand_words in_order = {0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c,
                                    0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c};
    if (bits % 8 != 0)
        return isorand_rotate(words, bits);
    return (isorand_words)_mm256_shuffle_epi8((__m256i)words, (__m256i)(isorand_rotate(in_order, bits)));
}
#define isorand_lanes_rotate isorand_rotate_lanes

/* The eight likeliest rows, which serve 97% of vectors, fill one register per coefficient, in the order of the
 * exponent's low three bits. The others are loaded row by row and transposed, which is faster than eight gathers. */
enum { FIRST_LIKELY_EXPONENT = 150 };

typedef struct {
    isorand_floats likely[8];
    const float *rows;
    bool is_whole;
} isorand_lanes_table;

ISORAND_INLINE void isorand_arrange_table(isorand_lanes_table *table, const float *rows)
{
    table->rows = rows;
    table->is_whole = false;
    ISORAND_UNROLL
    for (int j = 0; j < 8; j++) {
        ISORAND_UNROLL
        for (int exponent = FIRST_LIKELY_EXPONENT; exponent < FIRST_LIKELY_EXPONENT + 8; exponent++)
            table->likely[j][exponent % 8] = isorand_coefficient(rows, exponent - 127, j);
    }
}

/* Whether a word's low 31 bits may round to less than 2^23, or to 2^31. */
ISORAND_INLINE bool isorand_has_unlikely_word(isorand_words words)
{
    return _mm256_movemask_ps((__m256)_mm256_cmpgt_epi32(_mm256_set1_epi32((1 << 23) + 64),
                                                         (__m256i)((words & 0x7fffffffu) + 64))) != 0;
}
#define isorand_needs_whole_table isorand_has_unlikely_word
#define isorand_use_whole_table(table) ((table)->is_whole = true)

ISORAND_INLINE void isorand_look_up_any(isorand_floats *c, const float *rows, isorand_words exponent)
{
    ISORAND_UNROLL
    for (size_t half = 0; half < 2; half++, rows += 128, c += 4) {
        __m256 pairs[4];
        ISORAND_UNROLL
        for (int lane = 0; lane < 4; lane++)
            pairs[lane] = _mm256_loadu2_m128(rows + 4 * (size_t)(exponent[lane + 4] - 127),
                                             rows + 4 * (size_t)(exponent[lane] - 127));
        const __m256 even_low = _mm256_unpacklo_ps(pairs[0], pairs[2]),
                     even_high = _mm256_unpackhi_ps(pairs[0], pairs[2]);
        const __m256 odd_low = _mm256_unpacklo_ps(pairs[1], pairs[3]),
                     odd_high = _mm256_unpackhi_ps(pairs[1], pairs[3]);
        c[0] = _mm256_unpacklo_ps(even_low, odd_low);
        c[1] = _mm256_unpackhi_ps(even_low, odd_low);
        c[2] = _mm256_unpacklo_ps(even_high, odd_high);
        c[3] = _mm256_unpackhi_ps(even_high, odd_high);
    }
}

ISORAND_INLINE void isorand_look_up(isorand_floats *c, const isorand_lanes_table *table, isorand_words exponent)
{
    if (table->is_whole) {
        isorand_look_up_any(c, table->rows, exponent);
        return;
    }
    ISORAND_UNROLL
    for (int j = 0; j < 8; j++)
        c[j] = _mm256_permutevar8x32_ps(table->likely[j], (__m256i)exponent);
}

#endif
