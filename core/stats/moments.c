/* The statistics that are made of sums. Each is an exact fraction, or its root, rounded at the end. */
#include "records.h"

ISORAND_INLINE void mean_difference(size_t w, const model *m, const workspace *s, uint64_t *top, uint64_t *bottom)
{
    const uint64_t *second = s->moments + (m->samples == 2 ? m->terms : 1) * w;
    uint64_t part[MAX_WIDTH];
    wide_scale(w, top, s->moments, m->samples == 2 ? s->counts[1] : 1);
    wide_scale(w, part, second, m->samples == 2 ? s->counts[0] : 1);
    wide_sub(w, top, top, part);
    wide_set(w, bottom, s->counts[0] * (m->samples == 2 ? s->counts[1] : 1));
}

/* t * |t| */
ISORAND_INLINE void welch(size_t w, const model *m, const workspace *s, uint64_t *top, uint64_t *bottom)
{
    uint64_t difference[MAX_WIDTH], spread[2][MAX_WIDTH];
    mean_difference(w, m, s, difference, bottom);
    wide_mul(w, top, difference, difference);
    wide_scale(w, top, top, (s->counts[0] - 1) * (s->counts[1] - 1));
    wide_negate_if(w, top, top, wide_sign(w, difference) < 0);
    for (size_t j = 0; j < 2; j++) {
        const uint64_t other = s->counts[1 - j];
        centred(w, m, spread[j], s->moments + j * m->terms * w, s->counts[j], 0, 0);
        wide_scale(w, spread[j], spread[j], other * other);
        wide_scale(w, spread[j], spread[j], other - 1);
    }
    wide_add(w, bottom, spread[0], spread[1]);
}

/* With L the sizes' common multiple and A = L * sum(S_g^2 / n_g): (N A - L S^2) (N - k) / ((L Sxx - A) N (k - 1)). */
ISORAND_INLINE void anova(size_t w, const model *m, const reading *r, const workspace *s, uint64_t *top,
                          uint64_t *bottom)
{
    uint64_t a[MAX_WIDTH], sum[MAX_WIDTH], squares[MAX_WIDTH], square[MAX_WIDTH], part[MAX_WIDTH];
    wide_set(w, a, 0);
    wide_set(w, sum, 0);
    wide_set(w, squares, 0);
    for (size_t g = 0; g < m->samples; g++) {
        const uint64_t *terms = s->moments + 2 * g * w;
        wide_mul(w, square, terms, terms);
        wide_mul(w, part, r->weights + (g + 1) * w, square);
        wide_add(w, a, a, part);
        wide_add(w, sum, sum, terms);
        wide_add(w, squares, squares, terms + w);
    }
    wide_mul(w, square, sum, sum);
    wide_mul(w, part, r->weights, square);
    wide_scale(w, top, a, m->rows);
    wide_sub(w, top, top, part);
    wide_scale(w, top, top, m->rows - m->samples);
    wide_mul(w, bottom, r->weights, squares);
    wide_sub(w, bottom, bottom, a);
    wide_scale(w, bottom, bottom, (uint64_t)m->rows * (m->samples - 1));
}

/* A fraction that orders replicates as the statistic does, with a denominator of 0 or more. */
ISORAND_INLINE void fraction_of(size_t w, const model *m, const reading *r, const workspace *s, uint64_t *top,
                                uint64_t *bottom)
{
    const uint64_t n = s->counts[0];
    switch (m->study.statistic) {
    case ISORAND_MEAN: wide_extend(w, top, w, s->moments), wide_set(w, bottom, n); break;
    case ISORAND_MEAN_DIFF: mean_difference(w, m, s, top, bottom); break;
    case ISORAND_RATIO: /* the second sum is the next term or the next sample's, which is the same place */
        wide_negate_if(w, top, s->moments, wide_sign(w, s->moments + w) < 0);
        wide_negate_if(w, bottom, s->moments + w, wide_sign(w, s->moments + w) < 0);
        break;
    case ISORAND_PEARSON: centred(w, m, top, s->moments, n, 0, 1), wide_set(w, bottom, 1); break;
    case ISORAND_WELCH_T: welch(w, m, s, top, bottom); break;
    case ISORAND_F_ONEWAY: anova(w, m, r, s, top, bottom); break;
    default: centred(w, m, top, s->moments, n, 0, 0), wide_set(w, bottom, n * (n - 1));
    }
}

