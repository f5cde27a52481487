/* The fused multiply-add that the build for Windows brings, against glibc's. */
#include <isorand/element/exact_fma.h>
#include <isorand/element/port.h>
#include <math.h>

#include "support.h"

#ifdef __x86_64__
/* With few digits or long runs of ones, and so with many ties. */
static double awkward(uint64_t *state, int widest_exponent)
{
    static const double special[] = {0, INFINITY, NAN, 0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023, 1};
    const double sign = random_below(state, 2) ? -1 : 1;
    if (random_below(state, 50) == 0)
        return sign * special[random_below(state, LENGTH(special))];
    const uint64_t ones = (UINT64_C(1) << random_below(state, 53)) - 1, digits = isorand_splitmix64(state) >> 12;
    const uint64_t shapes[] = {digits, digits & ~ones, digits | ones, ones, ones + 1};
    const double x = isorand_f64_from_bits(isorand_f64_bits(1) | shapes[random_below(state, LENGTH(shapes))]);
    return sign * ldexp(x, (int)random_below(state, 2 * widest_exponent) - widest_exponent);
}

static bool is_same(double x, double y)
{
    return isorand_f64_bits(x) == isorand_f64_bits(y) || (isnan(x) && isnan(y));
}

Test(exact_fma, rounds_once)
{
    static const int ranges[] = {2, 30, 80, 150, 600, 1080};
    uint64_t state = 1;
    for (unsigned trial = 0; trial < 3000000; trial++) {
        const int range = ranges[trial % LENGTH(ranges)];
        const double a = awkward(&state, range), b = awkward(&state, range), other = awkward(&state, range);
        const double addends[] = {other, -a * b, nextafter(-a * b, other), a * b * other, 0x1p-1060 * other};
        const double c = addends[trial % LENGTH(addends)];
        CHECK(is_same(isorand_fma_by_integers(a, b, c, 0), fma(a, b, c)) &&
                  is_same(isorand_exact_fma_f64(a, b, c), fma(a, b, c)),
              "%a * %a + %a", a, b, c);
        const float x = (float)a, y = (float)b, z = (float)c;
        CHECK(is_same((float)isorand_fma_by_integers(x, y, z, 1), fmaf(x, y, z)) &&
                  is_same(isorand_exact_fma(x, y, z), fmaf(x, y, z)),
              "%a * %a + %a, in f32", x, y, z);
    }
}
#endif
