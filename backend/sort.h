/* What the CPU's and the GPUs' argsort share. Compiles as C, CUDA and OpenCL C.
 *
 * Keys are uniform, so scaling them deals them evenly into buckets that fit a cache or a work-group's local memory.
 * Within a bucket an item is 32 more bits of the key above the key's place; the rare items that agree in those bits
 * have their whole keys made again. A 32-bit key counts as the high half of a 64-bit one. */
#ifndef ISORAND_BACKEND_SORT_H
#define ISORAND_BACKEND_SORT_H

#include "layout.h"

/* A bucket expects at most 5/8 of its capacity. By Chernoff's bound it overflows with probability below 2^-280,
 * and there are fewer than 2^210 buckets in all possible requests together. */
enum { ISORAND_GPU_BUCKET = 2048, ISORAND_GPU_BUCKET_LOAD = ISORAND_GPU_BUCKET / 8 * 5, ISORAND_GPU_GROUP = 256 };

/* A GPU sort kernel's parameters, with no padding. `job` makes the keys and says where the output starts. */
typedef struct {
    isorand_job job;
    uint64_t stratum_step; /* 0, or for a sort within strata (2^64 - 1) / sample_size */
    uint32_t sample_size, replicates;
    uint32_t buckets;                    /* of one replicate */
    uint32_t first_bucket, pass_buckets; /* those of this pass over the keys */
    uint32_t first_task, tasks;          /* this launch's work-groups, or the blocks that it scatters */
    uint32_t per_group;                  /* short replicates that share a bucket */
    uint32_t wide_output, has_source;
    uint32_t continues; /* whether this pass's output follows the last one's, or starts the buffer */
    uint32_t strata_at; /* where the strata lie in the source, in words (weights/strata.h) */
} isorand_sort_job;

/* The key's bucket in the high half; its order within the bucket in the low half. */
ISORAND_INLINE uint64_t isorand_deal(uint64_t key, uint32_t buckets)
{
    return (uint64_t)isorand_high(key) * buckets + isorand_high((uint64_t)isorand_low(key) * buckets);
}

ISORAND_INLINE uint32_t isorand_short_inverse(uint32_t n)
{
    return 0x7fffffffu / n + 1;
}

/* place / n, for both up to 2^15, given isorand_short_inverse(n). */
ISORAND_INLINE uint32_t isorand_short_quotient(uint32_t place, uint32_t inverse)
{
    return isorand_high((uint64_t)(2 * place) * inverse);
}

/* The order of a key among short replicates that share a bucket, each `step` = (2^32 - 1) / replicates wide. */
ISORAND_INLINE uint32_t isorand_shared_order(uint64_t key, uint32_t replicate, uint32_t step)
{
    return replicate * step + isorand_high((uint64_t)isorand_high(key) * step);
}

/* The number of blocks that hold `count` consecutive keys, or one more. */
ISORAND_INLINE uint32_t isorand_key_blocks(int layout, uint32_t count)
{
    return layout == LAYOUT_JAX ? count : layout == LAYOUT_PAIRED ? count - count / 2 : count / 2 + 1;
}

ISORAND_INLINE isorand_block isorand_key_block(int layout, const isorand_job *job, uint64_t index)
{
    isorand_block block = isorand_counter(layout, job, isorand_high(index), isorand_low(index));
    isorand_run_engine(layout, job->key, &block, 1);
    return block;
}

ISORAND_INLINE uint64_t isorand_key_in_block(int layout, isorand_block b, bool second)
{
    if (layout == LAYOUT_PHILOX_WIDE)
        return second ? isorand_join(b.word[3], b.word[2]) : isorand_join(b.word[1], b.word[0]);
    return isorand_join(second ? b.word[1] : b.word[0], 0);
}

ISORAND_INLINE uint64_t isorand_key_at(int layout, const isorand_job *job, uint64_t index)
{
    const bool second = layout == LAYOUT_PHILOX_WIDE ? index % 2 == 1 : layout == LAYOUT_PAIRED && index >= job->stride;
    const uint64_t block = layout == LAYOUT_PHILOX_WIDE ? index / 2 : second ? index - job->stride : index;
    return isorand_key_in_block(layout, isorand_key_block(layout, job, block), second);
}

/* Whether item a sorts before item b. An item's low half counts keys from `first_key`. */
ISORAND_INLINE bool isorand_sorts_before(int layout, const isorand_job *job, uint64_t first_key, uint64_t a, uint64_t b)
{
    if (isorand_high(a) != isorand_high(b) || a == b)
        return a < b;
    const uint64_t key_a = isorand_key_at(layout, job, first_key + isorand_low(a));
    const uint64_t key_b = isorand_key_at(layout, job, first_key + isorand_low(b));
    return key_a != key_b ? key_a < key_b : a < b;
}

#endif
