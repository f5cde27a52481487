/* Poisson weights (../weights/poisson.h). One block serves a unit in eight replicates, so a work-item has all eight,
 * and loads each row once for them. A group has `abreast` such octets. */
#ifndef ISORAND_BACKEND_KERNELS_POISSON_H
#define ISORAND_BACKEND_KERNELS_POISSON_H

#include "../weights/poisson.h"
#include "sums.h"

enum { OCTET = POISSON_REPLICATES_PER_BLOCK };

/* As isorand_poisson_weight, whose eight comparisons would be most of the kernel. No octave of the bits has more than
 * one of its thresholds, and the octave's entry is such that subtracting them borrows from its high half past that. */
ISORAND_INLINE uint32_t weight_of_bits(const study_task *task, uint32_t bits)
{
    ISORAND_GLOBAL const uint32_t *octaves = task->lists + task->job->octaves_at;
    return (octaves[top_bit_32(bits | 1)] - bits) >> 16;
}

/* Sums one quad of the rows, or for SINK_WEIGHTS writes the weights. */
ISORAND_INLINE void draw_octets(int kind, const study_task *task)
{
    const isorand_study_job *job = task->job;
    const uint32_t shift = isorand_top_bit(job->shape.abreast), skipped = isorand_low(job->first_replicate) % OCTET;
    const uint32_t first = OCTET * own_replicate(task) - skipped; /* it wraps for the replicates before the batch */
    const uint64_t octet = job->first_replicate / OCTET + own_replicate(task);
    const place_range all = {0, job->design.units};
    const place_range units =
        part_of(kind == SINK_WEIGHTS ? all : range_of_bin(task, task->bin), task->slice, job->shape.slices);
    const uint32_t end = first + skipped < job->replicates + skipped ? units.end : 0;
    ISORAND_GLOBAL const uint32_t *lows = rule_data_of(task) + POISSON_UNIT_KEYS;
    ISORAND_GLOBAL const uint32_t *highs = lows + isorand_poisson_padded(job->design.units);
    uint64_t sums[OCTET][ISORAND_QUAD];
    ISORAND_UNROLL
    for (uint32_t r = 0; r < OCTET; r++)
        sums[r][0] = sums[r][1] = sums[r][2] = sums[r][3] = 0;
    ISORAND_ROLLED
    for (uint32_t unit = units.first + (local_id() >> shift); unit < end; unit += group_size() >> shift) {
        const isorand_block b = keyed_block(task, isorand_join(highs[unit], lows[unit]), octet);
        ISORAND_UNROLL
        for (uint32_t r = 0; r < OCTET; r++) {
            const uint32_t weight = weight_of_bits(task, b.word[r / 2] >> 16 * (r % 2) & 0xffffu);
            if (kind != SINK_WEIGHTS)
                add_quad(sums[r], *row_at(task->table + task->pass, unit, job->row_bytes), weight);
            else if (first + r < job->replicates)
                weights_of(task, first + r)[unit] = (uint8_t)weight;
        }
    }
    /* One copy of the fold serves all eight, as their sums move up in turn. */
    ISORAND_ROLLED
    for (uint32_t r = 0; kind != SINK_WEIGHTS && r < OCTET; r++) {
        put_quad(task, first + r, task->bin, task->pass, sums[0]);
        ISORAND_UNROLL
        for (uint32_t j = 0; j < (OCTET - 1) * ISORAND_QUAD; j++)
            sums[j / ISORAND_QUAD][j % ISORAND_QUAD] = sums[j / ISORAND_QUAD + 1][j % ISORAND_QUAD];
    }
}

#endif
