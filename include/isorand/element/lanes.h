/* The types that the engines and the f32 normal compute in. Here they are one word and one float.
 * The library's CPU path defines ISORAND_LANES and supplies vector forms of the same names instead,
 * so code on these types keeps to operators that mean the same on scalars and on GCC vectors. */
#ifndef ISORAND_ELEMENT_LANES_H
#define ISORAND_ELEMENT_LANES_H

#include "port.h"

#ifndef ISORAND_LANES
typedef uint32_t isorand_words;
typedef float isorand_floats;

#define isorand_splat(word) ((uint32_t)(word))
#define isorand_lanes_convert(words) ((float)(int32_t)(words))
#define isorand_lanes_bits(floats) isorand_f32_bits(floats)
#define isorand_lanes_from_bits(words) isorand_f32_from_bits(words)
#define isorand_lanes_fma(a, b, c) isorand_fma(a, b, c)

ISORAND_INLINE void isorand_mul_wide(isorand_words a, uint32_t b, isorand_words *high, isorand_words *low)
{
#ifdef isorand_mul_high_32 /* a GPU's compiler makes one instruction of these two, and three of a 64-bit product */
    *high = isorand_mul_high_32(a, b);
    *low = a * b;
#else
    *high = isorand_high((uint64_t)a * b);
    *low = isorand_low((uint64_t)a * b);
#endif
}
#endif

/* An instruction set may multiply faster if it can leave the lanes crossed: in an order that a second crossing undoes.
 */
#ifndef isorand_cross
#define isorand_cross(words) (words)
#define isorand_mul_wide_crossed isorand_mul_wide
#endif

#ifndef isorand_lanes_rotate
#define isorand_lanes_rotate(words, bits) isorand_rotate(words, bits)
#endif

/* An engine's counter going in, and its output coming back. Threefry uses the first two words. */
typedef struct {
    isorand_words word[4];
} isorand_block;

#endif
