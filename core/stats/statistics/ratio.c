/* The ratio of two means. For pairs, and for groups of one size, it is also the ratio of the sums. */
#include "core/stats/statistic.h"

static isorand_status declare(column_set *set, arena *memory)
{
    set->allows_decimal_rule = true;
    return isorand_declare_moments(set, memory, 1, frame_of(set)->groups);
}

ISORAND_INLINE void ratio_in(size_t w, const totals *t, fraction *exact)
{
    const bool has_groups = t->set->variable_count == 1, sizes_differ = has_groups && t->rows[0] != t->rows[1];
    wide_scale(w, exact->top, sum_of(w, t, 0, 0), sizes_differ ? t->rows[1] : 1);
    wide_scale(w, exact->bottom, sum_of(w, t, has_groups, !has_groups), sizes_differ ? t->rows[0] : 1);
    wide_negate_if(w, exact->top, exact->top, wide_sign(w, exact->bottom) < 0);
    wide_negate_if(w, exact->bottom, exact->bottom, wide_sign(w, exact->bottom) < 0);
}
FRACTION_BY_WIDTH(ratio)

static int exponent_of(const totals *t)
{
    return t->encoding->exponents[0] - t->encoding->exponents[t->set->variable_count - 1];
}

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_quotient(t, exact, exponent_of(t));
}

static double change(const totals *t, const fraction *exact)
{
    const far_double d = isorand_fraction_change(t, exact);
    return wide_sign(t->encoding->width, exact->bottom) == 0 ? (double)NAN
                                                             : far_value(d.fraction, d.exponent + exponent_of(t));
}

static dual smooth(const smooth_totals *t)
{
    return dual_divide(smooth_side(t, 0), smooth_side(t, 1));
}

static bool divides(const settings *s)
{
    (void)s;
    return true;
}

const statistic_def isorand_statistic_ratio = {
    .name = "ratio",
    .about = "the first mean over the second, of two groups or two columns",
    .roles = FOR_BOOTSTRAP,
    .tables = ISORAND_TWO_GROUPS | ISORAND_PAIRED,
    .declare = declare,
    .values = values,
    .fraction = ratio,
    .change = change,
    .smooth = smooth,
    .divides = divides,
};
