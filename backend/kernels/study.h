/* The kernels of a statistic (../studies.def). Each joins a rule, which says what a replicate draws (rules/), to a
 * sink, which takes those draws (sink.h). ../gpu_route.c chooses among them. A group's size is a power of two.
 *
 * A new rule is a function that calls add_draw or set_weight for a range of places, a case in apply_rule, and a line
 * for the step WEIGH in studies.def. Lines for WHOLE and GATHER then make it fast, with no more code. */
#ifndef ISORAND_BACKEND_KERNELS_STUDY_H
#define ISORAND_BACKEND_KERNELS_STUDY_H

#include "pairings.h"
#include "poisson.h"
#include "rules/blocks.h"
#include "rules/bootstrap.h"
#include "rules/choices.h"
#include "rules/permutation.h"
#include "rules/split.h"
#include "rules/swaps.h"
#include "scans.h"
#include "tallies.h"

ISORAND_INLINE void apply_rule(int rule, const study_task *task, uint32_t replicate, place_range places,
                               draw_sink *sink)
{
    switch (rule) {
    case RULE_BOOTSTRAP: draw_bootstrap(task, replicate, places, sink); break;
    case RULE_BLOCKS: draw_runs(task, replicate, places, sink); break;
    case RULE_SWAPS: draw_swaps(task, replicate, places, sink); break;
    case RULE_SPLIT: draw_split(task, replicate, sink); break;
    case RULE_CHOICES: draw_choices(task, replicate, places, sink); break;
    default: draw_permutation(task, replicate, places, sink);
    }
}

ISORAND_INLINE void gather(int rule, int kind, uint32_t quads, const study_task *task)
{
    draw_sink sink;
    open_sink(&sink, kind, quads, task, 0);
    if (kind == SINK_LOCAL_ROWS) {
        for (uint32_t j = local_id(); j < task->job->design.units * quads; j += group_size())
            task->memory[j] = row_at(sink.rows, j / quads, sink.row_bytes)[j % quads];
        group_barrier();
    }
    apply_rule(rule, task, own_replicate(task), own_places(rule, task, range_of_bin(task, task->bin)), &sink);
    put_quad(task, own_replicate(task), task->bin, task->pass * quads, sink.sums);
    if (quads == 2)
        put_quad(task, own_replicate(task), task->bin, task->pass * quads + 1, sink.sums + ISORAND_QUAD);
}

ISORAND_INLINE void weigh(int rule, const study_task *task)
{
    const place_range all = {0, task->job->places};
    draw_sink sink;
    open_sink(&sink, SINK_WEIGHTS, 0, task, own_replicate(task));
    apply_rule(rule, task, own_replicate(task), own_places(rule, task, all), &sink);
}

/* In MULTIPLY and WHOLE a group has one replicate, and `abreast` quads at a time. */
ISORAND_INLINE void multiply(const study_task *task)
{
    const isorand_study_job *job = task->job;
    const isorand_weight_place weights = {false, 0, weights_of(task, task->tile)};
    place_range units = range_of_bin(task, task->bin);
    units.end = smaller(units.end, job->first_unit + job->held_units);
    units.first = smaller(units.first > job->first_unit ? units.first : job->first_unit, units.end);
    multiply_rows(task, &weights, task->tile, task->bin, part_of(units, task->slice, job->shape.slices), task->pass);
}

ISORAND_INLINE void whole_replicate(int rule, const study_task *task)
{
    const isorand_study_job *job = task->job;
    const uint32_t replicate = step_group(task);
    const place_range all = {0, job->places};
    draw_sink sink;
    open_sink(&sink, SINK_LOCAL_WEIGHTS, 0, task, 0);
    for (uint32_t j = local_id(); j < job->padded_units / 4; j += group_size())
        ((ISORAND_LOCAL uint32_t *)sink.weights.in_local)[j] = 0;
    group_barrier();
    apply_rule(rule, task, replicate, part_for_rule(rule, task, replicate, all, local_id(), group_size()), &sink);
    group_barrier();
    for (uint32_t j = local_id(); job->design.scans > 0 && j < job->padded_units / 4; j += group_size())
        ((ISORAND_GLOBAL uint32_t *)weights_of(task, replicate))[j] =
            ((ISORAND_LOCAL uint32_t *)sink.weights.in_local)[j];
    for (uint32_t bin = 0, pass = 0; bin < job->design.bins;) {
        multiply_rows(task, &sink.weights, replicate, bin, range_of_bin(task, bin), pass++);
        if (pass * job->shape.abreast >= job->used_quads)
            bin++, pass = 0;
    }
    global_barrier();
    for (uint32_t list = local_id(); list < job->design.orders; list += group_size())
        select_order(task, &sink.weights, replicate, list);
}

