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

ISORAND_INLINE void resample_clear(const isorand_resample_job *job, replicate_view v, uint32_t item)
{
    if (item < job->units && job->draw == DRAW_COUNTS)
        v.weights[item] = 0;
    if (item < 2 * isorand_record_words(job))
        v.record[item] = 0;
}

ISORAND_INLINE void resample_weigh(const isorand_resample_job *job, replicate_view v, uint32_t i)
{
    const uint64_t replicate = job->first_replicate + group_y();
    const uint32_t pair = i < job->units / 2 ? i : i - job->units / 2;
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

/* A work-item adds four lanes over every `slices`-th place of a bin, as far as its unit is held. */
ISORAND_INLINE void resample_add(const isorand_resample_job *job, replicate_view v, uint32_t item)
{
    const uint32_t quads = job->lanes / 4, lane = item % quads * 4, task = item / quads;
    const uint32_t bin = task / job->slices, end_unit = job->first_unit + job->held_units;
    const bool weighted = job->draw < DRAW_GROUPS; /* a place is then its unit */
    uint32_t i = bin > 0 ? v.bin_ends[bin - 1] : 0, end = v.bin_ends[bin];
    i = (weighted && i < job->first_unit ? job->first_unit : i) + task % job->slices;
    end = weighted && end > end_unit ? end_unit : end;
    if (i >= end)
        return;
    uint64_t sums[4] = {0, 0, 0, 0};
    for (; i < end; i += job->slices) {
        const uint32_t weight = weighted ? v.weights[i] : 1, held = (weighted ? i : v.indices[i]) - job->first_unit;
        if (held >= job->held_units)
            continue;
        ISORAND_GLOBAL const uint32_t *row = v.limbs + (uint64_t)held * job->lanes;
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

ISORAND_INLINE void resample_select(const isorand_resample_job *job, replicate_view v, uint32_t item)
{
    ISORAND_GLOBAL const uint32_t *o = v.orders + 9 * item;
    const isorand_order order = {o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7], o[8]};
    ISORAND_GLOBAL uint64_t *record = (ISORAND_GLOBAL uint64_t *)v.record, *sums = record + order.bin * job->lanes;
    record[job->bins * job->lanes + item] =
        isorand_select(order, v.orders + 9 * job->orders, v.weights, sums[0], sums[order.lane], true);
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
        if (job.first_item + global_id() < job.end_item)                                                               \
            step(&job, v, job.first_item + global_id());                                                               \
    }

#endif
