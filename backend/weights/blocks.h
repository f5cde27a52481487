/* DRAW_BLOCKS: runs of neighbouring units, which wrap from the last to the first. Compiles as C, CUDA and OpenCL C.
 *
 * A replicate takes blocks until it has as many units as the series, and cuts the last one short. Block j of replicate
 * r comes from the stream's 64-bit word r * units + j. The high half of that word times `units` is its start. The top
 * 32 bits of the low half give a geometric number, which is added to the least length. */
#ifndef ISORAND_BACKEND_WEIGHTS_BLOCKS_H
#define ISORAND_BACKEND_WEIGHTS_BLOCKS_H

#include <isorand/element/port.h>

/* The rule's data. Power k is 2^32 times the chance that a block goes on for 2^k more units. Circular blocks have none.
 */
enum { BLOCKS_LEAST_LENGTH, BLOCKS_POWER_COUNT, BLOCKS_POWERS };

ISORAND_INLINE void isorand_block_start(uint64_t word, uint32_t units, uint32_t *start, uint32_t *chance)
{
    const uint64_t middle = (uint64_t)isorand_high(word) * units + isorand_high((uint64_t)isorand_low(word) * units);
    *start = isorand_high(middle);
    *chance = isorand_low(middle);
}

/* One step of the search for a block's length, which goes from the highest power to the lowest. `reach` starts at
 * 2^32 - 1, and is the chance of the length so far. */
ISORAND_INLINE void isorand_block_step(uint32_t chance, uint32_t power, uint32_t k, uint32_t *reach, uint32_t *length)
{
    const uint32_t further = isorand_high((uint64_t)*reach * power);
    *length += chance < further ? 1u << k : 0;
    *reach = chance < further ? further : *reach;
}

#endif
