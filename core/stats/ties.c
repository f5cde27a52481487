/* The three tie rules of docs/statistics.md. */
#include "judge.h"

/* A tie is never further from the observed value than this share of the replicates' standard deviation. */
#define SPREAD_CAP 0x1p-12

double isorand_tie_tolerance(double observed, double spread, double condition, double epsilon, double value_epsilon)
{
    if (!isfinite(observed))
        return 0;
    spread = isfinite(spread) ? spread : 0;
    /* SciPy's relative tolerance would swallow the whole sampling error of a large sample with an offset. */
    const double relative =
        fmax(fmin(100 * epsilon * fabs(observed), spread / 256), 4 * value_epsilon * fabs(observed));
    return fmax(relative, spread * fmin(SPREAD_CAP, 100 * epsilon * condition));
}

double isorand_condition_of(const column_set *set)
{
    const size_t rows = frame_of(set)->rows;
    double condition = 1;
    for (const double **x = set->x; x < set->x + set->variable_count; x++) {
        double largest = set->variable_count == 1 ? set->largest : 0, sum = 0, squares = 0;
        for (size_t row = 0; set->variable_count > 1 && row < rows; row++)
            largest = fabs((*x)[row]) > largest ? fabs((*x)[row]) : largest;
        const double scale = safe_scale(largest), first = (*x)[0] * scale;
        for (size_t row = 0; row < rows; row++) {
            const double offset = (*x)[row] * scale - first;
            sum += offset;
            squares += offset * offset;
        }
        const double variance = (squares - sum * sum / (double)rows) / (double)rows;
        condition = variance > 0 ? fmax(condition, largest * scale / sqrt(variance)) : condition;
    }
    return condition;
}

/* Leaving out a row seldom moves a quantile, so it is moved by about its standard error instead. */
static double spread_through_list(const column_set *set, totals *t, size_t number)
{
    const sorted_list *list = &set->lists[number];
    const double *x = list->values, middle = x[list->length - 1 - list->length / 4] - x[list->length / 4];
    const double shift = (middle > 0 ? middle : x[list->length - 1] - x[0]) / sqrt(list->length);
    fraction exact;
    double value;
    isorand_observed_totals(t, set, &set->binary);
    t->brackets[number].low += shift;
    t->brackets[number].high += shift;
    return isorand_finish(t, &exact, &value) && isfinite(value) ? fabs(value - set->observed[0]) : 0;
}

/* The tolerance needs only the order of the replicates' spread, which a jackknife of a few units gives. */
static isorand_status estimate_spreads(const column_set *set, arena *memory, totals *t, size_t results, double *spreads)
{
    enum { FEW = 16 };
    const uint32_t units = frame_of(set)->units, stride = (uint32_t)isorand_div_up(units, FEW);
    const size_t count = isorand_div_up(units, stride);
    double *changes;
    ARENA_ALLOC(memory, changes, count * results);
    TRY(isorand_jackknife(set, t, NULL, stride, results, changes));
    for (size_t j = 0; j < results; j++) {
        double mean_size = 0;
        for (const double *change = changes + j; change < changes + count * results; change += results)
            mean_size += isfinite(*change) ? fabs(*change) / (double)count : 0;
        spreads[j] = mean_size * sqrt(units);
    }
    for (size_t j = 0; j < set->list_count; j++)
        spreads[0] += spread_through_list(set, t, j);
    return ISORAND_OK;
}

/* Far below the spread of a test's means, which is at least the difference of any two values over twice the rows. */
static double least_spread(const column_set *set)
{
    const size_t rows = frame_of(set)->rows;
    const bool is_plain =
        scheme_of(set)->is_test && set->variable_count == 1 && set->largest < 0x1p400 && set->largest > 0x1p-400;
    return is_plain ? fabs(set->x[0][0] - set->x[0][rows / 2]) / 8 / (double)rows : 0;
}