/* The power of 2 by which a binary reading's fraction is off. */
static int scale_of(const model *m, const reading *r)
{
    switch (m->study.statistic) {
    case ISORAND_MEAN:
    case ISORAND_MEAN_DIFF: return r->exponents[0];
    case ISORAND_VAR:
    case ISORAND_STD: return 2 * r->exponents[0];
    case ISORAND_RATIO: return r->exponents[0] - r->exponents[m->variables - 1];
    default: return 0;
    }
}

ISORAND_INLINE double far_root(double fraction, int exponent)
{
    return far_value(sqrt(exponent & 1 ? 2 * fraction : fraction), exponent >> 1);
}

ISORAND_INLINE double correlation(size_t w, const model *m, const workspace *s, const uint64_t *covariance)
{
    uint64_t xx[MAX_WIDTH], yy[MAX_WIDTH];
    centred(w, m, xx, s->moments, s->counts[0], 0, 0);
    centred(w, m, yy, s->moments, s->counts[0], 1, 1);
    const far_double c = wide_round(w, covariance), x = wide_round(w, xx), y = wide_round(w, yy);
    const int exponent = x.exponent + y.exponent;
    const double r =
        far_value(c.fraction / sqrt(x.fraction * y.fraction * (exponent & 1 ? 2 : 1)), c.exponent - (exponent >> 1));
    return r > 1 ? 1 : r < -1 ? -1 : r;
}

ISORAND_INLINE double value_of(size_t w, const model *m, const reading *r, const workspace *s, const uint64_t *top,
                               const uint64_t *bottom)
{
    const isorand_statistic t = m->study.statistic;
    if (t == ISORAND_PEARSON)
        return correlation(w, m, s, top);
    if ((t == ISORAND_MEAN || t == ISORAND_MEAN_DIFF || t == ISORAND_VAR) && bottom[0] - 1 < INT64_MAX)
        return wide_quotient(w, top, bottom[0], scale_of(m, r));
    const far_double a = wide_round(w, top), b = wide_round(w, bottom);
    const int exponent = a.exponent - b.exponent + scale_of(m, r);
    if (t == ISORAND_STD || t == ISORAND_WELCH_T)
        return copysign(far_root(fabs(a.fraction) / b.fraction, exponent), a.fraction);
    return far_value(a.fraction / b.fraction, exponent);
}

/* The products have `wide` words: one more than w where both denominators are single words, as a mean's are. */
ISORAND_INLINE far_double cross_in(size_t w, size_t wide, const uint64_t *top, const uint64_t *bottom,
                                   const uint64_t *observed)
{
    uint64_t parts[4][2 * MAX_WIDTH], left[2 * MAX_WIDTH], right[2 * MAX_WIDTH];
    const uint64_t *const factors[4] = {top, observed + w, observed, bottom};
    for (int j = 0; j < 4; j++)
        wide_extend(wide, parts[j], w, factors[j]);
    if (wide == 2 * w) {
        wide_mul(wide, left, parts[0], parts[1]);
        wide_mul(wide, right, parts[2], parts[3]);
    } else {
        wide_scale(wide, left, parts[0], parts[1][0]);
        wide_scale(wide, right, parts[2], parts[3][0]);
    }
    wide_sub(wide, left, left, right);
    const far_double d = wide_round(wide, left), a = wide_round(w, bottom), b = wide_round(w, observed + w);
    const double product = a.fraction * b.fraction; /* 0 for an infinite statistic, where only the sign is used */
    return (far_double){product > 0 ? d.fraction / product : d.fraction, d.exponent - a.exponent - b.exponent};
}

