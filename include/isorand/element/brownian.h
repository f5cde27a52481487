/* v1's Brownian paths, one for each element (docs/streams.md). */
#ifndef ISORAND_ELEMENT_BROWNIAN_H
#define ISORAND_ELEMENT_BROWNIAN_H

#include "brownian_tree.h"
#include "v1.h"

ISORAND_INLINE uint64_t isorand_brownian_key(isorand_v1 v1)
{
    return isorand_v1_spare(v1, ISORAND_U64(1) << 62, 0);
}

#if ISORAND_HAS_F32
/* Writes W(end) - W(start) for elements 4 * block to 4 * block + 3, given the paths' key and the two ticks.
 * `table` is as for isorand_normal_f32. */
ISORAND_INLINE void isorand_brownian_block(uint64_t key, uint64_t start, uint64_t end, uint64_t block,
                                           ISORAND_TABLE isorand_lanes_table *table, float *sums)
{
    sums[0] = sums[1] = sums[2] = sums[3] = 0.0f;
    for (uint32_t index = 0; index < ISORAND_BROWNIAN_TERMS; index++) {
        const isorand_brownian_term term = isorand_brownian_term_at(start, end, index);
        if (term.weight == 0.0f)
            continue;
        const isorand_v1 node = {key, term.node};
        const isorand_block words = isorand_v1_block(node, ISORAND_BROWNIAN_FIRST_BLOCK + block, 0);
        ISORAND_UNROLL
        for (int j = 0; j < 4; j++)
            sums[j] = isorand_fma(term.weight, isorand_normal_f32(words.word[j], table), sums[j]);
    }
}
#endif

#endif
