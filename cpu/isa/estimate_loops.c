/* Means and correlations of many replicates at once, for one instruction set.
 *
 * They are formed in pairs of doubles, to about 100 bits. A result stands only if it rounds the same way at both ends
 * of its error bound (Ziv, 1991), so it has the very bits that exact integers would give. The others are left as NaN.
 */
#include <math.h>

#include "cpu/isa.h"

#if defined(__FMA__) || defined(__aarch64__)
typedef struct {
    double high[ISORAND_ESTIMATED], low[ISORAND_ESTIMATED];
} pairs;

/* What rounding took from `sum`, which is a + b. */
ISORAND_INLINE double error_of_sum(double a, double b, double sum)
{
    const double b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}

ISORAND_INLINE double rounded_or_nan(double high, double low, double bound)
{
    const double sum = high + low, rest = error_of_sum(high, low, sum);
    return sum + (rest + bound) == sum + (rest - bound) ? sum : (double)NAN;
}

/* A lane's sum is below 2^52. */
ISORAND_INLINE double lane_sum(uint64_t sum)
{
    return isorand_f64_from_bits(sum | isorand_f64_bits(0x1p52)) - 0x1p52;
}

/* Joins the lanes of a term of up to 256 bits. The error is below 2^-100 of the largest that its sum could be. */
ISORAND_INLINE void join(const isorand_estimate *e, const uint64_t *restrict sums, size_t limbs, size_t count,
                         pairs *restrict p)
{
    for (size_t i = 0; i < count; i++) {
        p->high[i] = lane_sum(sums[i * e->words + limbs - 1]) - e->units * 0x1p31;
        p->low[i] = 0;
    }
    for (size_t lane = limbs - 1; lane-- > 0;) {
        for (size_t i = 0; i < count; i++) {
            const double above = p->high[i] * 0x1p32, own = lane_sum(sums[i * e->words + lane]);
            p->high[i] = above + own;
            p->low[i] = fma(p->low[i], 0x1p32, error_of_sum(above, own, p->high[i]));
        }
    }
}

static void means(const isorand_estimate *shared, const uint64_t *records, size_t count, double *restrict values)
{
    const isorand_estimate e = *shared;
    pairs sum;
    join(&e, records, e.limbs[0], count, &sum);
    for (size_t i = 0; i < count; i++) {
        const double mean = sum.high[i] / e.units, rest = (fma(-mean, e.units, sum.high[i]) + sum.low[i]) / e.units;
        values[i] = rounded_or_nan(mean, rest, 0x1p-96 * e.largest[0]) * e.scale;
    }
}

/* n * ab - a * b, rounded. */
ISORAND_INLINE double centred(const isorand_estimate *e, const pairs *ab, const pairs *a, const pairs *b, size_t i,
                              double largest)
{
    const double left = e->units * ab->high[i], right = a->high[i] * b->high[i], high = left - right;
    const double left_low = fma(e->units, ab->low[i], fma(e->units, ab->high[i], -left));
    const double right_low =
        fma(a->low[i], b->high[i], fma(a->high[i], b->low[i], fma(a->high[i], b->high[i], -right)));
    return rounded_or_nan(high, error_of_sum(left, -right, high) + (left_low - right_low),
                          0x1p-94 * e->units * e->units * largest);
}

static void correlations(const isorand_estimate *shared, const uint64_t *records, size_t count, double *restrict values)
{
    enum { X, Y, XX, XY, YY, TERMS };
    const isorand_estimate e = *shared;
    pairs sums[TERMS];
    for (size_t t = 0; t < TERMS; records += e.limbs[t++])
        join(&e, records, e.limbs[t], count, &sums[t]);
    for (size_t i = 0; i < count; i++) {
        const double xx = centred(&e, &sums[XX], &sums[X], &sums[X], i, e.largest[0] * e.largest[0]);
        const double xy = centred(&e, &sums[XY], &sums[X], &sums[Y], i, e.largest[0] * e.largest[1]);
        const double yy = centred(&e, &sums[YY], &sums[Y], &sums[Y], i, e.largest[1] * e.largest[1]);
        const double r = xy / sqrt(xx * yy);
        values[i] = fabs(r) <= 1 ? r : (double)NAN;
    }
}

const isorand_estimate_loops ISORAND_PER_ISA(isorand_estimate_) = {means, correlations};
#else
const isorand_estimate_loops ISORAND_PER_ISA(isorand_estimate_) = {NULL, NULL};
#endif