ISORAND_INLINE far_double cross(size_t w, const uint64_t *top, const uint64_t *bottom, const uint64_t *observed)
{
    uint64_t long_words = (bottom[0] | observed[w]) >> 63;
    EACH_WORD (j, w - 1)
        long_words |= bottom[j + 1] | observed[w + j + 1];
    return long_words ? cross_in(w, 2 * w, top, bottom, observed) : cross_in(w, w + 1, top, bottom, observed);
}

static far_double cross_difference(size_t w, const uint64_t *top, const uint64_t *bottom, const uint64_t *observed)
{
    return BY_WIDTH(w, cross, top, bottom, observed);
}

/* The fraction less the observed one. Its sign is exact. */
ISORAND_INLINE far_double difference_of(size_t w, const reading *r, const uint64_t *top, const uint64_t *bottom)
{
    uint64_t d[MAX_WIDTH];
    if (!wide_equal(w, bottom, r->fraction + w))
        return cross_difference(w, top, bottom, r->fraction);
    wide_sub(w, d, top, r->fraction);
    const far_double a = wide_round(w, d), b = wide_round(w, bottom);
    return (far_double){a.fraction / b.fraction, a.exponent - b.exponent};
}

/* Rule 2's bound for a mean or a difference of means, over 2^shift: each value counts as much as its share changed. */
static double changed_sizes(const model *m, const outcome *o, const workspace *s, const uint8_t *weights, int shift)
{
    const double moved = 1 / (double)m->sample_rows[0] +
                         (m->study.statistic == ISORAND_MEAN ? 0 : 1 / (double)m->sample_rows[m->samples - 1]);
    double bound = 0;
    for (uint32_t sample = 0, unit = 0; sample < m->samples; sample++) {
        const double before = (double)m->sample_rows[sample], now = (double)s->counts[sample];
        for (; unit < m->sample_ends[sample]; unit++) {
            const double change = is_bootstrap(m)                  ? fabs(weights[unit] * before - now) / (before * now)
                                  : weights[unit] == (sample == 0) ? 0
                                                                   : moved;
            for (size_t row = first_row_of(m, unit); change > 0 && row < first_row_of(m, unit + 1); row++)
                for (size_t v = 0; v < m->variables; v++)
                    bound += change * far_value(fabs(o->x[v][row]), -shift);
        }
    }
    return bound;
}

/* No share changes by more than 4 in all, so only a near tie needs the replicate's own rows. */
static bool binary_tie(const model *m, const outcome *o, workspace *space, far_double difference)
{
    const int exponent = difference.exponent + o->binary.exponents[0];
    if (far_value(fabs(difference.fraction), exponent + 23) > 5 * 0x1p23 * tie_epsilon(m) * o->largest)
        return false;
    const uint8_t *weights = space->weights(space);
    return weights && fabs(difference.fraction) <= tie_epsilon(m) * changed_sizes(m, o, space, weights, exponent);
}

ISORAND_INLINE int compare(size_t w, const model *m, const outcome *o, const reading *r, workspace *space,
                           const uint64_t *top, const uint64_t *bottom)
{
    uint64_t d[MAX_WIDTH];
    if (wide_equal(w, bottom, r->fraction + w)) {
        if (wide_sign(w, bottom) == 0)
            return (wide_sign(w, top) - wide_sign(w, r->fraction)) / 2;
        wide_sub(w, d, top, r->fraction);
        const int sign = wide_sign(w, d);
        if (o->rule == ISORAND_TIES_DECIMAL || sign == 0)
            return sign;
        /* Most replicates are plainly too far off to tie. */
        int exponent;
        wide_top(w, d, &exponent);
        if (exponent + 127 - (int)bits_of(bottom[0]) >=
            (int)r->bits[0] + 3 - (m->study.flags & ISORAND_FROM_F32 ? 23 : 52))
            return sign;
    }
    const far_double difference = difference_of(w, r, top, bottom);
    if (difference.fraction == 0 || (o->rule == ISORAND_TIES_BINARY && binary_tie(m, o, space, difference)))
        return 0;
    return difference.fraction < 0 ? -1 : 1;
}

