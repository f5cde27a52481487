/* The weight rules of backend/weights, on one CPU thread. */
#include <string.h>

#include "backend/weights/blocks.h"
#include "backend/weights/poisson.h"
#include "backend/weights/strata.h"
#include "resample.h"

void isorand_write_running_sums(const isorand_design *d, uint64_t *running)
{
    const size_t lanes = d->job.lanes;
    for (size_t j = 0; j < d->job.units * lanes; j++)
        running[lanes + j] = running[j] + d->limbs[j];
}

/* Cuts the blocks off where the replicate is full, and turns their lengths into ends. A block that wraps is the whole
 * series, less the run from its end to its start. Returns how many blocks are used. */
static uint32_t end_blocks(uint32_t units, const uint32_t *starts, uint32_t *ends, uint32_t count, uint32_t *left,
                           uint32_t *wraps)
{
    uint32_t j = 0;
    for (; j<count && * left> 0; j++) {
        const uint32_t length = ends[j] < *left ? ends[j] : *left, end = starts[j] + length;
        *left -= length;
        *wraps += end > units;
        ends[j] = end > units ? end - units : end;
    }
    return j;
}

static void draw_blocks(const isorand_resampler *r, uint64_t replicate, uint8_t *weights, uint64_t *sums)
{
    const isorand_design *d = r->design;
    const uint32_t units = d->job.units, *rule = d->rule_data;
    /* A little more than the blocks that a unit is expected to need. */
    const uint64_t share = rule[BLOCKS_POWER_COUNT] ? (0 - rule[BLOCKS_POWERS]) / 16 * UINT64_C(17)
                                                    : UINT32_MAX / rule[BLOCKS_LEAST_LENGTH];
    _Alignas(64) uint64_t words[ISORAND_BLOCKS_AT_ONCE];
    uint32_t starts[ISORAND_BLOCKS_AT_ONCE], ends[ISORAND_BLOCKS_AT_ONCE], wraps = 0;
    uint64_t index = replicate * units;
    for (uint32_t left = units, count; left > 0; index += count) {
        count = (uint32_t)isorand_min((left * share >> 32) / 16 * 16 + 16, ISORAND_BLOCKS_AT_ONCE);
        isorand_cpu_bits(r, KERNEL_v1_bits_64, index, count, words);
        r->isa->rules->find_blocks(rule, units, words, count, starts, ends);
        count = end_blocks(units, starts, ends, count, &left, &wraps);
        if (sums)
            r->isa->rules->add_runs(d->running_sums, d->job.lanes, starts, ends, count, sums);
        for (size_t j = 0; !sums && j < count; j++) { /* as steps, which are added up below */
            weights[starts[j]]++;
            if (ends[j] < units)
                weights[ends[j]]--;
        }
    }
    for (size_t lane = 0; sums && lane < d->job.lanes; lane++)
        sums[lane] += wraps * d->running_sums[(size_t)units * d->job.lanes + lane];
    for (uint32_t unit = 0, weight = wraps; !sums && unit < units; unit++)
        weights[unit] = (uint8_t)(weight += weights[unit]);
}

void isorand_cpu_blocks(const isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records)
{
    if (!records)
        memset(r->weights, 0, count * r->step);
    for (size_t j = 0; j < count; j++)
        draw_blocks(r, first + j, r->weights + j * r->step,
                    records ? records + j * isorand_record_words(&r->design->job) : NULL);
}

void isorand_cpu_poisson(const isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records)
{
    const isorand_design *d = r->design;
    const isorand_poisson_table table = {d->rule_data, d->limbs,     d->lane_step, isorand_record_words(&d->job),
                                         d->job.units, d->used_lanes};
    for (uint32_t done = 0, n; done < count; done += n) {
        n = (uint32_t)isorand_min(count - done, ISORAND_POISSON_BATCH - (first + done) % POISSON_REPLICATES_PER_BLOCK);
        for (size_t bin = 0, start = 0; bin < d->job.bins; start = d->bin_ends[bin++])
            r->isa->rules->add_poisson(&table, start, d->bin_ends[bin], first + done, n,
                                       records + done * table.record_words + bin * d->job.lanes);
    }
}

void isorand_deal_within_strata(const uint32_t *rule_data, uint32_t units, uint32_t *spare, uint32_t *indices)
{
    const isorand_strata strata = isorand_strata_of(rule_data, units);
    uint32_t *order = memcpy(spare, indices, units * sizeof *order), *next = spare + units;
    memcpy(next, strata.starts, strata.count * sizeof *next);
    for (size_t i = 0; i < units; i++)
        indices[strata.places[next[strata.of_unit[order[i]]]++]] = order[i];
}
