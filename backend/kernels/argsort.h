/* The argsort kernels (../sort.h has the method). A work-group sorts one bucket in local memory.
 *
 * While a replicate has few buckets, each work-group makes all its keys and keeps its own: sort_direct.
 * Longer ones go through global memory: sort_clear, sort_scatter, sort_offsets, sort_buckets.
 * All take the same arguments. `tallies` holds, for each replicate, the sizes of the pass's buckets, their starts
 * in the output, and the start of the next pass. With a `source`, the output is source[index] and not the index.
 *
 * A sort within strata squeezes each key into its stratum's share of all keys. The keys then stay evenly spread, and
 * one sort orders every stratum. */
#ifndef ISORAND_BACKEND_KERNELS_ARGSORT_H
#define ISORAND_BACKEND_KERNELS_ARGSORT_H

#include "prefix.h"

#include "../weights/strata.h"

enum { BIN_BITS = 10, BINS = 1 << BIN_BITS };

typedef struct {
    uint64_t items[ISORAND_GPU_BUCKET];
    uint16_t by_bin[ISORAND_GPU_BUCKET];
    uint32_t bins[BINS];
    scan_space scan;
    uint32_t size, start;
} bucket_space;

typedef struct {
    ISORAND_GLOBAL uint8_t *out;
    ISORAND_GLOBAL const uint32_t *source;
    ISORAND_GLOBAL uint64_t *items;
    ISORAND_GLOBAL uint32_t *tallies;
} sort_buffers;

ISORAND_INLINE uint32_t bin_of(uint64_t item)
{
    return isorand_high(item) >> (32 - BIN_BITS);
}

ISORAND_INLINE bool has_strata(int layout, const isorand_sort_job *sort)
{
    return layout == LAYOUT_PHILOX_WIDE && sort->stratum_step != 0;
}

ISORAND_INLINE isorand_strata strata_of(const isorand_sort_job *sort, sort_buffers buffers)
{
    return isorand_strata_of(buffers.source + sort->strata_at, sort->sample_size);
}

/* `inverse` is 0 unless several replicates share the bucket. */
ISORAND_INLINE uint32_t unit_of_place(const isorand_sort_job *sort, uint32_t place, uint32_t inverse)
{
    return place - isorand_short_quotient(place, inverse) * sort->sample_size;
}

ISORAND_INLINE uint64_t squeezed_key(int layout, const isorand_sort_job *sort, sort_buffers buffers, uint64_t key,
                                     uint32_t unit)
{
    if (!has_strata(layout, sort))
        return key;
    const isorand_strata strata = strata_of(sort, buffers);
    ISORAND_GLOBAL const uint32_t *start = strata.starts + strata.of_unit[unit];
    return start[0] * sort->stratum_step + isorand_mul_high(key, (start[1] - start[0]) * sort->stratum_step);
}

ISORAND_INLINE bool item_sorts_before(int layout, const isorand_sort_job *sort, sort_buffers buffers,
                                      uint64_t first_key, uint32_t inverse, uint64_t a, uint64_t b)
{
    if (isorand_high(a) == isorand_high(b) && a != b && has_strata(layout, sort)) {
        ISORAND_GLOBAL const uint32_t *of_unit = strata_of(sort, buffers).of_unit;
        const uint32_t stratum_a = of_unit[unit_of_place(sort, isorand_low(a), inverse)];
        const uint32_t stratum_b = of_unit[unit_of_place(sort, isorand_low(b), inverse)];
        if (stratum_a != stratum_b)
            return stratum_a < stratum_b;
    }
    return isorand_sorts_before(layout, &sort->job, first_key, a, b);
}

ISORAND_INLINE void open_bucket(ISORAND_LOCAL bucket_space *space)
{
    for (uint32_t bin = local_id(); bin < BINS; bin += group_size())
        space->bins[bin] = 0;
    if (local_id() == 0)
        space->size = space->start = 0;
    group_barrier();
}

ISORAND_INLINE void add_item(ISORAND_LOCAL bucket_space *space, uint32_t slot, uint64_t item)
{
    if (slot < ISORAND_GPU_BUCKET) {
        space->items[slot] = item;
        fetch_add(&space->bins[bin_of(item)], 1u);
    }
}

/* Sorts the bucket's items and writes their indices from element `at`. An item's rank is the start of its bin
 * plus the number of smaller items there. */