/* A group has `abreast` lists of each of its replicates. */
ISORAND_INLINE void select_orders(const study_task *task)
{
    const uint32_t abreast = task->job->shape.abreast, list = task->pass * abreast + (local_id() & (abreast - 1));
    const uint32_t replicate = (task->tile * group_size() + local_id()) >> isorand_top_bit(abreast);
    const isorand_weight_place weights = {false, 0, weights_of(task, replicate)};
    if (replicate < task->job->replicates && list < task->job->design.orders)
        select_order(task, &weights, replicate, list);
}

/* Zeroes the start of the buffer that is given as the weights. */
ISORAND_INLINE void clear(const study_task *task)
{
    const uint32_t zeros[4] = {0, 0, 0, 0};
    uint64_t piece = (uint64_t)step_group(task) * group_size() * ISORAND_CLEARED_PER_ITEM + local_id();
    for (uint32_t j = 0; j < ISORAND_CLEARED_PER_ITEM && piece < task->job->cleared; j++, piece += group_size())
        store_16_bytes(task->weights + 4 * piece, zeros);
}

ISORAND_INLINE void run_study_step(int step, int rule, int kind, uint32_t quads, study_task *task)
{
    if (step != STUDY_CLEAR && step != STUDY_WHOLE)
        locate_group(task);
    switch (step) {
    case STUDY_CLEAR: clear(task); break;
    case STUDY_GATHER: gather(rule, kind, quads, task); break;
    case STUDY_PAIR: pair_rows(task); break;
    case STUDY_OCTETS: draw_octets(kind, task); break;
    case STUDY_WHOLE: whole_replicate(rule, task); break;
    case STUDY_WEIGH: weigh(rule, task); break;
    case STUDY_MULTIPLY: multiply(task); break;
    case STUDY_SELECT: select_orders(task); break;
    case STUDY_COUNT: count_slice(task); break;
    case STUDY_TOTAL: write_totals(task); break;
    case STUDY_SCAN: add_scan_items(task); break;
    case STUDY_PACK: pack_table(task); break;
    case STUDY_PRODUCT: product_to_records(task); break;
    default: tally_columns(task);
    }
}

/* The most that a work-item may take; more would leave a multiprocessor too few to hide their waits. */
#define STUDY_REGISTERS(step, quads)                                                                                   \
    (STUDY_##step >= STUDY_PRODUCT ? 256 : (quads) > 1 || STUDY_##step == STUDY_OCTETS ? 128 : 64)

#define STUDY_KERNEL(name, step, rule, kind, quads)                                                                    \
    ISORAND_KERNEL_WITH(STUDY_REGISTERS(step, quads))                                                                  \
    name(isorand_study_job given, ISORAND_GLOBAL const uint32_t *RESTRICT lists,                                       \
         ISORAND_GLOBAL const uint4 *RESTRICT table, ISORAND_GLOBAL uint32_t *weights,                                 \
         ISORAND_GLOBAL uint64_t *records LAUNCH_MEMORY_PARAMETER)                                                     \
    {                                                                                                                  \
        LAUNCH_MEMORY(memory);                                                                                         \
        const isorand_study_job job = given; /* a compiler may read the parameter again after each atomic */           \
        study_task task = {&job, lists, table, weights, records, memory, 0, 0, 0, 0};                                  \
        run_study_step(STUDY_##step, RULE_##rule, SINK_##kind, quads, &task);                                          \
    }

#endif
