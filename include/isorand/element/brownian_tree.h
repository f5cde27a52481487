/* The fixed tree of Levy bridges behind v1's Brownian paths (docs/streams.md). A path's change between two times is a
 * weighted sum of the normals of a few nodes, whatever else has been asked of it. */
#ifndef ISORAND_ELEMENT_BROWNIAN_TREE_H
#define ISORAND_ELEMENT_BROWNIAN_TREE_H

#include "port.h"

/* A time t is the tick round(t * 2^32) + 2^47. There is a term for each end on each level, and one for the root. */
enum { ISORAND_BROWNIAN_LEVELS = 48, ISORAND_BROWNIAN_TERMS = 2 * ISORAND_BROWNIAN_LEVELS + 1 };

/* A node's normals are those of the substream of its number, under the paths' key, from this block on. */
#define ISORAND_BROWNIAN_FIRST_BLOCK (ISORAND_U64(1) << 63)

#if ISORAND_HAS_F32
typedef struct {
    uint64_t node;
    float weight; /* 0 for a term that is left out */
} isorand_brownian_term;

/* How far a tick lies from the nearer end of its node, which spans `size` ticks. */
ISORAND_INLINE int64_t isorand_brownian_tent(uint64_t tick, uint64_t size)
{
    const uint64_t past = tick & (size - 1);
    return (int64_t)(past < size - past ? past : size - past);
}

/* f32(rise * 2^(level / 2 - 40)), where the product with sqrt(2) on an odd level is first rounded to f64.
 * It is done in integers, for devices without f64. */
ISORAND_INLINE float isorand_brownian_weight(uint32_t level, int64_t rise)
{
    uint32_t exponent = 127 + level / 2 - 40;
    if (level % 2 == 1 && rise != 0) {
        const uint64_t root_2 = ISORAND_U64(0x16a09e667f3bcd) << 10; /* in units of 2^-62 */
        const uint64_t size = (uint64_t)(rise < 0 ? -rise : rise);
        const uint32_t top = isorand_top_bit(size);
        const uint64_t scaled = size << (63 - top), high = isorand_mul_high(scaled, root_2);
        const uint64_t unit = (uint64_t)(high >> 62 != 0 ? 1024 : 512); /* of the 53rd significant bit */
        const uint64_t tie_goes_up = scaled * root_2 != 0 || (high & unit) != 0 ? 1 : 0;
        const int64_t rounded = (int64_t)((high + unit / 2 - 1 + tie_goes_up) & (0 - unit));
        rise = rise < 0 ? -rounded : rounded;
        exponent = exponent + top - 61;
    }
    return isorand_mul((float)rise, isorand_f32_from_bits(exponent << 23));
}

/* Term `index` of W(end) - W(start), in the order of the sum: the finest level first, and the root last. */
ISORAND_INLINE isorand_brownian_term isorand_brownian_term_at(uint64_t start, uint64_t end, uint32_t index)
{
    isorand_brownian_term term = {0, 0.0f};
    if (index == ISORAND_BROWNIAN_TERMS - 1) {
        term.weight = isorand_brownian_weight(0, (int64_t)(end - start));
        return term;
    }
    const uint32_t shift = index / 2 + 1, level = ISORAND_BROWNIAN_LEVELS - shift;
    const uint64_t size = ISORAND_U64(1) << shift, of_start = start >> shift, of_end = end >> shift;
    const bool is_first = index % 2 == 0;
    if (is_first || of_start != of_end) {
        const uint64_t place = is_first == (of_start < of_end) ? of_start : of_end;
        term.node = (ISORAND_U64(1) << level) + place;
        term.weight = isorand_brownian_weight(level, (place == of_end ? isorand_brownian_tent(end, size) : 0) -
                                                         (place == of_start ? isorand_brownian_tent(start, size) : 0));
    }
    return term;
}
#endif

#endif
