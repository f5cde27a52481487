/* Arithmetic on the sums of many replicates at once, for one instruction set. core/stats/estimates.h says what for. */
#include "cpu/isa.h"
#include "cpu/pairs.h"

#if defined(__FMA__) || defined(__aarch64__)
ISORAND_INLINE isorand_pair pair_at(const isorand_estimates *a, size_t i)
{
    return (isorand_pair){a->high[i], a->low[i]};
}

ISORAND_INLINE void put(isorand_estimates *a, size_t i, isorand_pair value)
{
    a->high[i] = value.high;
    a->low[i] = value.low;
}

ISORAND_INLINE isorand_pair times(isorand_pair a, double factor)
{
    const double high = a.high * factor;
    return (isorand_pair){high, fma(a.low, factor, fma(a.high, factor, -high))};
}

/* A lane's sum is below 2^52. */
ISORAND_INLINE double lane_sum(uint64_t sum)
{
    return isorand_f64_from_bits(sum | isorand_f64_bits(0x1p52)) - 0x1p52;
}

static void join(size_t count, const uint64_t *restrict lanes, size_t words, size_t limbs, double rows,
                 isorand_estimates *restrict sum)
{
    for (size_t i = 0; i < count; i++)
        put(sum, i, (isorand_pair){lane_sum(lanes[i * words + limbs - 1]) - rows * 0x1p31, 0});
    for (size_t lane = limbs - 1; lane-- > 0;) {
        for (size_t i = 0; i < count; i++) {
            const isorand_pair joined = exact_sum(sum->high[i] * 0x1p32, lane_sum(lanes[i * words + lane]));
            put(sum, i, (isorand_pair){joined.high, fma(sum->low[i], 0x1p32, joined.low)});
        }
    }
}

static void subtract(size_t count, const isorand_estimates *a, double a_times, const isorand_estimates *b,
                     double b_times, isorand_estimates *restrict difference)
{
    for (size_t i = 0; i < count; i++)
        put(difference, i, add_pairs(times(pair_at(a, i), a_times), times(pair_at(b, i), -b_times)));
    difference->largest = a->largest * a_times + b->largest * b_times;
}

static void centre(size_t count, const isorand_estimates *ab, const isorand_estimates *a, const isorand_estimates *b,
                   double rows, isorand_estimates *restrict centred)
{
    for (size_t i = 0; i < count; i++) {
        const isorand_pair minus_a = {-a->high[i], -a->low[i]};
        put(centred, i, add_pairs(times(pair_at(ab, i), rows), multiply_pairs(minus_a, pair_at(b, i))));
    }
    centred->largest = rows * ab->largest + a->largest * b->largest;
}

/* The first quotient is within two ulps, so its remainder is exact. */
static void divide(size_t count, const isorand_estimates *a, double divisor, double scale, double *restrict values)
{
    const double inverse = 1 / divisor, bound = 0x1p-94 * a->largest * inverse;
    for (size_t i = 0; i < count; i++) {
        const double quotient = a->high[i] * inverse, rest = fma(-quotient, divisor, a->high[i]) + a->low[i];
        values[i] = rounded_or_nan((isorand_pair){quotient, rest * inverse}, bound) * scale;
    }
}

static void correlate(size_t count, const double *xx, const double *yy, double *restrict xy)
{
    for (size_t i = 0; i < count; i++) {
        const double r = xy[i] / sqrt(xx[i] * yy[i]);
        xy[i] = fabs(r) <= 1 ? r : (double)NAN;
    }
}

const isorand_estimate_loops ISORAND_PER_ISA(isorand_estimate_) = {join, subtract, centre, divide, correlate};
#else
const isorand_estimate_loops ISORAND_PER_ISA(isorand_estimate_) = {.join = NULL};
#endif
