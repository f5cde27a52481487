/* The command's own number formatting gives printf's text. */
#include <math.h>

#include "tools/cli/formats/formats.h"

#include "support.h"

static void expect_text(isorand_dtype dtype, const void *element, const char *expected)
{
    char text[ELEMENT_TEXT_BYTES];
    *format_element(text, dtype, element) = '\0';
    CHECK(strcmp(text, expected) == 0, "%s as %s: %s", expected, isorand_dtype_name(dtype), text);
}

static void expect_floats(double x)
{
    char expected[64];
    const float single = (float)x;
    snprintf(expected, sizeof expected, "%.17g", x);
    expect_text(ISORAND_F64, &x, expected);
    snprintf(expected, sizeof expected, "%.9g", (double)single);
    expect_text(ISORAND_F32, &single, expected);
}

Test(text, floats_around_powers_and_with_ties)
{
    uint64_t random = 1;
    for (int power = -20; power <= 30; power++) {
        for (int step = -2; step <= 2; step++) {
            for (int bits = 23; bits <= 53; bits += bits == 24 ? 28 : 1) {
                expect_floats(pow(10, power) * (1 + ldexp(step, -bits)));
                expect_floats(-ldexp(1 + ldexp(step, -bits), power));
            }
        }
    }
    for (int trial = 0; trial < 500000; trial++) { /* few bits make ties and trailing zeros */
        const int bits = 1 + (int)random_below(&random, 53);
        const double x =
            ldexp((double)random_below(&random, UINT64_C(1) << bits), (int)random_below(&random, 48) - 18 - bits);
        expect_floats(trial % 2 ? x : -x);
    }
}

Test(text, integers_of_every_length)
{
    uint64_t random = 2;
    for (int trial = 0; trial < 200000; trial++) {
        const uint64_t size = isorand_splitmix64(&random) >> trial % 64, bits = trial % 3 ? size : ~size;
        char expected[32];
        snprintf(expected, sizeof expected, "%" PRIu64, bits);
        expect_text(ISORAND_U64, &bits, expected);
        snprintf(expected, sizeof expected, "%" PRId64, (int64_t)bits);
        expect_text(ISORAND_I64, &bits, expected);
        snprintf(expected, sizeof expected, "%" PRId32, (int32_t)bits);
        expect_text(ISORAND_I32, &bits, expected);
        snprintf(expected, sizeof expected, "%" PRIu16, (uint16_t)bits);
        expect_text(ISORAND_U16, &bits, expected);
    }
}
