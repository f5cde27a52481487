/* The observed statistic of each outcome, and the widths that its replicates need. */
#include <string.h>

#include "terms.h"

/* The least common multiple of the samples' sizes, in MAX_WIDTH words. Returns its bits, or 0 if it grows too long. */
static uint32_t common_multiple(const model *m, uint64_t *multiple)
{
    uint64_t quotient[MAX_WIDTH];
    size_t w = 2;
    wide_set(MAX_WIDTH, multiple, 1);
    for (size_t s = 0; s < m->samples && w < MAX_WIDTH; s++) {
        uint64_t a = m->sample_rows[s], b = wide_divide(w, quotient, multiple, a);
        for (uint64_t rest; b != 0; a = b, b = rest)
            rest = a % b;
        wide_scale(w, multiple, multiple, m->sample_rows[s] / a);
        w += multiple[w - 1] != 0;
    }
    return w < MAX_WIDTH ? 64 * ((uint32_t)w - 2) + bits_of(multiple[w - 2]) : 0;
}

/* The bits of the largest number in moments.c, for values of b bits and replicates of 2^g rows. */
static uint32_t bits_needed(isorand_statistic statistic, uint32_t b, uint32_t g, uint32_t multiple_bits)
{
    switch (statistic) {
    case ISORAND_MEAN:
    case ISORAND_RATIO: return b + g + 1;
    case ISORAND_MEAN_DIFF: return b + 2 * g + 2;
    case ISORAND_WELCH_T: return 2 * b + 6 * g + 2;
    case ISORAND_F_ONEWAY: return 2 * b + 3 * g + multiple_bits + 2;
    default: return 2 * b + 2 * g + 1;
    }
}

static isorand_status size_reading(model *m, reading *r)
{
    uint64_t multiple[MAX_WIDTH];
    const bool anova = m->study.statistic == ISORAND_F_ONEWAY;
    const uint32_t multiple_bits = anova ? common_multiple(m, multiple) : 1, unit_bits = bits_of(m->largest_unit - 1);
    uint32_t b = 0;
    GRAB(m, r->limbs, m->terms);
    for (size_t a = 0; a < m->variables; a++) {
        b = (uint32_t)isorand_max(b, r->bits[a]);
        r->limbs[a] = (uint16_t)isorand_div_up(r->bits[a] + unit_bits, 32);
        for (size_t c = a; c < m->variables && m->terms > m->variables; c++)
            r->limbs[product_term(m, a, c)] = (uint16_t)isorand_div_up(r->bits[a] + r->bits[c] + unit_bits, 32);
    }
    const uint32_t bits =
        bits_needed(m->study.statistic, b, bits_of((uint64_t)m->units * m->largest_unit), multiple_bits);
    r->width = (uint32_t)isorand_max(isorand_div_up(bits, 64), 2);
    if (multiple_bits == 0 || r->width > MAX_WIDTH)
        return fail(ISORAND_EINVAL,
                    "the %u groups have too many different sizes for exact sums of %d bits; use fewer groups",
                    m->samples, 64 * MAX_WIDTH);
    const size_t w = r->width;
    m->max_width = (uint32_t)isorand_max(m->max_width, w);
    GRAB(m, r->observed, ((size_t)m->samples * m->terms + 3 + (anova ? m->samples + 1 : 0)) * w);
    r->fraction = r->observed + (size_t)m->samples * m->terms * w;
    r->identity = r->fraction + 2 * w;
    r->weights = r->identity + w;
    for (size_t s = 0; anova && s <= m->samples; s++)
        wide_divide(w, r->weights + s * w, multiple, s > 0 ? m->sample_rows[s - 1] : 1);
    return ISORAND_OK;
}

static isorand_status observe_reading(model *m, outcome *o, reading *r, double *scratch)
{
    TRY(size_reading(m, r));
    for (size_t s = 0; s < m->samples; s++)
        BY_WIDTH(r->width, sum_terms, m, o, r, first_row_of(m, start_of(m->sample_ends, s)),
                 first_row_of(m, m->sample_ends[s]), r->observed + s * m->terms * r->width);
    workspace space = {r->observed, m->sample_rows, scratch, 0, NULL};
    isorand_observe_moments(m, o, r, &space, o->observed);
    return ISORAND_OK;
}

static isorand_status observe_outcome(model *m, outcome *o, double *scratch)
{
    TRY(isorand_read_numbers(m, o));
    if (m->lists > 0) {
        TRY(isorand_sort_lists(m, o));
        o->observed[0] = isorand_order_value(m, o->brackets);
        return ISORAND_OK;
    }
    TRY(observe_reading(m, o, &o->binary, scratch));
    /* Whole numbers are the same decimals as they are doubles. */
    const bool whole =
        o->decimal.exponents[0] == 0 && o->largest <= (m->study.flags & ISORAND_FROM_F32 ? 0x1p24 : 0x1p53);
    return o->rule == ISORAND_TIES_DECIMAL && !whole ? observe_reading(m, o, &o->decimal, scratch) : ISORAND_OK;
}

isorand_status isorand_observe(model *m, const isorand_study *study)
{
    TRY(isorand_lay_out(m, study));
    double *observed, *scratch;
    GRAB(m, observed, (size_t)m->outcome_count * m->per_outcome);
    GRAB(m, scratch, (size_t)m->variables * m->variables);
    for (outcome *o = m->outcomes; o < m->outcomes + m->outcome_count; o++, observed += m->per_outcome) {
        o->observed = observed;
        if (!o->missing)
            TRY(observe_outcome(m, o, scratch));
        /* With nothing to compare with, no replicate is computed. */
        o->missing |= isnan(observed[0]) || (is_bootstrap(m) && isinf(observed[0]));
        for (size_t j = 0; o->missing && !isinf(observed[0]) && j < m->per_outcome; j++)
            observed[j] = (double)NAN;
    }
    return ISORAND_OK;
}

isorand_status isorand_make_workspace(model *m, workspace *space)
{
    enum { CACHE_LINE_WORDS = 8 };
    GRAB(m, space->moments, (size_t)m->samples * m->terms * m->max_width + m->samples + CACHE_LINE_WORDS);
    GRAB(m, space->scratch, (size_t)m->variables * m->variables + CACHE_LINE_WORDS);
    space->counts = space->moments + (size_t)m->samples * m->terms * m->max_width;
    memcpy(space->counts, m->sample_rows, m->samples * sizeof *space->counts);
    return ISORAND_OK;
}
