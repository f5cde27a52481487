#ifndef ISORAND_CPU_ISA_AVX512_H
#define ISORAND_CPU_ISA_AVX512_H

#include <immintrin.h>

#define ISORAND_LANES 16
#define ISORAND_IN_FLIGHT 4
#include "vector.h"

#define isorand_lanes_fma(a, b, c) _mm512_fmadd_ps(a, b, c)
#define isorand_zip_low(a, b) ((isorand_words)_mm512_unpacklo_epi32((__m512i)(a), (__m512i)(b)))
#define isorand_zip_high(a, b) ((isorand_words)_mm512_unpackhi_epi32((__m512i)(a), (__m512i)(b)))

#define isorand_mul_halves(a, b) ((isorand_words)_mm512_madd_epi16((__m512i)(a), (__m512i)(b)))
#define isorand_lesser(a, b) ((isorand_words)_mm512_min_epu32((__m512i)(a), (__m512i)(b)))
#define isorand_widen_bytes(bytes) ((isorand_words)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(bytes))))
#define isorand_count_less(counts, a, b)                                                                               \
    ((isorand_words)_mm512_mask_add_epi32((__m512i)(counts), _mm512_cmplt_epi32_mask((__m512i)(a), (__m512i)(b)),      \
                                          (__m512i)(counts), _mm512_set1_epi32(1)))
#define isorand_total(words) ((uint32_t)_mm512_reduce_add_epi32((__m512i)(words)))

/* Leaving the halves of the products crossed takes no masks, and so no copies of registers. */
#define isorand_cross(words) ((isorand_words)_mm512_shuffle_epi32((__m512i)(words), _MM_PERM_DBCA))

ISORAND_INLINE void isorand_mul_wide_crossed(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
    const __m512i factor = _mm512_set1_epi32((int)b);
    const __m512 even = (__m512)_mm512_mul_epu32((__m512i)a, factor);
    const __m512 odd = (__m512)_mm512_mul_epu32(_mm512_srli_epi64((__m512i)a, 32), factor);
    *high = (isorand_words)_mm512_shuffle_ps(even, odd, 0xdd);
    *low = (isorand_words)_mm512_shuffle_ps(even, odd, 0x88);
}

ISORAND_INLINE void isorand_mul_wide(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
    isorand_mul_wide_crossed(isorand_cross(a), b, high, low);
}

/* A coefficient's 32 rows fill two registers, in the order of the exponent's low five bits. */
typedef struct {
    isorand_floats columns[8][2];
} isorand_lanes_table;

ISORAND_INLINE void isorand_arrange_table(isorand_lanes_table *table, const float *rows)
{
    ISORAND_UNROLL
    for (int j = 0; j < 8; j++) {
        ISORAND_UNROLL
        for (int slot = 0; slot < 32; slot++)
            table->columns[j][slot / 16][slot % 16] = isorand_coefficient(rows, (slot + 1) % 32, j);
    }
}

ISORAND_INLINE void isorand_look_up(isorand_floats *c, const isorand_lanes_table *table, isorand_words exponent)
{
    ISORAND_UNROLL
    for (int j = 0; j < 8; j++)
        c[j] = _mm512_permutex2var_ps(table->columns[j][0], (__m512i)exponent, table->columns[j][1]);
}

#endif
