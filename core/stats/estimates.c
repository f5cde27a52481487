#include <stdlib.h>

#include "statistic.h"

/* Every replicate must have the same rows in each group. Its sums must fit doubles, and stay clear of their ends. */
bool isorand_can_estimate(const column_set *set, const isorand_isa *isa)
{
    enum { MOST_ROWS = (1 << 20) - 1, MOST_WORDS = 4, FURTHEST_EXPONENT = 300 };
    if (set->is_undefined || !statistic_of(set)->estimate || !isa->estimate->join || scheme_of(set)->is_test ||
        set->second_order || set->list_count > 0 || counting_lanes(set->draws) || frame_of(set)->rows > MOST_ROWS ||
        set->binary.width > MOST_WORDS)
        return false;
    for (size_t v = 0; v < set->variable_count; v++)
        if (abs(set->binary.exponents[v]) > FURTHEST_EXPONENT)
            return false;
    /* Only for means does the reach of a tie tell how far the doubles' statistic can be from the decimals'. */
    return set->decimal.width == 0 || statistic_of(set)->contrast;
}

/* A term of up to 256 bits has one band. */
void isorand_estimate_sum(const estimated_totals *t, size_t group, size_t term_number, isorand_estimates *sum)
{
    const encoding *e = &t->set->binary;
    const term own = t->set->terms[term_number];
    const uint64_t *lanes = t->records + group * t->group_words + e->first_lane;
    for (size_t j = 0; j < term_number; j++)
        lanes += e->bands[j].limbs;
    t->loops->join(t->count, lanes, t->record_words, e->bands[term_number].limbs, group_size(t, group), sum);
    sum->largest = far_value(group_size(t, group), (int)(e->bits[own.a] + (own.b == NO_VARIABLE ? 0 : e->bits[own.b])));
}

double isorand_scale_of_term(const column_set *set, size_t term_number)
{
    const term own = set->terms[term_number];
    return far_value(1, set->binary.exponents[own.a] + (own.b == NO_VARIABLE ? 0 : set->binary.exponents[own.b]));
}

void isorand_estimate_quotients(const estimated_totals *t, size_t group, size_t term_number, double divisor,
                                double *values)
{
    isorand_estimates sum;
    isorand_estimate_sum(t, group, term_number, &sum);
    t->loops->divide(t->count, &sum, divisor, isorand_scale_of_term(t->set, term_number), values);
}

static void centre(const estimated_totals *t, size_t group, size_t product, const isorand_estimates *a,
                   const isorand_estimates *b, double divisor, double scale, double *values)
{
    isorand_estimates ab, centred;
    isorand_estimate_sum(t, group, product, &ab);
    t->loops->centre(t->count, &ab, a, b, group_size(t, group), &centred);
    t->loops->divide(t->count, &centred, divisor, scale, values);
}

void isorand_estimate_centred(const estimated_totals *t, size_t group, moment_terms terms, double divisor,
                              double *values)
{
    isorand_estimates a, b;
    isorand_estimate_sum(t, group, terms.a, &a);
    if (terms.b != terms.a)
        isorand_estimate_sum(t, group, terms.b, &b);
    centre(t, group, terms.ab, &a, terms.b != terms.a ? &b : &a, divisor, isorand_scale_of_term(t->set, terms.ab),
           values);
}

void isorand_estimate_correlations(const estimated_totals *t, size_t group, moment_terms terms, double *values)
{
    isorand_estimates a, b;
    double aa[ISORAND_ESTIMATED], bb[ISORAND_ESTIMATED];
    isorand_estimate_sum(t, group, terms.a, &a);
    isorand_estimate_sum(t, group, terms.b, &b);
    centre(t, group, terms.aa, &a, &a, 1, 1, aa);
    centre(t, group, terms.bb, &b, &b, 1, 1, bb);
    centre(t, group, terms.ab, &a, &b, 1, 1, values);
    t->loops->correlate(t->count, aa, bb, values);
}
