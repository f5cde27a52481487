/* From the sums in work-items' registers to a record; and a record from weights. */
#ifndef ISORAND_BACKEND_KERNELS_SUMS_H
#define ISORAND_BACKEND_KERNELS_SUMS_H

#include "sink.h"

/* Leaves in each of the group's first `abreast` work-items the total of a quad over those that share its sums. All must
 * call it. It takes the start of local memory, and each round has slots of its own there. */
ISORAND_INLINE void fold_quad(const study_task *task, uint64_t *sums)
{
    ISORAND_LOCAL uint64_t *slots = (ISORAND_LOCAL uint64_t *)task->memory + local_id();
    group_barrier();
    for (uint32_t staying = group_size() / 2; staying >= task->job->shape.abreast; staying /= 2) {
        if (local_id() - staying < staying) {
            ISORAND_UNROLL
            for (uint32_t j = 0; j < ISORAND_QUAD; j++)
                slots[j * group_size()] = sums[j];
        }
        group_barrier();
        if (local_id() < staying) {
            ISORAND_UNROLL
            for (uint32_t j = 0; j < ISORAND_QUAD; j++)
                sums[j] += slots[j * group_size() + staying];
        }
    }
}

/* 64-bit atomics are optional. Two 32-bit ones reach the same total in any order. */
ISORAND_INLINE void add_wide(ISORAND_GLOBAL uint64_t *place, uint64_t sum)
{
    const uint32_t before = fetch_add((ISORAND_GLOBAL uint32_t *)place, isorand_low(sum));
    fetch_add((ISORAND_GLOBAL uint32_t *)place + 1, isorand_high(sum + before));
}

ISORAND_INLINE void put_sum(const study_task *task, ISORAND_GLOBAL uint64_t *place, uint64_t sum)
{
    if (task->job->joins)
        add_wide(place, sum);
    else
        *place = sum;
}

/* Folds a quad into its place in a record. All must call it, those past the last replicate or quad too. */
ISORAND_INLINE void put_quad(const study_task *task, uint32_t replicate, uint32_t bin, uint32_t quad, uint64_t *sums)
{
    const isorand_study_job *job = task->job;
    fold_quad(task, sums);
    if (local_id() < job->shape.abreast && replicate < job->replicates && quad < job->used_quads) {
        ISORAND_GLOBAL uint64_t *place = record_of(task, replicate) + bin * job->design.lanes + quad * ISORAND_QUAD;
        ISORAND_UNROLL
        for (uint32_t j = 0; j < ISORAND_QUAD; j++)
            put_sum(task, place + j, sums[j]);
    }
}

/* The group adds the weighted rows of some units of a bin, `abreast` quads of them, reading the table in order. */
ISORAND_INLINE void multiply_rows(const study_task *task, isorand_weights weights, uint32_t replicate, uint32_t bin,
                                  place_range units, uint32_t pass)
{
    const isorand_study_job *job = task->job;
    const uint32_t abreast = job->shape.abreast, quad = pass * abreast + (local_id() & (abreast - 1));
    const uint32_t step = group_size() >> isorand_top_bit(abreast);
    const uint32_t end = quad < job->used_quads ? units.end : 0;
    uint64_t sums[ISORAND_QUAD] = {0, 0, 0, 0};
    const uint32_t first = units.first + (local_id() >> isorand_top_bit(abreast));
    ISORAND_GLOBAL const uint4 *row = row_at(task->table + quad, first - job->first_unit, job->row_bytes);
    for (uint32_t unit = first; unit < end; unit += step, row = row_at(row, step, job->row_bytes)) {
        const uint32_t weight = isorand_weight_of(weights, unit);
        if (weight > 0)
            add_quad(sums, *row, weight);
    }
    put_quad(task, replicate, bin, quad, sums);
}

/* One work-item finds an order statistic, once the record has its sums. The pivot's lane puts it within about the root
 * of the list's length, so this walk is a small part of a replicate. */
ISORAND_INLINE void select_order(const study_task *task, isorand_weights weights, uint32_t replicate, uint32_t list)
{
    const isorand_resample_job *design = &task->job->design;
    ISORAND_GLOBAL const isorand_order *o =
        (ISORAND_GLOBAL const isorand_order *)(task->lists + task->job->orders_at) + list;
    const isorand_order order = {o->first,  o->length,     o->pivot,     o->bin,       o->lane,
                                 o->weight, o->complement, o->level_low, o->level_high};
    ISORAND_GLOBAL uint64_t *record = record_of(task, replicate), *sums = record + order.bin * design->lanes;
    record[design->bins * design->lanes + list] =
        isorand_select(order, task->lists + task->job->order_units_at, weights, sums[0], sums[order.lane], true);
}

#endif
