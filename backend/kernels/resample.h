/* The kernels of a statistic (../resample.h). A batch of replicates, one for each group_y(), goes through
 * resample_clear, resample_weigh, resample_add and resample_select. Permutations come from the argsort, and lie in
 * `weights` from `indices_at` on. `lists` holds the segments' ends, the bins' ends, the orders, the digits if any, and
 * the orders' units. */
#ifndef ISORAND_BACKEND_KERNELS_RESAMPLE_H
#define ISORAND_BACKEND_KERNELS_RESAMPLE_H

#include "grid.h"

#include "../resample.h"

/* One replicate's part of the buffers. */
typedef struct {
    ISORAND_GLOBAL const uint32_t *segment_ends, *bin_ends, *orders, *limbs;
    ISORAND_GLOBAL uint32_t *weights, *indices;
    ISORAND_GLOBAL uint32_t *record; /* 64-bit words, low half first */
} replicate_view;

ISORAND_INLINE void resample_clear(const isorand_resample_job *job, replicate_view v)
{
    if (global_id() < job->units && job->draw == DRAW_COUNTS)
        v.weights[global_id()] = 0;
    if (global_id() < 2 * isorand_record_words(job))
        v.record[global_id()] = 0;
}

ISORAND_INLINE void resample_weigh(const isorand_resample_job *job, replicate_view v)
{
    const uint64_t replicate = job->first_replicate + group_y();
    const uint32_t i = global_id(), pair = i < job->units / 2 ? i : i - job->units / 2;
    if (i >= job->units)
        return;
    if (job->draw == DRAW_SPLIT) {
        v.weights[v.indices[i]] = i < job->chosen ? 1 : 0;
    } else if (job->draw == DRAW_SWAPS) {
        const uint32_t word = isorand_v1_word(job->stream, isorand_first_swap_word(job, replicate) + pair / 32);
        v.weights[i] = (word >> pair % 32 & 1) ^ (i == pair ? 1 : 0);
    } else {
        uint32_t segment = 0;
        for (uint32_t step = 1u << isorand_top_bit(job->segments); step > 0; step /= 2)
            segment += segment + step < job->segments && v.segment_ends[segment + step - 1] <= i ? step : 0;
        const uint32_t start = segment > 0 ? v.segment_ends[segment - 1] : 0, size = v.segment_ends[segment] - start;
        const uint64_t index = replicate * job->units + i;
        const uint64_t drawn = job->refuses_words ? isorand_v1_integer(job->stream, index, size)
                                                  : isorand_mul_high_32(isorand_v1_word(job->stream, index), size);
        fetch_add(&v.weights[start + drawn], 1u);
    }
}

/* 64-bit atomics are optional. Two 32-bit ones reach the same total in any order. */
ISORAND_INLINE void add_wide(ISORAND_GLOBAL uint32_t *sum, uint64_t value)
{
    const uint32_t before = fetch_add(sum, isorand_low(value));
    fetch_add(sum + 1, isorand_high(value + before));
}

/* A work-item adds four lanes over every `slices`-th place of a bin. */
ISORAND_INLINE void resample_add(const isorand_resample_job *job, replicate_view v)
{
    const uint32_t quads = job->lanes / 4, lane = global_id() % quads * 4, task = global_id() / quads;
    const uint32_t bin = task / job->slices;
    if (bin >= job->bins)
        return;
    uint64_t sums[4] = {0, 0, 0, 0};
    for (uint32_t i = (bin > 0 ? v.bin_ends[bin - 1] : 0) + task % job->slices; i < v.bin_ends[bin]; i += job->slices) {
        const bool weighted = job->draw < DRAW_GROUPS;
        const uint32_t weight = weighted ? v.weights[i] : 1;
        ISORAND_GLOBAL const uint32_t *row = v.limbs + (uint64_t)(weighted ? i : v.indices[i]) * job->lanes;
        if (job->draw == DRAW_PAIRINGS) {
            ISORAND_UNROLL
            for (uint32_t j = 0; j < 4; j++) {
                ISORAND_GLOBAL const uint32_t *d = v.orders + 4 * (lane + j);
                const isorand_product_digit digit = {d[0], d[1], d[2], d[3]};
                sums[j] += isorand_digit_of_product(digit, v.limbs + (uint64_t)i * job->lanes, row);
            }
        } else if (weight > 0) {
            const uint4 limbs = *(ISORAND_GLOBAL const uint4 *)(row + lane);
            sums[0] += (uint64_t)weight * limbs.x;
            sums[1] += (uint64_t)weight * limbs.y;
            sums[2] += (uint64_t)weight * limbs.z;
            sums[3] += (uint64_t)weight * limbs.w;
        }
    }
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 4; j++)
        add_wide(v.record + 2 * ((uint64_t)bin * job->lanes + lane + j), sums[j]);
}

ISORAND_INLINE void resample_select(const isorand_resample_job *job, replicate_view v)
{
    if (global_id() >= job->orders)
        return;
    ISORAND_GLOBAL const uint32_t *o = v.orders + 7 * global_id();
    const isorand_order order = {o[0], o[1], o[2], o[3], o[4], o[5], o[6]};
    ISORAND_GLOBAL uint64_t *record = (ISORAND_GLOBAL uint64_t *)v.record, *sums = record + order.bin * job->lanes;
    record[job->bins * job->lanes + global_id()] =
        isorand_select(job, order, v.orders + 7 * job->orders, v.weights, sums[0], sums[order.lane]);
}

#define RESAMPLE_KERNEL(step)                                                                                          \
    ISORAND_KERNEL run_##step(isorand_resample_job job, ISORAND_GLOBAL const uint32_t *lists,                          \
                              ISORAND_GLOBAL const uint32_t *limbs, ISORAND_GLOBAL uint32_t *weights,                  \
                              ISORAND_GLOBAL uint32_t *records)                                                        \
    {                                                                                                                  \
        const uint64_t at = (uint64_t)group_y() * job.units;                                                           \
        const replicate_view v = {lists,                                                                               \
                                  lists + job.segments,                                                                \
                                  lists + job.segments + job.bins,                                                     \
                                  limbs,                                                                               \
                                  weights + at,                                                                        \
                                  weights + job.indices_at + at,                                                       \
                                  records + 2 * isorand_record_words(&job) * group_y()};                               \
        step(&job, v);                                                                                                 \
    }

#endif
