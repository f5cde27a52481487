/* Many columns: the sums are a matrix product of the weights' bytes and the limbs' bytes, four products to an
 * instruction on CUDA. A work-item has one lane of ISORAND_TILE replicates. Its sums of bytes are exact in 32 bits
 * while a replicate's weights add up to less than 2^24. */
#ifndef ISORAND_BACKEND_KERNELS_PRODUCT_H
#define ISORAND_BACKEND_KERNELS_PRODUCT_H

#include "sums.h"

ISORAND_INLINE uint32_t used_lanes(const study_task *task)
{
    return task->job->used_quads * ISORAND_QUAD;
}

ISORAND_INLINE uint32_t same_bytes(const uint32_t *limbs, uint32_t shift)
{
    return (limbs[0] >> shift & 255) | (limbs[1] >> shift & 255) << 8 | (limbs[2] >> shift & 255) << 16 |
           limbs[3] >> shift << 24;
}

/* Writes the table as the product reads it, in the place of the weights: for each four units and each lane, their first
 * bytes, their second bytes, and so on. A tile is four units here. */
ISORAND_INLINE void pack_table(const study_task *task)
{
    const isorand_resample_job *design = &task->job->design;
    const uint32_t lane = task->pass * group_size() + local_id(), first = 4 * task->tile;
    uint32_t limbs[4], packed[4];
    if (lane >= used_lanes(task))
        return;
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 4; j++)
        limbs[j] = first + j < design->units
                       ? ((ISORAND_GLOBAL const uint32_t *)task->table)[(uint64_t)(first + j) * design->lanes + lane]
                       : 0;
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 4; j++)
        packed[j] = same_bytes(limbs, 8 * j);
    store_16_bytes(task->weights + 4 * ((uint64_t)task->tile * used_lanes(task) + lane), packed);
}

ISORAND_INLINE void add_four_units(uint32_t *sums, uint4 bytes, uint32_t weights)
{
    sums[0] = add_byte_products(bytes.x, weights, sums[0]);
    sums[1] = add_byte_products(bytes.y, weights, sums[1]);
    sums[2] = add_byte_products(bytes.z, weights, sums[2]);
    sums[3] = add_byte_products(bytes.w, weights, sums[3]);
}

/* The lane's sums over the task's slice of the units, for each replicate of its tile. */
ISORAND_INLINE void multiply_bytes(const study_task *task, uint32_t lane, uint64_t *joined)
{
    const uint32_t all_turns = task->job->padded_units / ISORAND_TILE;
    const place_range all = {0, (task->job->summed_units + ISORAND_TILE - 1) / ISORAND_TILE},
                      turns = part_of(all, task->slice, task->job->shape.slices);
    const uint64_t lanes = used_lanes(task);
    ISORAND_GLOBAL const uint4 *bytes = task->table + turns.first * 4 * lanes + lane;
    ISORAND_GLOBAL const uint4 *weights =
        (ISORAND_GLOBAL const uint4 *)weights_of(task, task->tile * ISORAND_TILE) + turns.first;
    uint32_t sums[ISORAND_TILE][4];
    ISORAND_UNROLL
    for (uint32_t r = 0; r < ISORAND_TILE; r++)
        sums[r][0] = sums[r][1] = sums[r][2] = sums[r][3] = 0;
    ISORAND_ROLLED
    for (uint32_t turn = turns.first; turn < turns.end; turn++, bytes += 4 * lanes, weights++) {
        const uint4 a = bytes[0], b = bytes[lanes], c = bytes[2 * lanes], d = bytes[3 * lanes];
        ISORAND_UNROLL
        for (uint32_t r = 0; r < ISORAND_TILE; r++) {
            const uint4 w = weights[r * all_turns];
            add_four_units(sums[r], a, w.x);
            add_four_units(sums[r], b, w.y);
            add_four_units(sums[r], c, w.z);
            add_four_units(sums[r], d, w.w);
        }
    }
    ISORAND_UNROLL
    for (uint32_t r = 0; r < ISORAND_TILE; r++)
        joined[r] =
            sums[r][0] + ((uint64_t)sums[r][1] << 8) + ((uint64_t)sums[r][2] << 16) + ((uint64_t)sums[r][3] << 24);
}

ISORAND_INLINE void product_to_records(const study_task *task)
{
    const uint32_t lane = task->pass * group_size() + local_id(), first = task->tile * ISORAND_TILE;
    uint64_t sums[ISORAND_TILE];
    if (lane >= used_lanes(task))
        return;
    multiply_bytes(task, lane, sums);
    ISORAND_UNROLL
    for (uint32_t r = 0; r < ISORAND_TILE; r++)
        if (first + r < task->job->replicates)
            put_sum(task, record_of(task, first + r) + lane, sums[r]);
}

#endif