ISORAND_INLINE void close_bucket(int layout, const isorand_sort_job *sort, sort_buffers buffers,
                                 ISORAND_LOCAL bucket_space *space, uint32_t size, uint64_t first_key, uint64_t at,
                                 uint32_t inverse)
{
    const uint32_t share = (BINS + group_size() - 1) / group_size();
    const uint32_t first_bin = smaller(local_id() * share, BINS), end_bin = smaller(first_bin + share, BINS);
    uint32_t sum = 0;
    for (uint32_t bin = first_bin; bin < end_bin; bin++)
        sum += space->bins[bin];
    sum = sum_before(&space->scan, sum);
    for (uint32_t bin = first_bin; bin < end_bin; bin++) {
        const uint32_t members = space->bins[bin];
        space->bins[bin] = sum;
        sum += members;
    }
    group_barrier();
    for (uint32_t slot = local_id(); slot < size; slot += group_size())
        space->by_bin[fetch_add(&space->bins[bin_of(space->items[slot])], 1u)] = (uint16_t)slot;
    group_barrier();
    for (uint32_t place = local_id(); place < size; place += group_size()) {
        const uint64_t item = space->items[space->by_bin[place]];
        const uint32_t bin = bin_of(item), start = bin > 0 ? space->bins[bin - 1] : 0, end = space->bins[bin];
        uint32_t rank = start;
        for (uint32_t other = start; other < end; other++)
            rank +=
                item_sorts_before(layout, sort, buffers, first_key, inverse, space->items[space->by_bin[other]], item)
                    ? 1
                    : 0;
        uint32_t index = unit_of_place(sort, isorand_low(item), inverse);
        uint64_t to = at + rank;
        if (has_strata(layout, sort)) {
            const uint64_t replicate_start = first_key - sort->job.first + isorand_low(item) - index;
            to = replicate_start + strata_of(sort, buffers).places[to - replicate_start];
        }
        if (sort->has_source)
            index = buffers.source[index];
        if (sort->wide_output)
            ((ISORAND_GLOBAL uint64_t *)buffers.out)[to] = index;
        else
            ((ISORAND_GLOBAL uint32_t *)buffers.out)[to] = index;
    }
}

/* The keys of the j-th block from `first_key` on, and their places. A place that is not below the count is no key. */
ISORAND_INLINE void keys_of_block(int layout, const isorand_job *job, uint64_t first_key, uint32_t j, uint64_t *keys,
                                  uint64_t *places)
{
    const isorand_block block = isorand_key_block(layout, job, layout == LAYOUT_PHILOX_WIDE ? first_key / 2 + j : j);
    keys[0] = isorand_key_in_block(layout, block, false);
    keys[1] = isorand_key_in_block(layout, block, true);
    places[0] = layout == LAYOUT_PHILOX_WIDE ? 2 * (uint64_t)j - first_key % 2 : j;
    places[1] = layout == LAYOUT_JAX ? ~(uint64_t)0 : places[0] + (layout == LAYOUT_PAIRED ? job->stride : 1);
}

ISORAND_INLINE void sort_direct(int layout, const isorand_sort_job *sort, sort_buffers buffers,
                                ISORAND_LOCAL bucket_space *space)
{
    const uint32_t task = sort->first_task + group_x(), bucket = task % sort->buckets;
    const uint32_t replicate = task / sort->buckets * sort->per_group;
    const uint32_t sharing = smaller(sort->per_group, sort->replicates - replicate),
                   count = sharing * sort->sample_size;
    const uint32_t step = 0xffffffffu / sharing, inverse = sharing > 1 ? isorand_short_inverse(sort->sample_size) : 0;
    const uint64_t at = (uint64_t)replicate * sort->sample_size, first_key = sort->job.first + at;
    uint32_t earlier = 0;
    open_bucket(space);
    for (uint32_t j = local_id(); j < isorand_key_blocks(layout, count); j += group_size()) {
        uint64_t keys[2], places[2];
        keys_of_block(layout, &sort->job, first_key, j, keys, places);
        ISORAND_UNROLL
        for (int k = 0; k < 2; k++) {
            const uint32_t place = isorand_low(places[k]);
            if (places[k] >= count)
                continue;
            keys[k] = squeezed_key(layout, sort, buffers, keys[k], unit_of_place(sort, place, inverse));
            const uint64_t dealt = isorand_deal(keys[k], sort->buckets);
            if (sort->buckets == 1)
                add_item(
                    space, place,
                    isorand_join(isorand_shared_order(keys[k], isorand_short_quotient(place, inverse), step), place));
            else if (isorand_high(dealt) == bucket)
                add_item(space, fetch_add(&space->size, 1u), isorand_join(isorand_low(dealt), place));
            earlier += isorand_high(dealt) < bucket ? 1 : 0;
        }
    }
    fetch_add(&space->start, earlier);
    group_barrier();
    const uint32_t size = sort->buckets == 1 ? count : smaller(space->size, ISORAND_GPU_BUCKET);
    close_bucket(layout, sort, buffers, space, size, first_key, at + space->start, inverse);
}

ISORAND_INLINE ISORAND_GLOBAL uint32_t *tallies_of(const isorand_sort_job *sort, sort_buffers buffers,
                                                   uint32_t replicate)
{
    return buffers.tallies + (uint64_t)replicate * (2 * sort->pass_buckets + 1);
}

ISORAND_INLINE ISORAND_GLOBAL uint64_t *items_of(const isorand_sort_job *sort, sort_buffers buffers, uint32_t bucket)
{
    return buffers.items + ((uint64_t)group_y() * sort->pass_buckets + bucket) * ISORAND_GPU_BUCKET;
}

