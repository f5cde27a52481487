/* The mean, and the difference of two. Each is an exact fraction, rounded once. */
#include "core/stats/statistic.h"

static isorand_status declare_mean(column_set *set, arena *memory)
{
    set->allows_decimal_rule = set->allows_binary_rule = true;
    return isorand_declare_moments(set, memory, 1, 1);
}

static isorand_status declare_difference(column_set *set, arena *memory)
{
    set->allows_decimal_rule = set->allows_binary_rule = true;
    set->extra_bits = 1;
    return isorand_declare_moments(set, memory, 1, 2);
}

ISORAND_INLINE void mean_in(size_t w, const totals *t, fraction *exact)
{
    wide_extend(w, exact->top, w, sum_of(w, t, 0, 0));
    wide_set(w, exact->bottom, t->rows[0]);
}
FRACTION_BY_WIDTH(mean)

ISORAND_INLINE void difference_in(size_t w, const totals *t, fraction *exact)
{
    uint64_t second[MAX_WIDTH];
    wide_set(w, exact->bottom, over_common_rows(w, t, exact->top, second));
    wide_sub(w, exact->top, exact->top, second);
}
FRACTION_BY_WIDTH(difference)

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_value(t, exact, t->encoding->exponents[0]);
}

static double change(const totals *t, const fraction *exact)
{
    const far_double d = isorand_fraction_change(t, exact);
    return far_value(d.fraction, d.exponent + t->encoding->exponents[0]);
}

static dual smooth_mean(const smooth_totals *t)
{
    return isorand_smooth_mean(t, 0, 0);
}

static dual smooth_difference(const smooth_totals *t)
{
    return dual_subtract(smooth_side(t, 0), smooth_side(t, 1));
}

static sum_contrast contrast_of_mean(const uint64_t *rows)
{
    return (sum_contrast){.first = 1, .divisor = rows[0]};
}

static sum_contrast contrast_of_difference(const uint64_t *rows)
{
    return (sum_contrast){.first = (int64_t)rows[1], .second = -(int64_t)rows[0], .divisor = rows[0] * rows[1]};
}

static void estimate_mean(const estimated_totals *t, double *means)
{
    isorand_estimate_quotients(t, 0, 0, group_size(t, 0), means);
}

static void estimate_difference(const estimated_totals *t, double *differences)
{
    const bool has_groups = t->set->variable_count == 1;
    const double first_rows = group_size(t, 0), second_rows = group_size(t, has_groups);
    isorand_estimates first, second, top;
    isorand_estimate_sum(t, 0, 0, &first);
    isorand_estimate_sum(t, has_groups, !has_groups, &second);
    t->loops->subtract(t->count, &first, second_rows, &second, first_rows, &top);
    t->loops->divide(t->count, &top, first_rows * second_rows, isorand_scale_of_term(t->set, 0), differences);
}

const statistic_def isorand_statistic_mean = {
    .name = "mean",
    .about = "the mean of one column; a test changes its signs",
    .roles = FOR_BOOTSTRAP | FOR_SAMPLES,
    .tables = ISORAND_ONE_SAMPLE,
    .declare = declare_mean,
    .values = values,
    .fraction = mean,
    .smooth = smooth_mean,
    .change = change,
    .estimate = estimate_mean,
    .contrast = contrast_of_mean,
};

const statistic_def isorand_statistic_mean_diff = {
    .name = "mean_diff",
    .about = "the first mean less the second, of two groups or two columns",
    .roles = FOR_BOOTSTRAP | FOR_INDEPENDENT | FOR_SAMPLES,
    .tables = ISORAND_TWO_GROUPS | ISORAND_PAIRED,
    .declare = declare_difference,
    .values = values,
    .fraction = difference,
    .smooth = smooth_difference,
    .change = change,
    .estimate = estimate_difference,
    .contrast = contrast_of_difference,
};
