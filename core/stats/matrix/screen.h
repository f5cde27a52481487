/* The host's part of a screen (backend/screen.h), for any device: it turns a column into short integers with their
 * bounds, and settles exactly what they leave open. */
#ifndef ISORAND_CORE_STATS_MATRIX_SCREEN_H
#define ISORAND_CORE_STATS_MATRIX_SCREEN_H

#include <float.h>

#include "backend/screen.h"
#include "core/stats/judge.h"
#include "levels.h"

/* What the columns of a panel share. */
typedef struct {
    const isorand_isa *isa;
    sum_contrast contrast;
    uint32_t rows;        /* that a device sums: the units; or with swaps the pairs, weighed as their first units are */
    uint32_t padded_rows; /* a multiple of 64 */
    bool is_folded;       /* into pairs */
    bool is_curved;       /* the squares are summed too */
    double gain;          /* of D, for each unit of the first group's sum */
    double own_share;     /* `own` over `total`; this and the next two are for a studentized contrast */
    double top_share, drag_share;
} matrix_plan;

/* Whether the panel's statistic is a contrast, its rows are its units, and `job` has a weight rule known here. */
bool isorand_plan_matrix(matrix_plan *plan, const panel *p, const isorand_resample_job *job, const isorand_isa *isa);

/* A column as the numbers that its tie rule compares, less a centre. */
typedef struct {
    double *values; /* the caller's, with room for the frame's units and 64 more */
    const column_set *set;
    bool is_whole;                  /* they are integers, and only equal statistics tie */
    double factor;                  /* from the set's values to these */
    double doubt;                   /* how far each may be from its number */
    double sum, squares;            /* before any folding */
    double first_sum;               /* the observed one */
    double reach;                   /* how far from that a tie may lie, if the screen is not curved */
    double least_score, most_score; /* of a tie, if it is */
    column_levels levels;
} centred_column;

/* False for a set that is undefined, or whose values lie near the ends of a double's range. */
bool isorand_can_centre(const column_set *set);
/* For a test. Returns false for a set that cannot be centred. `t` is scratch space. */
bool isorand_centre_column(const matrix_plan *plan, const column_set *set, totals *t, centred_column *column);

/* Within each `span` rows from the first, any sum of the integers has a size below 2^bits, and so has any of the
 * squares'. `span` is a multiple of 64 and below 2^bits, and 2^bits times the number of spans is at most 2^30. */
typedef struct {
    uint32_t bits, span;
} screen_width;

/* Any sum of a term's integers, plus `middle`, is within `error` of the term's sum times `scale`. */
typedef struct {
    double scale, middle, error;
    bool is_exact;
} rounding;

typedef struct {
    int32_t *numbers, *squares; /* the caller's, of `padded_rows` each; `squares` only for a curved screen */
    isorand_screen_bounds bounds;
    isorand_screen_curve curve;
    rounding of_numbers, of_squares;
} quantised_column;

void isorand_quantise(const matrix_plan *plan, const centred_column *column, screen_width width, quantised_column *q);

/* For max-T: a value's score, and the curve that gives a replicate's. `unit` is any size of value that the columns
 * share, and only keeps the scores within a float's range. */
double isorand_score_of(const matrix_plan *plan, double value, double unit);
double isorand_score_unit(const panel *p);
isorand_directions isorand_directions_of(const panel *p);
isorand_screen_curve isorand_score_curve(const matrix_plan *plan, const centred_column *column,
                                         const quantised_column *q, double unit);

static inline float rounded_down(double score)
{
    return score > (double)FLT_MAX ? FLT_MAX : (float)(score - 0x1p-20 * fabs(score) - (double)FLT_MIN);
}

/* settle.c: adds one replicate of a set to `tally` by exact sums, and gives its value unless `value` is NULL.
 * `weights` has one for each of the frame's units, as isorand_cpu_weigh leaves them. `t` is scratch space. */
void isorand_settle(const column_set *set, const uint8_t *weights, const totals *t, double *value,
                    isorand_tally *tally);

#endif
