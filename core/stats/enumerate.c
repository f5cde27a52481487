/* The arrangements of an exact test, in a fixed order, so that any range of them can be visited alone.
 * Swaps count in binary. Two groups list the smaller one's members; more groups, or pairings, list each row's label.
 * Both lists go in lexicographic order. */
#include <string.h>

#include "model.h"

/* n choose k, or UINT64_MAX if it is that large. */
static uint64_t choose(uint64_t n, uint64_t k)
{
    uint128 count = k <= n;
    for (uint64_t j = 1, few = isorand_min(k, n - k); j <= few && count > 0 && count < UINT64_MAX; j++)
        count = count * (n - few + j) / j;
    return count < UINT64_MAX ? (uint64_t)count : UINT64_MAX;
}

static bool is_pairings(const model *m)
{
    return m->study.scheme == ISORAND_PAIRINGS;
}

/* Pairings are groups of one row each. */
static uint32_t label_count(const model *m)
{
    return is_pairings(m) ? m->units : m->samples;
}

static uint32_t label_size(const model *m, size_t label)
{
    return is_pairings(m) ? 1 : (uint32_t)m->sample_rows[label];
}

uint64_t isorand_count_arrangements(const model *m, double *log10_count)
{
    int sign;
    if (m->study.scheme == ISORAND_SAMPLES) {
        *log10_count = m->sample_ends[0] * log10(2);
        return m->sample_ends[0] < 64 ? UINT64_C(1) << m->sample_ends[0] : UINT64_MAX;
    }
    uint64_t count = 1;
    *log10_count = lgamma_r(m->units + 1.0, &sign) / log(10);
    for (uint32_t label = 0; !is_pairings(m) && label < m->samples; label++)
        *log10_count -= lgamma_r(label_size(m, label) + 1.0, &sign) / log(10);
    for (uint32_t label = 0, left = m->units; label < label_count(m); left -= label_size(m, label++))
        if (__builtin_mul_overflow(count, choose(left, label_size(m, label)), &count))
            return UINT64_MAX;
    return count;
}

static uint32_t smaller_group(const model *m)
{
    return m->sample_rows[1] < m->sample_rows[0];
}

static void members_of(const model *m, uint64_t rank, uint32_t *members)
{
    const uint32_t size = label_size(m, smaller_group(m));
    for (uint32_t j = 0, unit = 0; j < size; j++) {
        for (uint64_t passed; rank >= (passed = choose(m->units - unit - 1, size - j - 1)); unit++)
            rank -= passed;
        members[j] = unit++;
    }
}

/* An exact test has few labels: each further one at least doubles the arrangements. */
static void label_units(const model *m, uint64_t rank, uint32_t *indices)
{
    uint32_t left[64] = {0}, next[64] = {0};
    uint64_t count = m->arrangements;
    for (uint32_t label = 0, start = 0; label < label_count(m); start += left[label++]) {
        left[label] = label_size(m, label);
        next[label] = start;
    }
    for (uint32_t unit = 0; unit < m->units; unit++) {
        uint32_t label = 0;
        uint64_t share;
        for (; rank >= (share = count * left[label] / (m->units - unit)); label++)
            rank -= share;
        count = share;
        left[label]--;
        indices[next[label]++] = unit;
    }
}

void isorand_arrangement(const model *m, uint64_t rank, uint32_t *indices)
{
    const uint32_t pairs = m->units / 2;
    if (m->study.scheme == ISORAND_SAMPLES) {
        for (uint32_t i = 0; i < pairs; i++) {
            indices[i] = rank >> i & 1 ? pairs + i : i;
            indices[pairs + i] = rank >> i & 1 ? i : pairs + i;
        }
    } else if (is_pairings(m) || m->samples > 2) {
        label_units(m, rank, indices);
    } else {
        const uint32_t small = smaller_group(m), size = label_size(m, small);
        uint32_t *members = indices + start_of(m->sample_ends, small),
                 *others = indices + start_of(m->sample_ends, !small);
        members_of(m, rank, members);
        for (uint32_t unit = 0, j = 0; unit < m->units; unit++) {
            if (j < size && members[j] == unit)
                j++;
            else
                *others++ = unit;
        }
    }
}

/* Moves a unit into or out of the first group. */
ISORAND_INLINE void flip(const isorand_design *d, uint32_t unit, uint8_t *weights, uint64_t *restrict sums)
{
    const uint64_t leaving = 0 - (uint64_t)weights[unit];
    const uint32_t *row = d->limbs + unit * d->unit_step;
    weights[unit] ^= 1;
    for (size_t lane = 0; lane < d->used_lanes; lane++)
        sums[lane] += (row[lane] ^ leaving) - leaving;
}

ISORAND_INLINE void next_members(const isorand_design *d, uint32_t *members, uint32_t size, uint8_t *weights,
                                 uint64_t *sums)
{
    uint32_t moved = size - 1;
    while (members[moved] == d->job.units - size + moved)
        moved--;
    for (uint32_t j = moved; j < size; j++)
        flip(d, members[j], weights, sums);
    for (uint32_t j = moved, unit = members[moved] + 1; j < size; j++)
        flip(d, members[j] = unit++, weights, sums);
}

void isorand_enumerate(const model *m, isorand_resampler *resampler, uint64_t first, uint32_t count, uint32_t *indices,
                       uint64_t *records)
{
    const isorand_design *d = &m->design;
    const size_t words = isorand_record_words(&d->job);
    if (d->job.draw >= DRAW_GROUPS) {
        for (size_t j = 0; j < count; j++) {
            isorand_arrangement(m, first + j, indices);
            isorand_record_of_indices(resampler, indices, records + j * words);
        }
        return;
    }
    /* Each arrangement of two groups differs from the last in a few units. */
    uint8_t *weights = resampler->weights;
    const uint32_t small = smaller_group(m);
    isorand_arrangement(m, first, indices);
    memset(weights, 0, m->units);
    memset(records, 0, words * sizeof *records);
    for (size_t i = 0; i < d->job.chosen; i++)
        flip(d, indices[i], weights, records);
    for (uint64_t rank = first;; rank++, records += words) {
        if (d->job.orders > 0)
            isorand_record_orders(d, weights, records);
        if (rank + 1 == first + count)
            return;
        for (size_t j = 0; j < d->used_lanes; j++)
            records[words + j] = records[j];
        if (d->job.draw == DRAW_SPLIT)
            next_members(d, indices + start_of(m->sample_ends, small), label_size(m, small), weights, records + words);
        for (uint32_t pair = 0; d->job.draw == DRAW_SWAPS && (rank ^ (rank + 1)) >> pair; pair++) {
            flip(d, pair, weights, records + words);
            flip(d, d->job.chosen + pair, weights, records + words);
        }
    }
}
