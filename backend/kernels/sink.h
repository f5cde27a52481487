/* Where a rule's draws go. A sink's kind and quads are constants, so a kernel keeps only the code of its own. */
#ifndef ISORAND_BACKEND_KERNELS_SINK_H
#define ISORAND_BACKEND_KERNELS_SINK_H

#include "task.h"

enum { MOST_QUADS = 2 };

typedef struct {
    int kind;
    uint32_t quads; /* that it sums; 0 if it keeps weights */
    ISORAND_GLOBAL const uint4 *rows;
    ISORAND_LOCAL const uint4 *local_rows;
    uint32_t row_bytes; /* from one of `rows` to the next */
    uint64_t sums[MOST_QUADS * ISORAND_QUAD];
    isorand_weight_place weights;
} draw_sink;

ISORAND_INLINE void forget_sums(draw_sink *sink)
{
    ISORAND_UNROLL
    for (uint32_t j = 0; j < MOST_QUADS * ISORAND_QUAD; j++)
        sink->sums[j] = 0;
}

ISORAND_INLINE void open_sink(draw_sink *sink, int kind, uint32_t quads, const study_task *task, uint32_t replicate)
{
    sink->kind = kind;
    sink->quads = quads;
    sink->rows = task->table + task->pass * quads;
    sink->local_rows = task->memory;
    sink->row_bytes = task->job->row_bytes;
    sink->weights.is_local = kind == SINK_LOCAL_WEIGHTS;
    sink->weights.in_local = (ISORAND_LOCAL uint8_t *)task->memory + task->job->local_weights_at;
    sink->weights.in_global = weights_of(task, replicate);
    forget_sums(sink);
}

/* In bytes, an address is one multiply-add. */
ISORAND_INLINE ISORAND_GLOBAL const uint4 *row_at(ISORAND_GLOBAL const uint4 *rows, uint32_t unit, uint32_t row_bytes)
{
    return (ISORAND_GLOBAL const uint4 *)((ISORAND_GLOBAL const uint8_t *)rows + (uint64_t)unit * row_bytes);
}

ISORAND_INLINE void add_quad(uint64_t *sums, uint4 quad, uint64_t weight)
{
    const wide_quad limbs = widen_quad(quad);
    sums[0] += weight * limbs.x;
    sums[1] += weight * limbs.y;
    sums[2] += weight * limbs.z;
    sums[3] += weight * limbs.w;
}

ISORAND_INLINE void add_row(draw_sink *sink, uint32_t unit, uint64_t weight)
{
    ISORAND_UNROLL
    for (uint32_t quad = 0; quad < MOST_QUADS; quad++) {
        if (quad < sink->quads && sink->kind == SINK_LOCAL_ROWS)
            add_quad(sink->sums + quad * ISORAND_QUAD, sink->local_rows[unit * sink->quads + quad], weight);
        else if (quad < sink->quads)
            add_quad(sink->sums + quad * ISORAND_QUAD, row_at(sink->rows, unit, sink->row_bytes)[quad], weight);
    }
}

/* Sums wrap, so a change of 2^64 - 1 takes one away. */
ISORAND_INLINE void change_weight(draw_sink *sink, uint32_t unit, uint64_t change)
{
    const uint32_t in_word = isorand_low(change) << (unit * 8 & 31);
    if (sink->kind == SINK_LOCAL_WEIGHTS)
        fetch_add((ISORAND_LOCAL uint32_t *)(sink->weights.in_local + (unit & ~3u)), in_word);
    else if (sink->kind == SINK_WEIGHTS)
        fetch_add((ISORAND_GLOBAL uint32_t *)(sink->weights.in_global + (unit & ~3u)), in_word);
    else
        add_row(sink, unit, change);
}

/* Adds 1 to a unit's weight, which starts at 0. Any work-item may draw any unit, and may take back a draw of its own.
 */
ISORAND_INLINE void add_draw(draw_sink *sink, uint32_t unit)
{
    change_weight(sink, unit, 1);
}

ISORAND_INLINE void take_back_draw(draw_sink *sink, uint32_t unit)
{
    change_weight(sink, unit, ~(uint64_t)0);
}

/* For a rule that visits each unit once: gives it its weight, below 256. A weight of 0 may be replaced later. */
ISORAND_INLINE void set_weight(draw_sink *sink, uint32_t unit, uint32_t weight)
{
    if (sink->kind == SINK_LOCAL_WEIGHTS)
        sink->weights.in_local[unit] = (uint8_t)weight;
    else if (sink->kind == SINK_WEIGHTS)
        sink->weights.in_global[unit] = (uint8_t)weight;
    else if (weight > 0)
        add_row(sink, unit, weight);
}

#endif
