/* Philox4x32-10 and Philox4x64-10 (Salmon, Moraes, Dror and Shaw, 2011). */
#ifndef ISORAND_ELEMENT_PHILOX_H
#define ISORAND_ELEMENT_PHILOX_H

#include "lanes.h"

/* What the key's halves gain from one round to the next. */
#define ISORAND_PHILOX_STEP_0 0x9E3779B9u
#define ISORAND_PHILOX_STEP_1 0xBB67AE85u

/* Words 2 and 3 come and go crossed, which in a scalar means nothing (lanes.h). */
ISORAND_INLINE void isorand_philox4x32_round(isorand_words *c, uint32_t k0, uint32_t k1)
{
    isorand_words p_high, p_low, q_high, q_low;
    isorand_mul_wide_crossed(c[0], 0xD2511F53u, &p_high, &p_low);
    isorand_mul_wide_crossed(c[2], 0xCD9E8D57u, &q_high, &q_low);
    c[0] = q_high ^ c[1] ^ k0;
    c[1] = q_low;
    c[2] = p_high ^ c[3] ^ k1;
    c[3] = p_low;
}

/* Each round's products go from one half of a block to the other, so keeping one half crossed undoes their crossing. */
ISORAND_INLINE void isorand_cross_second_halves(isorand_block *blocks, int count)
{
    ISORAND_UNROLL
    for (int b = 0; b < count; b++) {
        blocks[b].word[2] = isorand_cross(blocks[b].word[2]);
        blocks[b].word[3] = isorand_cross(blocks[b].word[3]);
    }
}

/* Replaces each of `count` counters by its block; k0 is the key's low half.
 * Several at once keep a CPU's multipliers busy. */
ISORAND_INLINE void isorand_philox4x32(isorand_block *blocks, int count, uint64_t key)
{
    uint32_t k0 = isorand_low(key), k1 = isorand_high(key);
    isorand_cross_second_halves(blocks, count);
    ISORAND_UNROLL
    for (int round = 0; round < 10; round++) {
        ISORAND_UNROLL
        for (int b = 0; b < count; b++)
            isorand_philox4x32_round(blocks[b].word, k0, k1);
        k0 += ISORAND_PHILOX_STEP_0;
        k1 += ISORAND_PHILOX_STEP_1;
    }
    isorand_cross_second_halves(blocks, count);
}

ISORAND_INLINE void isorand_philox4x64(uint64_t *c, uint64_t k0, uint64_t k1)
{
    const uint64_t m0 = ISORAND_U64(0xD2E7470EE14C6C93), m1 = ISORAND_U64(0xCA5A826395121157);
    ISORAND_UNROLL
    for (int round = 0; round < 10; round++) {
        const uint64_t p_high = isorand_mul_high(c[0], m0), p_low = c[0] * m0;
        const uint64_t q_high = isorand_mul_high(c[2], m1), q_low = c[2] * m1;
        c[0] = q_high ^ c[1] ^ k0;
        c[1] = q_low;
        c[2] = p_high ^ c[3] ^ k1;
        c[3] = p_low;
        k0 += ISORAND_U64(0x9E3779B97F4A7C15);
        k1 += ISORAND_U64(0xBB67AE8584CAA73B);
    }
}

#endif
