/* DRAW_POISSON: an independent Poisson(1) weight for each unit. Compiles as C, CUDA and OpenCL C.
 *
 * The Philox block whose counter is a unit's 64-bit key and then r / 8 holds 16 bits for each of eight replicates,
 * low half first. So a weight depends on nothing but the seed, the replicate and the key. */
#ifndef ISORAND_BACKEND_WEIGHTS_POISSON_H
#define ISORAND_BACKEND_WEIGHTS_POISSON_H

#include <isorand/element/port.h>

/* The rule's data: Philox's key, the low halves of the units' keys, and their high halves. Each list is padded. */
enum { POISSON_KEY_LOW, POISSON_KEY_HIGH, POISSON_UNIT_KEYS = 16 };
enum { POISSON_REPLICATES_PER_BLOCK = 8, POISSON_MOST_WEIGHT = 8, POISSON_PADDING = 64 };

/* Philox's key is the first two words of this block of the v1 stream, which no other draw reads. */
#define ISORAND_POISSON_KEY_BLOCK (((uint64_t)1 << 62) + 1)

ISORAND_INLINE uint32_t isorand_poisson_padded(uint32_t units)
{
    return (units + POISSON_PADDING - 1) / POISSON_PADDING * POISSON_PADDING;
}

/* The thresholds are 2^16 times the chances of 1 or more, 2 or more, ..., rounded. They add up to 2^16, so the mean is
 * exactly 1. */
ISORAND_INLINE uint32_t isorand_poisson_weight(uint16_t bits)
{
    return (uint16_t)((bits < 41427) + (bits < 17317) + (bits < 5263) + (bits < 1244) + (bits < 240) + (bits < 39) +
                      (bits < 5) + (bits < 1));
}

#endif
