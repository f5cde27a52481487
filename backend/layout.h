/* The layouts: which counter a block has, and the order of its words. A block's number is (row, column): the high
 * and low halves of its index, or in a strided layout its round and its place within the stride. */
#ifndef ISORAND_BACKEND_LAYOUT_H
#define ISORAND_BACKEND_LAYOUT_H

#include <isorand/element/philox.h>
#include <isorand/element/threefry.h>

#include "job.h"

ISORAND_INLINE bool isorand_is_threefry(int layout)
{
    return isorand_block_words(layout) < 4 && layout != LAYOUT_A1111;
}

ISORAND_INLINE isorand_block isorand_counter(int layout, const isorand_job *job, uint32_t row, isorand_words column)
{
    const isorand_words zero = isorand_splat(0);
    isorand_block c = {{column, isorand_splat(row), zero, zero}};
    switch (layout) {
    case LAYOUT_CURAND: /* 65,536 subsequences take turns, a block each */
        c.word[0] = column >> 16 | row << 16;
        c.word[1] = isorand_splat(row >> 16);
        c.word[2] = column & 0xffffu;
        break;
    case LAYOUT_CURAND_WIDE: /* or two blocks each */
        c.word[0] = column >> 17 << 1 | (column & 1u) | row << 16;
        c.word[1] = isorand_splat(row >> 16);
        c.word[2] = column >> 1 & 0xffffu;
        break;
    case LAYOUT_JAX:
    case LAYOUT_JAX_WIDE:
        c.word[0] = isorand_splat(row);
        c.word[1] = column;
        break;
    case LAYOUT_JAX_LEGACY_WIDE: c.word[1] = column + job->total_words / 2; break;
    case LAYOUT_PAIRED: isorand_paired_counter(&c, column, job->total_words); break;
    case LAYOUT_A1111: /* PyTorch's, on a card with a thread for each element */
    case LAYOUT_TORCH:
        c.word[0] = isorand_splat(isorand_low(job->counter[0] + row));
        c.word[1] = isorand_splat(isorand_high(job->counter[0] + row));
        c.word[2] = column;
        break;
    case LAYOUT_SWEEP:
        ISORAND_UNROLL
        for (uint32_t j = 0; j < 4; j++)
            c.word[j] = (column * 4u + j) * isorand_low(job->counter[1]) + isorand_low(job->counter[0]);
        break;
    default:
        c.word[2] = isorand_splat(isorand_low(job->counter[1]));
        c.word[3] = isorand_splat(isorand_high(job->counter[1]));
    }
    return c;
}

/* Turns `count` counters into words, in the little-endian order from which draws of any width are cut. */
ISORAND_INLINE void isorand_run_engine(int layout, uint64_t key, isorand_block *blocks, int count)
{
    if (isorand_is_threefry(layout))
        isorand_threefry2x32(blocks, count, key);
    else if (layout != LAYOUT_SWEEP)
        isorand_philox4x32(blocks, count, key);
    ISORAND_UNROLL
    for (int b = 0; b < count; b++) {
        isorand_words *w = blocks[b].word; /* copying the struct here crashes Mesa 22's compiler */
        const isorand_words first = w[0], third = w[2];
        if (layout == LAYOUT_JAX)
            w[0] ^= w[1];
        if (layout == LAYOUT_PHILOX_WIDE || layout == LAYOUT_JAX_WIDE || layout == LAYOUT_JAX_LEGACY_WIDE)
            w[0] = w[1], w[1] = first, w[2] = w[3], w[3] = third;
    }
}

#ifndef ISORAND_LANES
/* Block `index` after the job's 256-bit counter. */
ISORAND_INLINE void isorand_numpy_block(const isorand_job *job, uint64_t index, uint64_t *block)
{
    uint64_t carry = index;
    ISORAND_UNROLL
    for (int j = 0; j < 4; j++) {
        block[j] = job->counter[j] + carry;
        carry = block[j] < carry ? 1 : 0;
    }
    isorand_philox4x64(block, job->key, job->twin_key);
}
#endif

#endif
