/* The normal distribution from IEEE operations alone. Relative error below 1e-12 down to 1e-300. */
#include "model.h"

static double density(double z)
{
    const double x = -z * z / 2, k = floor(x / 0x1.62e42fefa39efp-1 + 0.5);
    const double r = (x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    double sum = 1;
    for (int j = 14; j > 0; j--)
        sum = 1 + sum * r / j;
    return ldexp(sum * 0x1.9884533d43651p-2, (int)k);
}

/* The tail beyond z >= 0: a Taylor series near the middle, and Laplace's continued fraction further out. */
static double tail(double z)
{
    if (z > 39)
        return 0;
    double sum = z;
    if (z >= 2.5) {
        for (int j = 100; j > 0; j--)
            sum = z + j / sum;
        return density(z) / sum;
    }
    double term = z;
    for (int j = 3; term > 0x1p-60 * sum; j += 2)
        sum += term *= z * z / j;
    return 0.5 - density(z) * sum;
}

double isorand_normal_cdf(double z)
{
    return z < 0 ? tail(-z) : 1 - tail(z);
}

/* The tail is convex, so Newton's steps from 0 rise to the root and stop there. */
double isorand_normal_quantile(double p)
{
    const double wanted = p < 0.5 ? p : 1 - p;
    double z = wanted > 0 ? 0 : (double)INFINITY;
    for (double next; wanted > 0 && (next = z + (tail(z) - wanted) / density(z)) > z;)
        z = next;
    return p < 0.5 ? -z : z;
}
