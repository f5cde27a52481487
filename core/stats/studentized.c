/* The error is g' C g, summed over the segments: g is the statistic's gradient in its terms' sums, and C the covariance
 * of the units' own sums. C comes from a second column set, whose variables are those sums, and whose groups are the
 * segments. A unit's sum stands in its first row, so the devices multiply and add them as they do any terms. */
#include "studentized.h"

#include "statistic.h"

enum { MOST_TERMS = 16, MOST_GROUPS = 8 };

static size_t term_number(const column_set *set, uint32_t a, uint32_t b)
{
    size_t j = 0;
    while (set->terms[j].a != a || set->terms[j].b != b)
        j++;
    return j;
}

static dual mean_of_term(const smooth_totals *t, size_t group, uint32_t a, uint32_t b)
{
    return t->means[group * t->set->term_count + term_number(t->set, a, b)];
}

dual isorand_smooth_mean(const smooth_totals *t, size_t group, uint32_t variable)
{
    return dual_add(dual_constant(t->centres[group * t->set->variable_count + variable]),
                    mean_of_term(t, group, variable, NO_VARIABLE));
}

dual isorand_smooth_covariance(const smooth_totals *t, size_t group, uint32_t a, uint32_t b)
{
    const dual n = t->rows[group], product = mean_of_term(t, group, a < b ? a : b, a < b ? b : a);
    const dual plain = dual_subtract(
        product, dual_multiply(mean_of_term(t, group, a, NO_VARIABLE), mean_of_term(t, group, b, NO_VARIABLE)));
    return dual_multiply(plain, dual_divide(n, dual_subtract(n, dual_constant(1))));
}

dual isorand_smooth_correlation(const smooth_totals *t, size_t group, uint32_t a, uint32_t b)
{
    return dual_divide(isorand_smooth_covariance(t, group, a, b),
                       dual_multiply(dual_sqrt(isorand_smooth_covariance(t, group, a, a)),
                                     dual_sqrt(isorand_smooth_covariance(t, group, b, b))));
}

static isorand_status split_into_segments(const isorand_draws *draws, arena *memory, column_set *second)
{
    isorand_draws *split;
    ARENA_ALLOC(memory, split, 1);
    *split = *draws;
    frame *f = &split->frame;
    f->groups = f->segments;
    f->group_ends = f->segment_ends;
    ARENA_ALLOC(memory, f->group_rows, f->groups);
    for (size_t j = 0; j < f->groups; j++)
        f->group_rows[j] = first_row_of(f, f->group_ends[j]) - first_row_of(f, start_of(f->group_ends, j));
    second->draws = split;
    return ISORAND_OK;
}

/* Each group's variables are centred on their medians of a few rows, so that an offset costs no accuracy, and whole
 * numbers stay whole. */
static void choose_centres(const column_set *set, double *centres)
{
    const frame *f = frame_of(set);
    for (size_t group = 0; group < f->groups; group++) {
        const size_t first = first_row_of(f, start_of(f->group_ends, group)), last = first + f->group_rows[group] - 1;
        for (const double **x = set->x; x < set->x + set->variable_count; x++) {
            const double a = (*x)[first], b = (*x)[(first + last) / 2], c = (*x)[last];
            *centres++ = fmax(fmin(a, b), fmin(fmax(a, b), c));
        }
    }
}

