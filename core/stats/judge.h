/* From a replicate's totals to its values, and to a verdict against the observed statistic. */
#ifndef ISORAND_CORE_STATS_JUDGE_H
#define ISORAND_CORE_STATS_JUDGE_H

#include "statistic.h"

/* Where a run's values go: a set's results for a replicate lie side by side, at
 * (replicate - first) * replicate_step + its place * set_step. Its place is its column, or its number in the panel. */
typedef struct {
    double *values; /* NULL if they are not wanted */
    double *errors; /* for a studentized interval, each value's standard error, laid out alike; otherwise NULL */
    uint64_t first, replicate_step, set_step;
    bool is_by_column;
    double *maxima; /* for max-T, to be raised to each replicate's statistics, from `first` on; otherwise NULL */
} value_buffer;

static inline double *values_at(const value_buffer *b, const column_set *set, uint64_t replicate)
{
    const uint64_t place = b->is_by_column ? set->column : set->number;
    return b->values ? b->values + (replicate - b->first) * b->replicate_step + place * b->set_step : NULL;
}

static inline double *error_beside(const value_buffer *b, const double *value)
{
    return b->errors ? b->errors + (value - b->values) : NULL;
}

/* How far a statistic lies to the side that is tested. */
static inline double extremity(isorand_alternative alternative, double value)
{
    return alternative == ISORAND_TWO_SIDED ? fabs(value) : alternative == ISORAND_LESS ? -value : value;
}

/* Max-T measures a statistic from here. `statistic` is NULL for one of the caller's own. */
static inline double null_centre_of(const statistic_def *statistic, const uint64_t *rows)
{
    return statistic && statistic->null_centre ? statistic->null_centre(rows) : 0;
}

/* Adding 0 leaves one kind of zero, so that the order of the columns cannot matter. */
static inline void raise_maximum(isorand_alternative alternative, double value, double *maximum)
{
    *maximum = extremity(alternative, value) > *maximum ? extremity(alternative, value) + 0.0 : *maximum;
}

static inline void count_verdict(isorand_tally *tally, verdict v)
{
    tally->less += v == VERDICT_LESS;
    tally->tied += v == VERDICT_TIED;
    tally->greater += v == VERDICT_GREATER;
    tally->invalid += v == VERDICT_INVALID;
}

static inline void add_tally(isorand_tally *sum, isorand_tally more)
{
    *sum = (isorand_tally){sum->less + more.less, sum->tied + more.tied, sum->greater + more.greater,
                           sum->invalid + more.invalid};
}

static inline verdict by_tolerance(double value, double observed, double tolerance)
{
    if (isnan(value) || isnan(observed))
        return VERDICT_INVALID;
    return fabs(value - observed) <= tolerance ? VERDICT_TIED : (value > observed) - (value < observed);
}

/* judge.c */

/* Gives the statistic's fraction, if it has one, and its values unless that is NULL. Returns whether it is defined. */
bool isorand_finish(const totals *t, fraction *exact, double *values);
/* Fills the totals, whose set and encoding are chosen, with those of a replicate. */
typedef void totals_source(const void *context, totals *t);
/* Adds the totals' replicate of their set to its tallies, and writes what `out` wants of it. */
void isorand_judge(totals *t, totals_source *read, const void *context, size_t results, const value_buffer *out,
                   isorand_tally *tallies);

/* records.c: judges the records that a device made for consecutive replicates. `tallies` are the panel's. */
void isorand_judge_records(const panel *p, const isorand_design *design, const isorand_isa *isa, uint64_t first,
                           uint64_t count, const uint64_t *records, totals *t, const value_buffer *values,
                           isorand_tally *tallies);

/* ties.c */

/* `t` is scratch space. */
isorand_status isorand_find_tie_reach(column_set *set, arena *memory, totals *t, size_t results);
/* By the decimal or the binary rule. */
verdict isorand_compare_fraction(const totals *t, const fraction *exact);
/* The largest max|x| / sd(x) among the variables that vary: how far the values' rounding is magnified. */
double isorand_condition_of(const column_set *set);
/* The tolerance rule, for replicates of standard deviation `spread`. The first epsilon is of the data or of the
 * statistic's type, whichever is coarser, and the second is of the arithmetic that is sure to have rounded the value.
 */
double isorand_tie_tolerance(double observed, double spread, double condition, double epsilon, double value_epsilon);

/* jackknife.c */

/* Each result's change when unit 0, `stride`, 2 * `stride`, ... is left out. `t` is scratch space. */
isorand_status isorand_jackknife(const column_set *set, totals *t, watch *w, uint32_t stride, size_t results,
                                 double *changes);
/* BCa's acceleration from every unit's change; they lie `step` apart. It is NaN if one is undefined. */
double isorand_acceleration_of(const frame *f, const double *changes, size_t step, bool *is_flat);

#endif
