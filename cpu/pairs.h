/* Arithmetic on pairs of doubles (Dekker, 1971). Each result is within 2^-102 of its operands' sizes. */
#ifndef ISORAND_CPU_PAIRS_H
#define ISORAND_CPU_PAIRS_H

#include <math.h>

#include "matrix_loops.h"

/* a + b, exactly. */
ISORAND_INLINE isorand_pair exact_sum(double a, double b)
{
    const double sum = a + b, b_part = sum - a;
    return (isorand_pair){sum, (a - (sum - b_part)) + (b - b_part)};
}

ISORAND_INLINE isorand_pair add_pairs(isorand_pair a, isorand_pair b)
{
    const isorand_pair sum = exact_sum(a.high, b.high);
    return (isorand_pair){sum.high, sum.low + (a.low + b.low)};
}

ISORAND_INLINE isorand_pair multiply_pairs(isorand_pair a, isorand_pair b)
{
    const double high = a.high * b.high;
    return (isorand_pair){high, fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -high)))};
}

/* The pair as a double, if it rounds the same way at both ends of its error bound (Ziv, 1991), and otherwise NaN. */
ISORAND_INLINE double rounded_or_nan(isorand_pair a, double bound)
{
    a = exact_sum(a.high, a.low);
    return a.high + (a.low + bound) == a.high + (a.low - bound) ? a.high : (double)NAN;
}

#endif
