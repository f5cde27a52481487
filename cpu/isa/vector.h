/* The lane types of element/lanes.h as GCC vectors. The including header defines ISORAND_LANES, then supplies
 * isorand_lanes_fma, isorand_mul_wide, the table and its look-up, zips that work within each 128 bits, and these:
 * - isorand_mul_halves adds the products of each lane's signed halves, and isorand_total adds the lanes.
 * - isorand_lesser is the unsigned minimum, and isorand_count_less adds 1 where one signed lane is less than another.
 * - isorand_widen_bytes loads a byte into each lane.
 * It may also supply the crossed multiply and the rotation that element/lanes.h describes. */
#ifndef ISORAND_CPU_ISA_VECTOR_H
#define ISORAND_CPU_ISA_VECTOR_H

#include <isorand/element/port.h>

typedef uint32_t isorand_words __attribute__((vector_size(4 * ISORAND_LANES)));
typedef int32_t isorand_signed_words __attribute__((vector_size(4 * ISORAND_LANES)));
typedef float isorand_floats __attribute__((vector_size(4 * ISORAND_LANES)));

#define isorand_splat(word) ((isorand_words){0} + (uint32_t)(word))
#define isorand_lanes_convert(words) __builtin_convertvector((isorand_signed_words)(words), isorand_floats)
#define isorand_lanes_bits(floats) ((isorand_words)(floats))
#define isorand_lanes_from_bits(words) ((isorand_floats)(words))

/* `rows` is the normal's table: row r, for f's biased exponent 127 + r, has these 8 coefficients. */
ISORAND_INLINE float isorand_coefficient(const float *rows, int row, int j)
{
    return rows[j / 4 * 128 + row * 4 + j % 4];
}

#endif