/* A permutation test can order an infinite t or F. An interval cannot use one. */
ISORAND_INLINE bool is_undefined(size_t w, const model *m, const uint64_t *top, const uint64_t *bottom)
{
    return wide_sign(w, bottom) == 0 && (is_bootstrap(m) || wide_sign(w, top) == 0);
}

ISORAND_INLINE int judge(size_t w, const model *m, const outcome *o, const reading *r, const uint64_t *record,
                         workspace *space, double *values)
{
    uint64_t top[MAX_WIDTH], bottom[MAX_WIDTH];
    if (record)
        read_record(w, m, r, record, space);
    if (m->study.statistic == ISORAND_OLS && values) {
        isorand_solve_ols(m, r, space->moments, space->counts[0], space->scratch, values);
        return isnan(values[0]) ? VERDICT_INVALID : 0;
    }
    fraction_of(w, m, r, space, top, bottom);
    if (is_undefined(w, m, top, bottom))
        return VERDICT_INVALID;
    if (values) {
        values[0] = value_of(w, m, r, space, top, bottom);
        if (is_bootstrap(m) && !isfinite(values[0]))
            return VERDICT_INVALID;
    }
    return o->rule == ISORAND_TIES_TOLERANCE || (o->decimal.width && !r->decimal)
               ? 0
               : compare(w, m, o, r, space, top, bottom);
}

int isorand_judge_moments(const model *m, const outcome *o, const reading *r, const uint64_t *record, workspace *space,
                          double *values)
{
    return BY_WIDTH(r->width, judge, m, o, r, record, space, values);
}

void isorand_observe_moments(const model *m, const outcome *o, reading *r, workspace *space, double *values)
{
    if (m->study.statistic != ISORAND_OLS)
        fraction_of(r->width, m, r, space, r->fraction, r->fraction + r->width);
    if (isorand_judge_moments(m, o, r, NULL, space, r->decimal ? NULL : values) == VERDICT_INVALID)
        values[0] = (double)NAN;
}

ISORAND_INLINE double change_of(size_t w, const model *m, const outcome *o, const workspace *space)
{
    uint64_t top[MAX_WIDTH], bottom[MAX_WIDTH];
    const reading *r = &o->binary;
    fraction_of(w, m, r, space, top, bottom);
    if (is_undefined(w, m, top, bottom))
        return (double)NAN;
    if (m->study.statistic == ISORAND_PEARSON)
        return value_of(w, m, r, space, top, bottom) - o->observed[0];
    const far_double d = difference_of(w, r, top, bottom);
    if (m->study.statistic != ISORAND_STD || d.fraction == 0)
        return far_value(d.fraction, d.exponent + scale_of(m, r));
    int exponent;
    const double roots = frexp(value_of(w, m, r, space, top, bottom) + o->observed[0], &exponent);
    return far_value(d.fraction / roots, d.exponent + scale_of(m, r) - exponent);
}

void isorand_change_of_moments(const model *m, const outcome *o, workspace *space, double *changes)
{
    if (m->study.statistic != ISORAND_OLS) {
        changes[0] = BY_WIDTH(o->binary.width, change_of, m, o, space);
        return;
    }
    isorand_solve_ols(m, &o->binary, space->moments, space->counts[0], space->scratch, changes);
    for (size_t j = 0; j < m->per_outcome; j++)
        changes[j] -= o->observed[j];
}