isorand_status isorand_find_tie_reach(column_set *set, arena *memory, totals *t, size_t results)
{
    const double epsilon = epsilon_of(set);
    if (has_keyed_weights(set)) {
        for (size_t j = 0; j < results; j++)
            set->tie_reach[j] = isorand_tie_tolerance(set->observed[j], 0, 1, epsilon, 0x1p-52);
        return ISORAND_OK;
    }
    if (set->rule != ISORAND_TIES_TOLERANCE) {
        /* No value's share of a mean changes by more than 4 in all. */
        set->tie_reach[0] = 8 * epsilon * set->largest;
        if (set->rule == ISORAND_TIES_BINARY && SPREAD_CAP * least_spread(set) <= set->tie_reach[0])
            set->tie_reach[0] = fmin(set->tie_reach[0], SPREAD_CAP * scheme_of(set)->mean_spread(set));
        return ISORAND_OK;
    }
    set->tie_reach[0] = set->rounding_error;
    if (set->rounding_error > 0)
        return ISORAND_OK;
    double spreads[MAX_VARIABLES] = {statistic_of(set)->null_spread};
    if (spreads[0] == 0)
        TRY(estimate_spreads(set, memory, t, results, spreads));
    const double condition = isorand_condition_of(set);
    for (size_t j = 0; j < results; j++)
        set->tie_reach[j] = isorand_tie_tolerance(set->observed[j], spreads[j], condition, epsilon, 0x1p-52);
    return ISORAND_OK;
}

/* How far a unit's share of the mean, or of the difference of means, is from what it was. */
static double change_of_share(const totals *t, uint32_t group, uint8_t weight)
{
    const frame *f = frame_of(t->set);
    const double before = (double)f->group_rows[group], now = (double)t->rows[group];
    if (!scheme_of(t->set)->is_test)
        return fabs(weight * before - now) / (before * now);
    if (weight == (group == 0))
        return fabs(before - now) / (before * now);
    return statistic_of(t->set)->tables == ISORAND_ONE_SAMPLE ? 1 / before : 1 / before + 1 / (double)t->rows[!group];
}

/* The binary rule's bound, over 2^shift: each value counts as much as its share changed. */
static bool is_within_changed_sizes(const totals *t, const uint8_t *weights, double size, int shift)
{
    enum { USUAL_WEIGHTS = 4 };
    const frame *f = frame_of(t->set);
    const double epsilon = epsilon_of(t->set);
    double bound = 0, usual[USUAL_WEIGHTS];
    for (uint32_t group = 0, unit = 0; group < f->groups; group++) {
        for (size_t weight = 0; weight < USUAL_WEIGHTS; weight++)
            usual[weight] = change_of_share(t, group, (uint8_t)weight);
        for (; unit < f->group_ends[group] && !(size <= epsilon * bound); unit++) {
            const uint8_t weight = weights[unit];
            const double change = weight < USUAL_WEIGHTS ? usual[weight] : change_of_share(t, group, weight);
            for (size_t row = first_row_of(f, unit); row < first_row_of(f, unit + 1); row++)
                for (size_t v = 0; v < t->set->variable_count; v++)
                    bound += change > 0 ? change * far_value(fabs(t->set->x[v][row]), -shift) : 0;
        }
    }
    return size <= epsilon * bound;
}

/* Only a replicate within reach needs its own rows. */
static bool is_binary_tie(const totals *t, far_double change)
{
    const int exponent = change.exponent + t->encoding->exponents[0];
    if (far_value(fabs(change.fraction), exponent) > t->set->tie_reach[0])
        return false;
    const uint8_t *weights = t->replay(t);
    return weights && is_within_changed_sizes(t, weights, fabs(change.fraction), exponent);
}

/* Most replicates share the observed bottom and are plainly too far off to tie. VERDICT_INVALID leaves it open. */
ISORAND_INLINE verdict compare_at_once(size_t w, const totals *t, const fraction *exact)
{
    const encoding *e = t->encoding;
    uint64_t difference[MAX_WIDTH];
    if (!wide_equal(w, exact->bottom, e->observed_bottom))
        return VERDICT_INVALID;
    if (wide_sign(w, exact->bottom) == 0)
        return (wide_sign(w, exact->top) - wide_sign(w, e->observed_top)) / 2;
    wide_sub(w, difference, exact->top, e->observed_top);
    const int sign = wide_sign(w, difference);
    if (t->set->rule == ISORAND_TIES_DECIMAL || sign == 0)
        return sign;
    int exponent;
    wide_top(w, difference, &exponent);
    exponent += 127 - (int)bits_of(exact->bottom[0]) + e->exponents[0];
    return far_value(1, exponent) > t->set->tie_reach[0] ? sign : VERDICT_INVALID;
}

verdict isorand_compare_fraction(const totals *t, const fraction *exact)
{
    const verdict plain = BY_WIDTH(t->encoding->width, compare_at_once, t, exact);
    if (plain != VERDICT_INVALID)
        return plain;
    const far_double change = isorand_fraction_change(t, exact);
    if (change.fraction == 0 || (t->set->rule == ISORAND_TIES_BINARY && is_binary_tie(t, change)))
        return VERDICT_TIED;
    return change.fraction < 0 ? VERDICT_LESS : VERDICT_GREATER;
}
