/* Threefry-2x32-20 (Salmon, Moraes, Dror and Shaw, 2011), with the key order of MLX and JAX. */
#ifndef ISORAND_ELEMENT_THREEFRY_H
#define ISORAND_ELEMENT_THREEFRY_H

#include "lanes.h"

/* Replaces each of `count` counters by its block; k0 is the key's high half. */
ISORAND_INLINE void isorand_threefry2x32(isorand_block *blocks, int count, uint64_t key)
{
    const uint32_t k0 = isorand_high(key), k1 = isorand_low(key);
    const uint32_t schedule[3] = {k0, k1, k0 ^ k1 ^ 0x1BD11BDAu};
    const uint32_t rotation[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    ISORAND_UNROLL
    for (uint32_t round = 0; round <= 20; round++) {
        ISORAND_UNROLL
        for (int b = 0; b < count; b++) {
            isorand_words *c = blocks[b].word;
            if (round % 4 == 0) {
                c[0] += schedule[round / 4 % 3];
                c[1] += schedule[(round / 4 + 1) % 3] + round / 4;
            }
            if (round < 20) {
                c[0] += c[1];
                c[1] = isorand_lanes_rotate(c[1], rotation[round % 8]) ^ c[0];
            }
        }
    }
}

/* The counter whose block gives words i and i + half of an array of `total` words, half = (total + 1) / 2.
 * The middle word of an odd total has no partner, and takes 0. */
ISORAND_INLINE void isorand_paired_counter(isorand_block *counter, isorand_words i, uint32_t total)
{
    const isorand_words partner = i + (total - total / 2), gap = partner ^ total;
    counter->word[0] = i;
    counter->word[1] = partner & (0u - ((gap | (0u - gap)) >> 31));
}

#ifndef ISORAND_LANES
/* Word i of an array of `total` words in the paired layout. */
ISORAND_INLINE uint32_t isorand_paired_word(uint64_t key, uint32_t i, uint32_t total)
{
    const uint32_t first_half = total - total / 2;
    isorand_block block;
    isorand_paired_counter(&block, i < first_half ? i : i - first_half, total);
    isorand_threefry2x32(&block, 1, key);
    return i < first_half ? block.word[0] : block.word[1];
}

/* Key `index` of a split into `count` keys, count < 2^31: MLX's split, and JAX's when not partitionable. */
ISORAND_INLINE uint64_t isorand_paired_split(uint64_t key, uint32_t index, uint32_t count)
{
    return isorand_join(isorand_paired_word(key, 2 * index, 2 * count),
                        isorand_paired_word(key, 2 * index + 1, 2 * count));
}

/* The block of a 64-bit counter, first word high: JAX's fold_in, and its partitionable split and u64 bits. */
ISORAND_INLINE uint64_t isorand_threefry_wide(uint64_t key, uint64_t counter)
{
    isorand_block block = {{isorand_high(counter), isorand_low(counter), 0, 0}};
    isorand_threefry2x32(&block, 1, key);
    return isorand_join(block.word[0], block.word[1]);
}
#endif

#endif
