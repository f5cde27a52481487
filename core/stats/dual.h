/* A number with its derivative along one direction, for the delta method. */
#ifndef ISORAND_CORE_STATS_DUAL_H
#define ISORAND_CORE_STATS_DUAL_H

#include <math.h>

typedef struct {
    double value, slope;
} dual;

static inline dual dual_constant(double value)
{
    return (dual){value, 0};
}

static inline dual dual_add(dual a, dual b)
{
    return (dual){a.value + b.value, a.slope + b.slope};
}

static inline dual dual_subtract(dual a, dual b)
{
    return (dual){a.value - b.value, a.slope - b.slope};
}

static inline dual dual_multiply(dual a, dual b)
{
    return (dual){a.value * b.value, a.slope * b.value + a.value * b.slope};
}

static inline dual dual_divide(dual a, dual b)
{
    const double quotient = a.value / b.value;
    return (dual){quotient, (a.slope - quotient * b.slope) / b.value};
}

static inline dual dual_sqrt(dual a)
{
    return (dual){sqrt(a.value), a.slope == 0 ? 0 : a.slope / (2 * sqrt(a.value))};
}

#endif
