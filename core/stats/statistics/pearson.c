/* Pearson's correlation. */
#include "core/stats/statistic.h"

/* Only a test leaves both variances alone, so that the covariance orders the replicates. */
static isorand_status declare(column_set *set, arena *memory)
{
    set->allows_decimal_rule = scheme_of(set)->is_test;
    return isorand_declare_moments(set, memory, 2, 2);
}

ISORAND_INLINE void covariance_in(size_t w, const totals *t, fraction *exact)
{
    centred(w, exact->top, t, 0, 0, 1);
    wide_set(w, exact->bottom, 1);
}
FRACTION_BY_WIDTH(covariance)

ISORAND_INLINE double correlation(size_t w, const totals *t, const uint64_t *xy)
{
    uint64_t xx[MAX_WIDTH], yy[MAX_WIDTH];
    centred(w, xx, t, 0, 0, 0);
    centred(w, yy, t, 0, 1, 1);
    return far_correlation(wide_round(w, xy), wide_round(w, xx), wide_round(w, yy));
}

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = BY_WIDTH(t->encoding->width, correlation, t, exact->top);
}

static dual smooth(const smooth_totals *t)
{
    return isorand_smooth_correlation(t, 0, 0, 1);
}

double isorand_correlation(const totals *t)
{
    fraction exact;
    covariance(t, &exact);
    return BY_WIDTH(t->encoding->width, correlation, t, exact.top);
}

static void estimate(const estimated_totals *t, double *correlations)
{
    isorand_estimate_correlations(t, 0, (moment_terms){.a = 0, .b = 1, .aa = 2, .ab = 3, .bb = 4}, correlations);
}

const statistic_def isorand_statistic_pearson = {
    .name = "pearson",
    .about = "the correlation of two paired columns; a test reorders the second",
    .roles = FOR_BOOTSTRAP | FOR_PAIRINGS,
    .tables = ISORAND_PAIRED,
    .least_rows = 2,
    .declare = declare,
    .values = values,
    .fraction = covariance,
    .smooth = smooth,
    .estimate = estimate,
};
