/* From a replicate's sums to its t at every null, and to a verdict at the null that was asked for. */
#include "wild.h"

static double term_at(const wild_model *m, const uint64_t *sums, size_t number)
{
    return (double)(int64_t)sums[number] * m->units[number];
}

static curve rounded_curve(const wild_model *m, const uint64_t *sums)
{
    const size_t length = m->factor_length, to_right = m->has_square_factors ? 0 : RIGHT_CONSTANT * length;
    double constant = term_at(m, sums, TERM_BOTTOM), cross = 2 * term_at(m, sums, TERM_BOTTOM + 1),
           square = term_at(m, sums, TERM_BOTTOM + 2);
    for (size_t j = TERM_FACTORS; j < TERM_FACTORS + length; j++) {
        const double left = term_at(m, sums, j), left_slope = term_at(m, sums, j + length);
        const double right = term_at(m, sums, j + to_right), right_slope = term_at(m, sums, j + to_right + length);
        constant += left * right;
        cross += left * right_slope + left_slope * right;
        square += left_slope * right_slope;
    }
    return (curve){{term_at(m, sums, TERM_TOP), term_at(m, sums, TERM_TOP + 1)}, {constant, cross / 2, square}};
}

/* How far a curve whose bottom has no square is from that of the data itself, which is t = d. */
static double distance_from_data(const curve *c)
{
    return fabs(c->top[0]) + fabs(c->bottom[1]) + fabs(c->top[1] * c->top[1] - c->bottom[0]);
}

void isorand_calibrate_wild(wild_model *m, const uint64_t *sums)
{
    const curve same = rounded_curve(m, sums);
    m->tolerance = fmax(m->tolerance, 16 * distance_from_data(&same));
    m->vanishing = 0x1p-46 + m->tolerance * m->tolerance + 16 * fabs(same.bottom[2]) / m->concentration;
}

/* Equal weights give the data again, or its mirror image, and so do weights that differ only where q is 0. Such a curve
 * ties at every null, however far, so its rounding is taken out. */
curve isorand_curve_of(const wild_model *m, const uint64_t *sums)
{
    curve c = rounded_curve(m, sums);
    if (c.bottom[2] > m->vanishing * m->concentration || fabs(c.bottom[1]) > m->tolerance)
        return c;
    if (distance_from_data(&c) <= m->tolerance && c.bottom[0] > m->tolerance)
        return (curve){{0, copysign(1, c.top[1])}, {1, 0, 0}};
    c.bottom[1] = c.bottom[2] = 0;
    return c;
}

verdict isorand_judge_curve(const wild_model *m, const curve *c, double *value)
{
    const double d = m->observed, top = c->top[0] + c->top[1] * d, bottom = bottom_at(c, d);
    const bool is_undefined = top * top <= vanishing_at(m, d) && bottom <= vanishing_at(m, d);
    const double t = is_undefined ? (double)NAN : top / sqrt(bottom > 0 ? bottom : 0);
    if (value)
        *value = is_undefined ? (double)NAN : t * m->correction;
    return by_tolerance(fabs(t), fabs(d), m->tolerance * (fabs(d) > 1 ? fabs(d) : 1));
}
