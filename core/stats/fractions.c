/* Rounding and comparing the exact fractions of statistics. */
#include "statistic.h"

ISORAND_INLINE far_double quotient_of(size_t w, const fraction *exact)
{
    const far_double a = wide_round(w, exact->top), b = wide_round(w, exact->bottom);
    return (far_double){a.fraction / b.fraction, a.exponent - b.exponent};
}

double isorand_fraction_quotient(const totals *t, const fraction *exact, int exponent)
{
    const far_double q = BY_WIDTH(t->encoding->width, quotient_of, exact);
    return far_value(q.fraction, q.exponent + exponent);
}

double isorand_fraction_root(const totals *t, const fraction *exact, int exponent)
{
    const far_double q = BY_WIDTH(t->encoding->width, quotient_of, exact);
    exponent += q.exponent;
    return copysign(far_value(sqrt(fabs(exponent & 1 ? 2 * q.fraction : q.fraction)), exponent >> 1), q.fraction);
}

double isorand_fraction_value(const totals *t, const fraction *exact, int exponent)
{
    return exact->bottom[0] - 1 < INT64_MAX && exact->bottom[1] == 0
               ? BY_WIDTH(t->encoding->width, wide_quotient, exact->top, exact->bottom[0], exponent)
               : isorand_fraction_quotient(t, exact, exponent);
}

/* The products have `wide` words: one more than w where both bottoms are single words, as a mean's are. */
ISORAND_INLINE far_double cross_multiply(size_t w, size_t wide, const fraction *exact, const encoding *e)
{
    uint64_t parts[4][2 * MAX_WIDTH], left[2 * MAX_WIDTH], right[2 * MAX_WIDTH];
    const uint64_t *const factors[4] = {exact->top, e->observed_bottom, e->observed_top, exact->bottom};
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
    const far_double d = wide_round(wide, left), a = wide_round(w, exact->bottom),
                     b = wide_round(w, e->observed_bottom);
    const double product = a.fraction * b.fraction; /* 0 for an infinite statistic, where only the sign is used */
    return (far_double){product > 0 ? d.fraction / product : d.fraction, d.exponent - a.exponent - b.exponent};
}

ISORAND_INLINE far_double change_of(size_t w, const fraction *exact, const encoding *e)
{
    if (wide_equal(w, exact->bottom, e->observed_bottom)) {
        uint64_t difference[MAX_WIDTH];
        wide_sub(w, difference, exact->top, e->observed_top);
        const far_double a = wide_round(w, difference), b = wide_round(w, exact->bottom);
        return (far_double){a.fraction / b.fraction, a.exponent - b.exponent};
    }
    uint64_t long_words = (exact->bottom[0] | e->observed_bottom[0]) >> 63;
    EACH_WORD (j, w - 1)
        long_words |= exact->bottom[j + 1] | e->observed_bottom[j + 1];
    return long_words ? cross_multiply(w, 2 * w, exact, e) : cross_multiply(w, w + 1, exact, e);
}

far_double isorand_fraction_change(const totals *t, const fraction *exact)
{
    return BY_WIDTH(t->encoding->width, change_of, exact, t->encoding);
}