static isorand_status sum_within_units(const column_set *set, const double *centres, term t, double *sums)
{
    const frame *f = frame_of(set);
    for (uint32_t group = 0, unit = 0; group < f->groups; group++, centres += set->variable_count) {
        for (; unit < f->group_ends[group]; unit++) {
            double *sum = sums + first_row_of(f, unit);
            for (size_t row = first_row_of(f, unit); row < first_row_of(f, unit + 1); row++)
                *sum += (set->x[t.a][row] - centres[t.a]) * (t.b == NO_VARIABLE ? 1 : set->x[t.b][row] - centres[t.b]);
            if (!isfinite(*sum))
                return fail(ISORAND_EINVAL, "these values are too large for a studentized interval; scale them down");
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_add_second_order(column_set *set, arena *memory)
{
    const frame *f = frame_of(set);
    if (set->list_count > 0 || !statistic_of(set)->smooth)
        return fail(ISORAND_EINVAL,
                    "a studentized interval needs a smooth function of a few sums, and %.200s is none; use BCa",
                    set->draws->settings->statistic);
    if (set->term_count > MOST_TERMS || f->groups > MOST_GROUPS)
        return fail(ISORAND_EINVAL, "a studentized interval takes at most %d sums of %d groups; use BCa", MOST_TERMS,
                    MOST_GROUPS);
    column_set *second;
    double *centres, *sums;
    ARENA_ALLOC(memory, second, 1);
    ARENA_ALLOC(memory, centres, (size_t)f->groups * set->variable_count);
    TRY(split_into_segments(set->draws, memory, second));
    choose_centres(set, centres);
    second->own = centres;
    second->variable_count = set->term_count + (f->unit_starts != NULL); /* clusters also differ in their rows */
    ARENA_ALLOC(memory, second->x, second->variable_count);
    for (size_t j = 0; j < second->variable_count; j++) {
        ARENA_ALLOC(memory, sums, f->rows);
        second->x[j] = sums;
        if (j < set->term_count)
            TRY(sum_within_units(set, centres, set->terms[j], sums));
        for (uint32_t unit = 0; j == set->term_count && unit < f->units; unit++)
            sums[first_row_of(f, unit)] = rows_of(f, unit);
    }
    set->second_order = second;
    TRY(isorand_declare_moments(second, memory, 2, 2));
    TRY(isorand_read_numbers(second, memory));
    return isorand_encode_terms(second, memory, &second->binary);
}

ISORAND_INLINE double rounded_sum(size_t w, const totals *t, size_t segment, size_t variable)
{
    const far_double sum = wide_round(w, sum_of(w, t, segment, variable));
    return far_value(sum.fraction, sum.exponent + t->encoding->exponents[variable]);
}

/* g' C g for one segment of N units, as N / (N - 1) times the sum of their centred squares. */
ISORAND_INLINE double variance_within(size_t w, const totals *t, size_t segment, const double *gradient)
{
    const uint32_t units = size_of(frame_of(t->set)->group_ends, segment);
    uint64_t moment[MAX_WIDTH];
    double variance = 0;
    for (size_t a = 0; a < t->set->variable_count && units > 1; a++) {
        for (size_t b = a; b < t->set->variable_count; b++) {
            centred_sum(w, moment, sum_of(w, t, segment, product_term(t->set, a, b)), sum_of(w, t, segment, a),
                        sum_of(w, t, segment, b), units);
            const far_double c = wide_round(w, moment);
            variance += far_value((a == b ? 1 : 2) * gradient[a] * gradient[b] * c.fraction / (units - 1),
                                  c.exponent + t->encoding->exponents[a] + t->encoding->exponents[b]);
        }
    }
    return variance;
}

static double slope_along(const smooth_totals *t, dual *moved)
{
    moved->slope = 1;
    const double slope = statistic_of(t->set)->smooth(t).slope;
    moved->slope = 0;
    return slope;
}

double isorand_standard_error(const column_set *set, const totals *second_order)
{
    const frame *f = frame_of(set);
    const size_t terms = set->term_count, w = second_order->encoding->width;
    dual rows[MOST_GROUPS], means[MOST_GROUPS * MOST_TERMS];
    const smooth_totals smooth = {set, rows, means, second_order->set->own};
    uint32_t ends[MOST_GROUPS]; /* in segments */
    for (uint32_t group = 0, segment = 0; group < f->groups; ends[group++] = segment) {
        double sums[MOST_TERMS] = {0}, count = 0;
        for (; segment < f->segments && f->segment_ends[segment] <= f->group_ends[group]; segment++) {
            count += (double)second_order->rows[segment];
            for (size_t j = 0; j < terms; j++)
                sums[j] += BY_WIDTH(w, rounded_sum, second_order, segment, j);
        }
        rows[group] = dual_constant(count);
        for (size_t j = 0; j < terms; j++)
            means[group * terms + j] = dual_constant(sums[j] / count);
    }
    double variance = 0;
    for (uint32_t group = 0; group < f->groups; group++) {
        double gradient[MOST_TERMS + 1] = {0};
        gradient[terms] = f->unit_starts ? slope_along(&smooth, &rows[group]) : 0;
        for (size_t j = 0; j < terms; j++) {
            gradient[j] = slope_along(&smooth, &means[group * terms + j]) / rows[group].value;
            gradient[terms] -= gradient[j] * means[group * terms + j].value;
        }
        for (uint32_t segment = start_of(ends, group); segment < ends[group]; segment++)
            variance += BY_WIDTH(w, variance_within, second_order, segment, gradient);
    }
    return variance < 0 ? 0 : sqrt(variance);
}
