/* No vectors: the lane types are those of element/lanes.h. */
#ifndef ISORAND_CPU_ISA_PORTABLE_H
#define ISORAND_CPU_ISA_PORTABLE_H

#include <isorand/element/normal_f32.h>

#define ISORAND_IN_FLIGHT 2
#define isorand_zip_low(a, b) (a)
#define isorand_zip_high(a, b) (b)
#define isorand_products(a, b) ((uint64_t)(a) * (b))
#define isorand_total(sums) (sums)
typedef uint64_t isorand_sums;

ISORAND_INLINE void isorand_arrange_table(isorand_lanes_table *table, const float *rows)
{
    __builtin_memcpy(table, rows, sizeof *table);
}

#endif
