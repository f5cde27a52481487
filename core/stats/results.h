/* From one result's replicates to its interval or its p-value. */
#ifndef ISORAND_CORE_STATS_RESULTS_H
#define ISORAND_CORE_STATS_RESULTS_H

#include "scheme.h"

/* All that is said of one result. fields.c names the members. */
typedef struct {
    double statistic, standard_error, bias, low, high, bias_correction, acceleration, pvalue, adjusted_pvalue;
    double null_centre;
    double condition; /* of its data, for the ties of max-T */
    uint64_t count_less, count_greater, n_total, n_invalid, n_resamples, exact, flags;
    uint64_t n_rows, n_omitted, n_clusters, n_strata;
    const char *tie_rule;
    isorand_tie_rule rule;
} result;

/* intervals.c */

/* What the intervals of one frame share. */
typedef struct {
    isorand_interval_method method;
    isorand_alternative alternative;
    double alpha, z;
    double error_factor, width_factor; /* of the expanded method; NaN if there are too few units for it */
    const isorand_column_loops *loops;
    uint32_t flags; /* from the design */
    bool divides;   /* the statistic has a denominator that varies */
} interval_options;

interval_options isorand_interval_options(const isorand_draws *draws);

static inline bool needs_jackknife(const settings *s)
{
    return !s->scheme->is_test && (s->method == ISORAND_BCA || s->method == ISORAND_EXPANDED);
}

/* Copies the replicates that are not NaN, which lie `step` apart, and returns how many there are. */
size_t isorand_copy_valid(const double *values, size_t step, uint64_t count, double *valid);
/* The standard deviation of the finite ones, or 0. It reorders them. */
double isorand_finite_spread(double *valid, size_t count);
/* Completes a result that has its acceleration, if the method needs one. It reorders the valid replicates. */
void isorand_finish_interval(const interval_options *how, double *valid, isorand_tally tally, bool is_flat, result *r);

/* Replaces the ends of that interval by the studentized ones. The values and their errors lie `step` apart. */
void isorand_studentize(const interval_options *how, const double *values, const double *errors, size_t step,
                        uint64_t count, double observed_error, double *pivots, result *r);

/* p_values.c */
isorand_status isorand_finish_test(const isorand_draws *draws, isorand_tally tally, result *r);

/* distributions.c */
double isorand_normal_cdf(double z);
double isorand_normal_quantile(double p);
double isorand_t_quantile(double p, uint32_t degrees);

#endif