ISORAND_INLINE void sort_clear(const isorand_sort_job *sort, sort_buffers buffers)
{
    if (global_id() < sort->pass_buckets)
        tallies_of(sort, buffers, group_y())[global_id()] = 0;
}

ISORAND_INLINE void sort_scatter(int layout, const isorand_sort_job *sort, sort_buffers buffers)
{
    if (global_id() >= sort->tasks)
        return;
    uint64_t keys[2], places[2];
    keys_of_block(layout, &sort->job, sort->job.first + (uint64_t)group_y() * sort->sample_size,
                  sort->first_task + global_id(), keys, places);
    ISORAND_UNROLL
    for (int k = 0; k < 2; k++) {
        if (places[k] >= sort->sample_size)
            continue;
        const uint64_t dealt =
            isorand_deal(squeezed_key(layout, sort, buffers, keys[k], isorand_low(places[k])), sort->buckets);
        const uint32_t bucket = isorand_high(dealt) - sort->first_bucket;
        if (bucket >= sort->pass_buckets)
            continue;
        const uint32_t slot = fetch_add(tallies_of(sort, buffers, group_y()) + bucket, 1u);
        if (slot < ISORAND_GPU_BUCKET)
            items_of(sort, buffers, bucket)[slot] = isorand_join(isorand_low(dealt), isorand_low(places[k]));
    }
}

ISORAND_INLINE void sort_offsets(const isorand_sort_job *sort, sort_buffers buffers, ISORAND_LOCAL scan_space *scan)
{
    ISORAND_GLOBAL uint32_t *sizes = tallies_of(sort, buffers, group_y()), *starts = sizes + sort->pass_buckets;
    const uint32_t share = (sort->pass_buckets + group_size() - 1) / group_size();
    const uint32_t first = smaller(local_id() * share, sort->pass_buckets),
                   end = smaller(first + share, sort->pass_buckets);
    const bool last = local_id() == group_size() - 1;
    /* Only the work-item that rewrites the pass's start reads it, and passes it on through local memory. */
    if (last)
        scan->fans[0] = sort->continues ? starts[sort->pass_buckets] : 0;
    group_barrier();
    uint32_t sum = 0, start = scan->fans[0];
    for (uint32_t bucket = first; bucket < end; bucket++)
        sum += sizes[bucket];
    start += sum_before(scan, sum);
    for (uint32_t bucket = first; bucket < end; bucket++) {
        starts[bucket] = start;
        start += sizes[bucket];
    }
    if (last)
        starts[sort->pass_buckets] = start;
}

ISORAND_INLINE void sort_buckets(int layout, const isorand_sort_job *sort, sort_buffers buffers,
                                 ISORAND_LOCAL bucket_space *space)
{
    const uint32_t bucket = sort->first_task + group_x();
    ISORAND_GLOBAL const uint32_t *tallies = tallies_of(sort, buffers, group_y());
    const uint32_t size = smaller(tallies[bucket], ISORAND_GPU_BUCKET);
    const uint64_t at = (uint64_t)group_y() * sort->sample_size;
    open_bucket(space);
    for (uint32_t slot = local_id(); slot < size; slot += group_size())
        add_item(space, slot, items_of(sort, buffers, bucket)[slot]);
    group_barrier();
    close_bucket(layout, sort, buffers, space, size, sort->job.first + at, at + tallies[sort->pass_buckets + bucket],
                 0);
}

#define SORT_KERNEL(name, body)                                                                                        \
    ISORAND_KERNEL name(isorand_sort_job sort, ISORAND_GLOBAL uint8_t *out, ISORAND_GLOBAL const uint32_t *source,     \
                        ISORAND_GLOBAL uint64_t *items, ISORAND_GLOBAL uint32_t *tallies)                              \
    {                                                                                                                  \
        const sort_buffers buffers = {out + sort.job.out_offset_bytes, source, items, tallies};                        \
        body;                                                                                                          \
    }

#define SORT_DIRECT(name, layout)                                                                                      \
    SORT_KERNEL(name, ISORAND_SHARED bucket_space space; sort_direct(LAYOUT_##layout, &sort, buffers, &space))
#define SORT_CLEAR(name, layout) SORT_KERNEL(name, sort_clear(&sort, buffers))
#define SORT_SCATTER(name, layout) SORT_KERNEL(name, sort_scatter(LAYOUT_##layout, &sort, buffers))
#define SORT_OFFSETS(name, layout)                                                                                     \
    SORT_KERNEL(name, ISORAND_SHARED scan_space scan; sort_offsets(&sort, buffers, &scan))
#define SORT_BUCKETS(name, layout)                                                                                     \
    SORT_KERNEL(name, ISORAND_SHARED bucket_space space; sort_buckets(LAYOUT_##layout, &sort, buffers, &space))

#endif
