/* The variance, which divides by n - 1, and its root. */
#include "core/stats/statistic.h"

static isorand_status declare(column_set *set, arena *memory)
{
    set->allows_decimal_rule = true;
    return isorand_declare_moments(set, memory, 2, 2);
}

ISORAND_INLINE void variance_in(size_t w, const totals *t, fraction *exact)
{
    centred(w, exact->top, t, 0, 0, 0);
    wide_set(w, exact->bottom, (uint128)t->rows[0] * (t->rows[0] - 1));
}
FRACTION_BY_WIDTH(variance)

static void var_values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_value(t, exact, 2 * t->encoding->exponents[0]);
}

static void std_values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_root(t, exact, 2 * t->encoding->exponents[0]);
}

static double var_change(const totals *t, const fraction *exact)
{
    const far_double d = isorand_fraction_change(t, exact);
    return far_value(d.fraction, d.exponent + 2 * t->encoding->exponents[0]);
}

/* The change of the variance, over the sum of the two roots. */
static double std_change(const totals *t, const fraction *exact)
{
    const far_double d = isorand_fraction_change(t, exact);
    double value;
    int exponent;
    std_values(t, exact, &value);
    const double roots = frexp(value + t->set->observed[0], &exponent);
    return d.fraction == 0 ? 0 : far_value(d.fraction / roots, d.exponent + 2 * t->encoding->exponents[0] - exponent);
}

static dual smooth_var(const smooth_totals *t)
{
    return isorand_smooth_covariance(t, 0, 0, 0);
}

static dual smooth_std(const smooth_totals *t)
{
    return dual_sqrt(smooth_var(t));
}

static void estimate_var(const estimated_totals *t, double *variances)
{
    isorand_estimate_centred(t, 0, (moment_terms){.ab = 1}, pairs_in_group(t, 0), variances);
}

/* As in isorand_fraction_root, the top is rounded before it is divided. */
static void estimate_std(const estimated_totals *t, double *roots)
{
    const double pairs = pairs_in_group(t, 0);
    isorand_estimate_centred(t, 0, (moment_terms){.ab = 1}, 1, roots);
    for (size_t i = 0; i < t->count; i++)
        roots[i] = sqrt(roots[i] / pairs);
}

const statistic_def isorand_statistic_var = {
    .name = "var",
    .about = "the variance of one column, divided by n - 1",
    .roles = FOR_BOOTSTRAP,
    .tables = ISORAND_ONE_SAMPLE,
    .declare = declare,
    .values = var_values,
    .fraction = variance,
    .change = var_change,
    .smooth = smooth_var,
    .estimate = estimate_var,
};

const statistic_def isorand_statistic_std = {
    .name = "std",
    .about = "the root of var",
    .roles = FOR_BOOTSTRAP,
    .tables = ISORAND_ONE_SAMPLE,
    .declare = declare,
    .values = std_values,
    .fraction = variance,
    .change = std_change,
    .smooth = smooth_std,
    .estimate = estimate_std,
};
