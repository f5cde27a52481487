/* No vectors: the lane types are those of element/lanes.h. */
#ifndef ISORAND_CPU_ISA_PORTABLE_H
#define ISORAND_CPU_ISA_PORTABLE_H

#include <isorand/element/normal_f32.h>

#define ISORAND_IN_FLIGHT 2
#define isorand_zip_low(a, b) (a)
#define isorand_zip_high(a, b) (b)
#define isorand_mul_halves(a, b) ((uint32_t)((int16_t)(a) * (int16_t)(b) + (int16_t)((a) >> 16) * (int16_t)((b) >> 16)))
#define isorand_lesser(a, b) ((uint32_t)isorand_min(a, b))
#define isorand_widen_bytes(bytes) ((uint32_t)(bytes)[0])
#define isorand_count_less(counts, a, b) ((counts) + ((int32_t)(a) < (int32_t)(b)))
#define isorand_total(words) (words)

ISORAND_INLINE void isorand_arrange_table(isorand_lanes_table *table, const float *rows)
{
    __builtin_memcpy(table, rows, sizeof *table);
}

#endif
