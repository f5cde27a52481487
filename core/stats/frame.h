/* A table's rows in the order that the draws refer to: group by group, stratum by stratum, cluster by cluster.
 * A unit is what is drawn, a row or a cluster. A segment is one stratum of one group. A frame is constant once built.
 */
#ifndef ISORAND_CORE_STATS_FRAME_H
#define ISORAND_CORE_STATS_FRAME_H

#include <isorand/analysis.h>

#include "arena.h"

enum { MAX_GROUPS = 4096 };

typedef struct {
    uint32_t rows, units, groups, segments, strata, largest_unit;
    uint32_t copies;        /* 2 if each of the table's rows stands in both groups, and otherwise 1 */
    const uint32_t *order;  /* the table's row at each place; NULL if that is as they stand */
    uint32_t *unit_starts;  /* in rows, with the end; NULL if each row is a unit */
    uint32_t *segment_ends; /* in units */
    uint32_t *group_ends;   /* in units */
    uint64_t *group_rows;
} frame;

/* For each of the table's rows that the frame has, where its label stands in order of first appearance. */
isorand_status isorand_rank_labels(const frame *f, arena *memory, const uint32_t *labels, uint64_t table_rows,
                                   const char *what, uint32_t **ranks, uint32_t *count);
/* Leaves out the rows that are missing in any of the `gappy` columns. */
isorand_status isorand_build_frame(frame *f, arena *memory, const isorand_table *table, const double *const *gappy,
                                   size_t gappy_count);
/* Repeats a frame of one group as a second group. */
void isorand_stack_frame(frame *f);
/* Replaces each of some rows by its unit. */
isorand_status isorand_rows_to_units(const frame *f, uint32_t *rows, size_t count);
/* Frames of one shape have the same draws, whatever their order. */
bool isorand_same_shape(const frame *a, const frame *b);
uint64_t isorand_hash_shape(const frame *f, const uint32_t *more, size_t more_count);
/* Refuses a cluster that has rows in two groups. */
isorand_status isorand_check_groups_apart(const frame *f, arena *memory, const isorand_table *table);

static inline uint32_t first_row_of(const frame *f, uint32_t unit)
{
    return f->unit_starts ? f->unit_starts[unit] : unit;
}

/* Of a unit's first row. */
static inline uint32_t table_row_of(const frame *f, uint32_t unit)
{
    return f->order ? f->order[first_row_of(f, unit)] : first_row_of(f, unit);
}

/* What a Poisson weight depends on. */
static inline uint64_t key_of_row(const isorand_table *t, uint64_t row)
{
    if (t->cluster)
        return t->cluster_keys ? t->cluster_keys[t->cluster[row]] : t->cluster[row];
    return t->first_row + (t->row_numbers ? t->row_numbers[row] : row);
}

static inline uint32_t rows_of(const frame *f, uint32_t unit)
{
    return first_row_of(f, unit + 1) - first_row_of(f, unit);
}

/* Of range j, in a list of the ranges' ends. */
static inline uint32_t start_of(const uint32_t *ends, size_t j)
{
    return j > 0 ? ends[j - 1] : 0;
}

static inline uint32_t size_of(const uint32_t *ends, size_t j)
{
    return ends[j] - start_of(ends, j);
}

#endif
