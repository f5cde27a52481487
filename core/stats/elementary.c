#include "elementary.h"

#include <math.h>

#include "cpu/library_math.h"

double isorand_log(double x)
{
    if (!(x > 0) || isinf(x))
        return x == 0 ? -HUGE_VAL : x < 0 ? (double)NAN : x;
    return x < 0x1p-1000 ? isorand_go_log(x * 0x1p100) - 100 * 0x1.62e42fefa39efp-1 : isorand_go_log(x);
}

double isorand_exp(double x)
{
    if (!(fabs(x) < 800))
        return x < 0 ? 0 : x * HUGE_VAL;
    const double k = floor(x * 0x1.71547652b82fep0 + 0.5), r = (x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    double sum = 1;
    ISORAND_UNROLL
    for (int j = 14; j > 1; j--)
        sum = 1 + sum * (r * (1.0 / j));
    return ldexp(1 + sum * r, (int)k);
}

double isorand_pow(double x, double y)
{
    const int is_whole = y == floor(y);
    if (y == 0.5)
        return sqrt(x);
    if (is_whole && fabs(y) <= 64) {
        double power = 1;
        for (unsigned bits = (unsigned)fabs(y); bits > 0; bits /= 2, x *= x)
            power *= bits % 2 ? x : 1;
        return y < 0 ? 1 / power : power;
    }
    if (x < 0 && is_whole)
        return (y / 2 == floor(y / 2) ? 1 : -1) * isorand_pow(-x, y);
    return x == 1 ? 1 : isorand_exp(y * isorand_log(x));
}
