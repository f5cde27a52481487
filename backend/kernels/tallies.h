/* Many columns of a test: a work-item screens one column (../screen.h) in ISORAND_TILE replicates, and only counts come
 * back, with a list of what the host must settle. They take the place of the records (../study_job.h).
 *
 * For max-T, each replicate also keeps a score that some column is sure to reach. A second launch then lists the
 * columns that may reach it, which is usually one. */
#ifndef ISORAND_BACKEND_KERNELS_TALLIES_H
#define ISORAND_BACKEND_KERNELS_TALLIES_H

#include <isorand/element/arithmetic.h>

#include "product.h"

typedef struct {
    uint32_t column, first; /* the tile's first replicate */
    uint32_t in_batch;      /* a bit for each of the tile's replicates */
    int32_t sums[ISORAND_TILE], squares[ISORAND_TILE];
} screened_tile;

ISORAND_INLINE ISORAND_GLOBAL uint32_t *tally_words(const study_task *task)
{
    return (ISORAND_GLOBAL uint32_t *)task->records;
}

ISORAND_INLINE ISORAND_GLOBAL const isorand_column_screen *screen_of(const study_task *task, const screened_tile *t)
{
    return (ISORAND_GLOBAL const isorand_column_screen *)(task->lists + task->job->screens_at) + t->column;
}

ISORAND_INLINE isorand_screen_curve read_curve(ISORAND_GLOBAL const isorand_screen_curve *c)
{
    const isorand_screen_curve curve = {c->centre,     c->slack,  c->base,        c->per_sum,
                                        c->per_square, c->margin, c->tied_squares};
    return curve;
}

/* The squares come first, if there are any. */
ISORAND_INLINE void sum_column(const study_task *task, screened_tile *t)
{
    ISORAND_UNROLL
    for (uint32_t r = 0; r < ISORAND_TILE; r++)
        t->sums[r] = 0;
    uint32_t lane = t->column + task->job->first_square;
    bool has_numbers;
    ISORAND_ROLLED
    do {
        uint64_t sums[ISORAND_TILE];
        multiply_bytes(task, lane, sums);
        ISORAND_UNROLL
        for (uint32_t r = 0; r < ISORAND_TILE; r++) {
            t->squares[r] = t->sums[r];
            t->sums[r] = (int32_t)isorand_low(sums[r]);
        }
        has_numbers = lane == t->column;
        lane = t->column;
    } while (!has_numbers);
}

ISORAND_INLINE void list_for_host(const study_task *task, uint32_t first, uint32_t replicates, uint32_t column)
{
    for (; replicates != 0; replicates ^= 1u << top_bit_32(replicates)) {
        const uint32_t slot = fetch_add(tally_words(task), 1u);
        if (slot < task->job->unsettled_room)
            task->records[task->job->unsettled_at / 2 + slot] = isorand_join(first + top_bit_32(replicates), column);
    }
}

ISORAND_INLINE void count_sides(const study_task *task, const screened_tile *t)
{
    ISORAND_GLOBAL const isorand_column_screen *screen = screen_of(task, t);
    const isorand_screen_bounds bounds = {screen->bounds.low, screen->bounds.high, screen->bounds.is_exact};
    const isorand_screen_curve curve = read_curve(&screen->curve);
    uint32_t less = 0, greater = 0, open = 0;
    ISORAND_UNROLL
    for (uint32_t r = 0; r < ISORAND_TILE; r++) {
        const isorand_side by_bounds = isorand_side_of_bounds(bounds, t->sums[r]);
        const isorand_side by_curve = isorand_side_of_curve(bounds, curve, t->sums[r], t->squares[r]);
        const bool is_curved = task->job->first_square > 0;
        less += (uint32_t)(is_curved ? by_curve.is_less : by_bounds.is_less) & t->in_batch >> r;
        greater += (uint32_t)(is_curved ? by_curve.is_greater : by_bounds.is_greater) & t->in_batch >> r;
        open |= (uint32_t)(is_curved ? by_curve.is_open : by_bounds.is_open) << r;
    }
    fetch_add(tally_words(task) + ISORAND_TALLIES_AT + 2 * (uint64_t)t->column, less);
    fetch_add(tally_words(task) + ISORAND_TALLIES_AT + 2 * (uint64_t)t->column + 1, greater);
    list_for_host(task, t->first, open & t->in_batch, t->column);
}

/* A score that the column is sure to reach, or 0 for none. The ranges keep the quotient clear of a float's ends. */
ISORAND_INLINE uint32_t sure_score(isorand_screen_curve curve, isorand_directions directions, int32_t sum,
                                   int32_t squares)
{
    const float least = isorand_directed(directions, (float)sum - curve.centre) - curve.slack;
    const float distance = least >= 1 || least <= -1 ? least : -1.0f, height = isorand_height_of(curve, sum, squares);
    const float bottom = distance > 0 ? height + curve.margin : height - curve.margin;
    if (!(bottom > 0x1p-50f && bottom < 0x1p100f && distance > -0x1p32f && distance < 0x1p32f))
        return 0;
    const float score = isorand_div_by_fma(distance * isorand_abs_f32(distance), bottom);
    return isorand_key_of_score(score - 0x1p-18f * isorand_abs_f32(score));
}

/* The whole group must call this. */
ISORAND_INLINE void raise_scores(const study_task *task, const screened_tile *t, bool has_column)
{
    ISORAND_LOCAL uint32_t *highest = (ISORAND_LOCAL uint32_t *)task->memory;
    for (uint32_t r = local_id(); r < ISORAND_TILE; r += group_size())
        highest[r] = 0;
    group_barrier();
    if (has_column) {
        const isorand_screen_curve curve = read_curve(&screen_of(task, t)->scores);
        ISORAND_UNROLL
        for (uint32_t r = 0; r < ISORAND_TILE; r++)
            fetch_max(highest + r, sure_score(curve, task->job->directions, t->sums[r], t->squares[r]));
    }
    group_barrier();
    for (uint32_t r = local_id(); r < ISORAND_TILE; r += group_size())
        if (t->in_batch >> r & 1)
            fetch_max(tally_words(task) + task->job->scores_at + t->first + r, highest[r]);
}

ISORAND_INLINE void list_rivals(const study_task *task, const screened_tile *t)
{
    const isorand_screen_curve curve = read_curve(&screen_of(task, t)->scores);
    uint32_t rivals = 0;
    ISORAND_UNROLL
    for (uint32_t r = 0; r < ISORAND_TILE; r++) {
        const uint32_t key = t->in_batch >> r & 1 ? tally_words(task)[task->job->scores_at + t->first + r] : 0;
        const float height = isorand_height_of(curve, t->sums[r], t->squares[r]);
        rivals |=
            (uint32_t)isorand_may_reach(curve, task->job->directions, height, t->sums[r], isorand_score_of_key(key))
            << r;
    }
    list_for_host(task, t->first, rivals & t->in_batch, t->column | ISORAND_RIVAL);
}

ISORAND_INLINE void tally_columns(const study_task *task)
{
    const isorand_study_job *job = task->job;
    screened_tile t;
    t.column = task->pass * group_size() + local_id();
    t.first = task->tile * ISORAND_TILE;
    t.in_batch = (1u << smaller(job->replicates - t.first, ISORAND_TILE)) - 1;
    const bool has_column = t.column < job->columns;
    t.column = has_column ? t.column : 0;
    sum_column(task, &t);
    if (has_column && job->is_second_part)
        list_rivals(task, &t);
    else if (has_column)
        count_sides(task, &t);
    if (job->scores_at > 0 && !job->is_second_part)
        raise_scores(task, &t, has_column);
}

#endif
