/* The normal and t distributions from IEEE operations alone, since libm's bits differ between platforms.
 * The normal's relative error is below 1e-12 down to 1e-300, and that of t's quantiles below 1e-10. */
#include <math.h>

#include "results.h"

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

static double t_density(double t, uint32_t degrees)
{
    /* Gamma((degrees + 1) / 2) / Gamma(degrees / 2) / sqrt(pi), and x^((degrees + 1) / 2) */
    double gammas = degrees % 2 ? 0x1.45f306dc9c883p-2 : 0.5, x = degrees / (degrees + t * t);
    double power = degrees % 2 ? 1 : sqrt(x);
    for (uint32_t d = 2 - degrees % 2; d < degrees; d += 2)
        gammas *= (d + 1.0) / d;
    for (uint32_t bits = (degrees + 1) / 2; bits > 0; bits /= 2, x *= x)
        power *= bits % 2 ? x : 1;
    return gammas / sqrt(degrees) * power;
}

/* The tail beyond t >= 0, from whichever hypergeometric series of the incomplete beta function suits it. */
static double t_tail(double t, uint32_t degrees)
{
    const double x = (t < 2 ? t * t : degrees) / (degrees + t * t), below = t < 2 ? 1.5 : degrees / 2.0 + 1;
    double sum = 1, term = 1;
    for (int j = 0; term > 0x1p-60 * sum; j++)
        sum += term *= x * ((degrees + 1) / 2.0 + j) / (below + j);
    return t < 2 ? 0.5 - t * t_density(t, degrees) * sum : t * t_density(t, degrees) * sum / degrees;
}

double isorand_t_quantile(double p, uint32_t degrees)
{
    const double wanted = p < 0.5 ? p : 1 - p, z = -isorand_normal_quantile(wanted), z2 = z * z, n = degrees;
    double t = z;
    if (degrees > 2000) { /* Fisher's expansion (Abramowitz and Stegun, 26.7.5) */
        const double g1 = (z2 + 1) / 4, g2 = ((5 * z2 + 16) * z2 + 3) / 96,
                     g3 = (((3 * z2 + 19) * z2 + 17) * z2 - 15) / 384,
                     g4 = ((((79 * z2 + 776) * z2 + 1482) * z2 - 1920) * z2 - 945) / 92160;
        t = z * (1 + (g1 + (g2 + (g3 + g4 / n) / n) / n) / n);
    }
    for (double step = t; degrees <= 2000 && step > 0x1p-44 * t; t += step)
        step = (t_tail(t, degrees) - wanted) / t_density(t, degrees);
    return p < 0.5 ? -t : t;
}
