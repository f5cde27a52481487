/* The inverse normal CDF behind v1's f32 normal: a polynomial of degree 7 for each octave of the tail probability. */
#ifndef ISORAND_ELEMENT_NORMAL_F32_H
#define ISORAND_ELEMENT_NORMAL_F32_H

#include "lanes.h"
#include "normal_coefficients.h"

/* Aligned so that a GPU reads one with a single load. */
typedef struct ISORAND_ALIGNED(16) {
    float x, y, z, w;
} isorand_float4;

/* Two halves, so that the eight likeliest rows of each share a cache line. */
typedef struct {
    isorand_float4 high[32], low[32];
} isorand_normal_table;

#if ISORAND_HAS_F32
ISORAND_CONSTANT isorand_normal_table isorand_normal_coefficients ISORAND_ALIGNED(128) = {ISORAND_NORMAL_HIGH_POWERS,
                                                                                          ISORAND_NORMAL_LOW_POWERS};

#ifndef ISORAND_LANES
/* What the look-up reads. An instruction set keeps the same numbers in the order that suits it. */
typedef isorand_normal_table isorand_lanes_table;

ISORAND_INLINE void isorand_look_up(isorand_floats *c, ISORAND_TABLE isorand_lanes_table *table, isorand_words exponent)
{
    const isorand_float4 high = table->high[exponent - 127], low = table->low[exponent - 127];
    c[0] = high.x, c[1] = high.y, c[2] = high.z, c[3] = high.w;
    c[4] = low.x, c[5] = low.y, c[6] = low.z, c[7] = low.w;
}
#endif

/* A standard normal from one word; `table` is &isorand_normal_coefficients or a copy of it.
 * |z| <= 6.24 never grows with the word's low 31 bits. Worst error 4.9e-7, at word 0x185. */
ISORAND_INLINE isorand_floats isorand_normal_f32(isorand_words word, ISORAND_TABLE isorand_lanes_table *table)
{
    const isorand_words f = isorand_lanes_bits(isorand_lanes_convert((word & 0x7fffffffu) | 1u));
    const isorand_floats x = isorand_sub(isorand_lanes_from_bits((f & 0x7fffffu) | 0x3f800000u), 1.5f);
    isorand_floats c[8];
    isorand_look_up(c, table, f >> 23);
    isorand_floats z = c[0];
    ISORAND_UNROLL
    for (int j = 1; j < 8; j++)
        z = isorand_lanes_fma(z, x, c[j]);
    return isorand_lanes_from_bits(isorand_lanes_bits(z) | (word & ISORAND_SIGN_BIT));
}
#endif

#endif
