#include "judge.h"

ISORAND_INLINE bool is_zero_over_zero(size_t w, const fraction *exact)
{
    return wide_sign(w, exact->bottom) == 0 && wide_sign(w, exact->top) == 0;
}

ISORAND_INLINE bool finish(const statistic_def *statistic, const totals *t, fraction *exact, double *values)
{
    if (statistic->fraction) {
        statistic->fraction(t, exact);
        if (exact->bottom[0] == 0 && is_zero_over_zero(t->encoding->width, exact))
            return false;
    }
    if (values)
        statistic->values(t, exact, values);
    return !values || !isnan(values[0]);
}

bool isorand_finish(const totals *t, fraction *exact, double *values)
{
    return finish(statistic_of(t->set), t, exact, values);
}

/* Where the set has decimal sums, they decide the verdict, and the binary ones give only the value. */
static verdict judge_decimals(totals *t, totals_source *read, const void *context, double *values)
{
    const statistic_def *statistic = statistic_of(t->set);
    fraction exact;
    t->encoding = &t->set->decimal;
    read(context, t);
    if (!finish(statistic, t, &exact, NULL))
        return VERDICT_INVALID;
    const verdict v = isorand_compare_fraction(t, &exact);
    if (values && exact.bottom[0] == 0 && wide_sign(t->encoding->width, exact.bottom) == 0) {
        values[0] = wide_sign(t->encoding->width, exact.top) * (double)INFINITY;
    } else if (values) {
        t->encoding = &t->set->binary;
        read(context, t);
        return finish(statistic, t, &exact, values) ? v : VERDICT_INVALID;
    }
    return v;
}

static double standard_error(const totals *t, totals_source *read, const void *context)
{
    t->second_order->set = t->set->second_order;
    t->second_order->encoding = &t->set->second_order->binary;
    read(context, t->second_order);
    return isorand_standard_error(t->set, t->second_order);
}

void isorand_judge(totals *t, totals_source *read, const void *context, size_t results, const value_buffer *out,
                   isorand_tally *tallies)
{
    const column_set *set = t->set;
    const statistic_def *statistic = statistic_of(set);
    const bool is_by_tolerance = set->rule == ISORAND_TIES_TOLERANCE;
    double own[MAX_VARIABLES], *values = values_at(out, set, t->replicate), *error = error_beside(out, values);
    verdict v = VERDICT_INVALID;
    if (set->sink) {
        t->encoding = &set->binary;
        read(context, t);
        set->sink(set->sink_context, t);
        return;
    }
    values = !values && (is_by_tolerance || !statistic->fraction || out->maxima) ? own : values;
    if (!set->is_undefined && set->decimal.width > 0) {
        v = judge_decimals(t, read, context, values);
    } else if (!set->is_undefined) {
        fraction exact;
        t->encoding = &set->binary;
        read(context, t);
        if (finish(statistic, t, &exact, values))
            v = is_by_tolerance       ? VERDICT_TIED
                : statistic->fraction ? isorand_compare_fraction(t, &exact)
                                      : statistic->compare(t, values[0]);
    }
    if (error)
        *error = v == VERDICT_INVALID ? (double)NAN : standard_error(t, read, context);
    for (size_t j = 0; j < results; j++) {
        if (values && v == VERDICT_INVALID)
            values[j] = (double)NAN;
        // NOLINTBEGIN(clang-analyzer-core.*): the statistic has written them
        count_verdict(&tallies[j], is_by_tolerance ? by_tolerance(values[j], set->observed[j], set->tie_reach[j]) : v);
        if (out->maxima)
            raise_maximum(set->draws->settings->alternative, values[j] - null_centre_of(statistic, t->rows),
                          &out->maxima[t->replicate - out->first]);
        // NOLINTEND(clang-analyzer-core.*)
    }
}
