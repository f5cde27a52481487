/* Counting and visiting the arrangements of exact tests, and reading random ones from the public streams. */
#include <string.h>

#include "core/stats/panel.h"

uint64_t isorand_choose(uint64_t n, uint64_t k)
{
    uint128 count = k <= n;
    for (uint64_t j = 1, few = isorand_min(k, n - k); j <= few && count > 0 && count < UINT64_MAX; j++)
        count = count * (n - few + j) / j;
    return count < UINT64_MAX ? (uint64_t)count : UINT64_MAX;
}

static uint32_t group_size(dealing d, size_t group)
{
    return d.ends ? size_of(d.ends, group) : 1;
}

static uint64_t count_of(dealing d)
{
    uint64_t count = 1;
    for (uint32_t group = 0, left = d.units; group < d.groups; left -= group_size(d, group++))
        if (__builtin_mul_overflow(count, isorand_choose(left, group_size(d, group)), &count))
            return UINT64_MAX;
    return count;
}

static double log10_of_count(dealing d)
{
    int sign;
    double log_count = lgamma_r(d.units + 1.0, &sign);
    for (uint32_t group = 0; d.ends && group < d.groups; group++)
        log_count -= lgamma_r(group_size(d, group) + 1.0, &sign);
    return log_count / log(10);
}

uint64_t isorand_count_dealings(dealing d, uint64_t times, double *log10_count)
{
    if (log10_count)
        *log10_count = (double)times * log10_of_count(d);
    uint64_t count = 1;
    for (const uint64_t once = count_of(d); times > 0 && once > 1; times--)
        if (__builtin_mul_overflow(count, once, &count))
            return UINT64_MAX;
    return count;
}

/* An exact test has few groups: each further one at least doubles the arrangements. */
void isorand_deal_units(dealing d, uint64_t count, uint64_t rank, uint32_t *indices)
{
    uint32_t left[64] = {0}, next[64] = {0};
    for (uint32_t group = 0, start = 0; group < d.groups; start += left[group++]) {
        left[group] = group_size(d, group);
        next[group] = start;
    }
    for (uint32_t unit = 0; unit < d.units; unit++) {
        uint32_t group = 0;
        uint64_t share;
        for (; rank >= (share = count * left[group] / (d.units - unit)); group++)
            rank -= share;
        count = share;
        left[group]--;
        const uint32_t place = next[group]++;
        indices[d.places ? d.places[place] : place] = d.places ? d.places[unit] : unit;
    }
}

void isorand_enumerate(const isorand_draws *draws, isorand_resampler *resampler, uint64_t first, uint32_t count,
                       uint32_t *indices, uint64_t *records)
{
    const enumerator *exact = draws->settings->scheme->exact;
    const isorand_design *d = resampler->design;
    const size_t words = isorand_record_words(&d->job);
    if (d->job.bins == draws->frame.groups) {
        for (size_t j = 0; j < count; j++) {
            exact->arrange(draws, first + j, indices);
            isorand_record_of_indices(resampler, indices, records + j * words);
        }
        return;
    }
    /* Only the first group is summed. With a step, each arrangement differs from the last in a few units. */
    uint8_t *weights = resampler->weights;
    for (uint64_t rank = first; rank < first + count; rank++, records += words) {
        if (rank > first && exact->step) {
            for (size_t j = 0; j < d->used_lanes; j++)
                records[j] = (records - words)[j];
            exact->step(draws, d, rank - 1, indices, weights, records);
        } else {
            exact->arrange(draws, rank, indices);
            memset(weights, 0, d->job.units);
            memset(records, 0, words * sizeof *records);
            for (size_t i = 0; i < d->job.chosen; i++)
                flip_unit(d, indices[i], weights, records);
        }
        if (d->job.orders + d->job.scans > 0) {
            isorand_record_orders(d, weights, records);
            isorand_record_scans(resampler, 1, weights, records);
        }
    }
}

isorand_status isorand_draws_window(isorand_device *dev, const isorand_draws *draws, isorand_array array,
                                    uint64_t first, uint64_t count, void *out)
{
    array.profile = draws->settings->profile;
    array.seed = draws->settings->seed;
    array.substream = draws->settings->substream;
    return isorand_fill(dev, &array, first, count, isorand_host_mem(out, count * isorand_dtype_size(array.dtype)));
}

isorand_status isorand_write_orders(isorand_device *dev, const isorand_draws *draws, uint64_t r, uint32_t parts,
                                    uint32_t length, uint32_t *orders)
{
    const isorand_array array = {.op = ISORAND_PERMUTATION, .dtype = ISORAND_U32, .sample_size = length};
    const dealing order = {length, length, NULL, NULL};
    if (!draws->is_exact)
        return isorand_draws_window(dev, draws, array, r * parts * length, (uint64_t)parts * length, orders);
    for (uint64_t j = 0, count = count_of(order); j < parts; j++, r /= count)
        isorand_deal_units(order, count, r % count, orders + j * length);
    return ISORAND_OK;
}
