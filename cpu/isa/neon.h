#ifndef ISORAND_CPU_ISA_NEON_H
#define ISORAND_CPU_ISA_NEON_H

#include <arm_neon.h>

#define ISORAND_LANES 4
#define ISORAND_IN_FLIGHT 4
#include "vector.h"

#define isorand_lanes_fma(a, b, c) vfmaq_f32(c, a, b)
#define isorand_zip_low(a, b) vzip1q_u32(a, b)
#define isorand_zip_high(a, b) vzip2q_u32(a, b)
#define isorand_lesser(a, b) vminq_u32(a, b)
#define isorand_widen_bytes(bytes) ((isorand_words){(bytes)[0], (bytes)[1], (bytes)[2], (bytes)[3]})
#define isorand_count_less(counts, a, b) ((counts)-vcltq_s32(vreinterpretq_s32_u32(a), vreinterpretq_s32_u32(b)))
#define isorand_total(words) vaddvq_u32(words)

ISORAND_INLINE isorand_words isorand_mul_halves(isorand_words a, isorand_words b)
{
    const int16x8_t x = vreinterpretq_s16_u32(a), y = vreinterpretq_s16_u32(b);
    return vreinterpretq_u32_s32(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}

ISORAND_INLINE void isorand_mul_wide(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
    const uint32x4_t front = vreinterpretq_u32_u64(vmull_n_u32(vget_low_u32(a), b));
    const uint32x4_t back = vreinterpretq_u32_u64(vmull_high_n_u32(a, b));
    *high = vuzp2q_u32(front, back);
    *low = vuzp1q_u32(front, back);
}

typedef struct {
    const float *rows;
} isorand_lanes_table;

ISORAND_INLINE void isorand_arrange_table(isorand_lanes_table *table, const float *rows)
{
    table->rows = rows;
}

/* Loads four coefficients for each lane, and transposes them. */
ISORAND_INLINE void isorand_look_up(isorand_floats *c, const isorand_lanes_table *table, isorand_words exponent)
{
    ISORAND_UNROLL
    for (uint32_t half = 0; half < 2; half++) {
        float32x4_t row[4];
        ISORAND_UNROLL
        for (int lane = 0; lane < 4; lane++)
            row[lane] = vld1q_f32(table->rows + half * 128 + (exponent[lane] - 127) * 4);
        const float32x4x2_t even = vzipq_f32(row[0], row[2]), odd = vzipq_f32(row[1], row[3]);
        ISORAND_UNROLL
        for (uint32_t pair = 0; pair < 2; pair++) {
            c[4 * half + 2 * pair] = vzip1q_f32(even.val[pair], odd.val[pair]);
            c[4 * half + 2 * pair + 1] = vzip2q_f32(even.val[pair], odd.val[pair]);
        }
    }
}

#endif
