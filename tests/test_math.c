/* The elementary functions that the oracle shares, against higher precision; and the device-only forms of others. */
#include <isorand/element/a1111.h>
#include <isorand/element/brownian_tree.h>
#include <isorand/element/curand.h>
#include <isorand/element/mlx.h>
#include <isorand/element/v1.h>
#include <math.h>
#include <mpfr.h>

#include "cpu/library_math.h"
#include "cpu/oracle/common.h"
#include "support.h"

/* Every value of f32((w & 0x7fffffff) | 1), in order. */
static uint32_t next_distinct_word(uint32_t w)
{
    return w < 1u << 24 ? w + 2 : w + (1u << (isorand_top_bit(w) - 23));
}

Test(math, f32_normal_on_every_input)
{
    double worst = 0;
    uint32_t worst_word = 0;
    float last = INFINITY;
    for (uint32_t w = 1; w <= 1u << 31; w = w == (1u << 24) - 1 ? 1u << 24 : next_distinct_word(w)) {
        const uint32_t word = w == 1u << 31 ? w - 1 : w;
        const float size = isorand_normal_f32(word, &isorand_normal_coefficients);
        /* One Newton step measures the error to within 1e-12. */
        const double z = size, p = (double)(float)(word | 1) * 0x1p-32;
        const double error = fabs((erfc(z * M_SQRT1_2) / 2 - p) * sqrt(2 * M_PI) * exp(z * z / 2));
        CHECK(size <= last && !signbit(size), "|z| rises or goes below 0 at word %#x", word);
        CHECK(isorand_normal_f32(word | ISORAND_SIGN_BIT, &isorand_normal_coefficients) == -size, "asymmetric at %#x",
              word);
        worst_word = error > worst ? word : worst_word;
        worst = fmax(worst, error);
        last = size;
    }
    cr_log_info("worst error %.4g, at word %#x", worst, worst_word);
    cr_assert_lt(worst, 6e-7);
    cr_assert_gt(isorand_normal_f32(0, &isorand_normal_coefficients), 6.23f);
}

static double f64_normal_error(uint64_t a, uint64_t b)
{
    MPFR_DECL_INIT(radius, 120);
    MPFR_DECL_INIT(angle, 120);
    MPFR_DECL_INIT(value, 120);
    double z[2], error = 0;
    isorand_v1_normal_f64(a, b, &z[0], &z[1]);
    mpfr_set_d(radius, ((double)(a >> 12) + 0.5) * 0x1p-52, MPFR_RNDN);
    mpfr_log(radius, radius, MPFR_RNDN);
    mpfr_mul_si(radius, radius, -2, MPFR_RNDN);
    mpfr_sqrt(radius, radius, MPFR_RNDN);
    mpfr_const_pi(angle, MPFR_RNDN);
    mpfr_mul_si(angle, angle, (long)(b >> 10) - (1L << 51), MPFR_RNDN);
    mpfr_div_2ui(angle, angle, 53, MPFR_RNDN);
    for (int j = 0; j < 2; j++) {
        (j ? mpfr_sin : mpfr_cos)(value, angle, MPFR_RNDN);
        mpfr_mul(value, value, radius, MPFR_RNDN);
        mpfr_sub_d(value, value, z[j], MPFR_RNDN);
        CHECK(isfinite(z[j]), "not finite for %#" PRIx64 ", %#" PRIx64, a, b);
        error = fmax(error, fabs(mpfr_get_d(value, MPFR_RNDN)));
    }
    return error;
}

Test(math, f64_normal_in_every_octave_and_at_the_ends)
{
    uint64_t random = 1;
    double worst = 0, even, odd;
    for (int trial = 0; trial < 200000; trial++) {
        const uint64_t a = isorand_splitmix64(&random) >> trial % 64, b = isorand_splitmix64(&random);
        const uint64_t near_an_axis = (b & 0xe000000000000000u) + (b >> 40) - (1u << 23);
        worst = fmax(worst, f64_normal_error(trial % 5 ? a : ~a, trial % 3 ? b : near_an_axis));
    }
    worst = fmax(worst, fmax(f64_normal_error(0, UINT64_MAX), f64_normal_error(UINT64_MAX, 0)));
    cr_log_info("worst error %.4g", worst);
    cr_assert_lt(worst, 1e-14);
    isorand_v1_normal_f64(0, UINT64_C(1) << 61, &even, &odd);
    cr_assert(even > 8.5 && odd == 0);
    mpfr_free_cache();
}

Test(math, f64_log_sine_and_cosine)
{
    uint64_t random = 2;
    for (int trial = 0; trial < 500000; trial++) {
        const double u = isorand_unit_f64(isorand_splitmix64(&random) | 1 << 11), x = ldexp(u, -(trial % 60));
        double sine, cosine;
        isorand_sincos_radians(ISORAND_TWO_PI * u, &sine, &cosine);
        CHECK(fabsl(isorand_log_f64(x) / logl(x) - 1) < 1e-15L, "log(%a)", x);
        CHECK(fabsl(isorand_go_log(x) / logl(x) - 1) < 3e-16L, "Go's log(%a)", x);
        CHECK(fabsl(sine - sinl(ISORAND_TWO_PI * u)) < 3e-16L && fabsl(cosine - cosl(ISORAND_TWO_PI * u)) < 3e-16L,
              "turn %a", u);
    }
}

/* Each f16 or bf16 value, the midpoint above it, and the f32 on either side of both. */
static double ulps_from(double x, long double truth)
{
    return (double)(fabsl(x - truth) / ldexpl(1, ilogbl(truth) - 52));
}

/* The words next to each quarter turn, where the sine has its zeros, and a spread of others. */
Test(math, a1111_log_and_sine_are_within_2_ulp)
{
    for (uint32_t j = 0; j < 400000; j++) {
        const uint32_t word = j < 4000 ? (j << 30) + j / 4 - 500 : j * 0x9e3779b9u >> j % 2 * (j % 31);
        const double u = word * 0x1p-32 + 0x1p-33, angle = word * 0x1.921fb6p-30 + 0x1.921fb6p-31;
        CHECK(ulps_from(isorand_log_f64(u), logl(u)) < 2, "log of word %#x", word);
        CHECK(ulps_from(isorand_a1111_sine(angle), sinl(angle)) < 2, "sine of word %#x", word);
    }
}

/* Half of the rises are chosen to bring the product next to a tie in f32, where its rounding to f64 decides. */
Test(math, brownian_weights_in_integers_equal_those_in_f64)
{
    uint64_t random = 1, decided_in_f64 = 0;
    for (uint32_t j = 0; j < 2000000; j++) {
        const uint32_t level = j % ISORAND_BROWNIAN_LEVELS;
        const double tie = ldexp((double)((1 << 24) + 2 * random_below(&random, 1 << 23) + 1), 22);
        const int64_t size =
            j % 96 < 48 ? llround(tie / M_SQRT2) : (int64_t)(random_below(&random, 1ull << 47) >> j % 47);
        const int64_t rise = j % 5 < 2 ? -size : size;
        const double weight = ldexp((double)rise, (int)level / 2 - 40) * (level % 2 ? M_SQRT2 : 1);
        CHECK(isorand_brownian_weight(level, rise) == (float)weight, "level %u, rise %" PRId64, level, rise);
        decided_in_f64 += level % 2 && (double)size * M_SQRT2 == tie;
    }
    cr_assert_gt(decided_in_f64, 1000);
}

Test(math, narrowing_agrees_with_the_oracle_at_every_boundary)
{
    for (isorand_dtype t = ISORAND_F16; t <= ISORAND_BF16; t++) {
        const int precision = t == ISORAND_F16 ? ISORAND_PRECISION_F16 : ISORAND_PRECISION_BF16;
        const uint32_t infinity = t == ISORAND_F16 ? 0x7c00 : 0x7f80;
        for (uint32_t h = 0; h < infinity; h++) {
            const float value = isorand_widen(precision, h);
            const float step =
                h + 1 < infinity ? isorand_widen(precision, h + 1) - value : value - isorand_widen(precision, h - 1);
            CHECK(isorand_ref_bits(t, value) == h, "widening %#x", h);
            for (int k = 0; k < 12; k++) {
                const float point = k % 2 ? value + step / 2 : value;
                const float x = (k < 6 ? 1.0f : -1.0f) * (k % 3 ? nextafterf(point, k % 3 == 1 ? 0 : INFINITY) : point);
                CHECK(isorand_narrow(precision, x) == isorand_ref_bits(t, isorand_ref_round(t, x)), "narrowing %a", x);
                CHECK(h + 1 == infinity ||
                          isorand_narrow_down(precision, x) == isorand_ref_bits(t, isorand_ref_round_down(t, x)),
                      "rounding %a down", x);
            }
        }
    }
}

/* Both scale exactly with the exponent, so two binades and the two ends of the range cover them. */
Test(math, sqrt_and_division_by_fma_are_correctly_rounded)
{
    uint64_t random = 3;
    for (uint32_t bits = 0x3f800000; bits < 0x40800000; bits++) {
        const float x = isorand_f32_from_bits(bits), scaled = ldexpf(x, bits % 2 ? -58 : 56);
        const float a = isorand_f32_from_bits(0x3f800000 + (uint32_t)random_below(&random, 1 << 24));
        CHECK(isorand_sqrt_by_fma(x) == sqrtf(x) && isorand_sqrt_by_fma(scaled) == sqrtf(scaled), "sqrt(%a)", x);
        CHECK(isorand_div_by_fma(a, x) == a / x, "%a / %a", a, x);
    }
    cr_assert(signbit(isorand_sqrt_by_fma(-0.0f)) && isorand_f32_bits(isorand_sqrt_by_fma(0.0f)) == 0);
}

float weak_table_log(float x);
float weak_jax_erfinv(float a);

Test(math, the_forms_for_a_weak_device_agree_on_every_input)
{
    for (uint32_t bits = 0x33800000; bits <= 0x3f800000; bits++) {
        const float x = isorand_f32_from_bits(bits);
        CHECK(weak_table_log(x) == isorand_table_log(x, &isorand_log_points), "log(%a)", x);
    }
    for (uint32_t steps = 0; steps < 1 << 24; steps++) {
        const float a = (float)steps * 0x1p-24f;
        CHECK(weak_jax_erfinv(a) == isorand_jax_erfinv_f32(a), "erfinv(%a)", a);
    }
}

Test(math, the_cards_square_is_its_definition)
{
    for (uint32_t d = 0; d < 1 << 17; d++) {
        uint32_t sum = 0;
        for (uint32_t b = 0; b < 17; b++)
            sum += (d >> b & 1) * (d >> (18 - b));
        CHECK(isorand_nvidia_square(d) == (int32_t)(sum >> 1), "step %#x", d);
    }
}

/* The functions that only users' kernels call. */
Test(math, single_elements_equal_the_arrays)
{
    static const uint64_t spans[] = {1, 6, 3000000000, UINT64_C(1) << 32, (UINT64_C(1) << 32) + 1, INT64_MAX / 3 * 2};
    isorand_device *oracle = open_device("oracle");
    const isorand_v1 v1 = {42, 7};
    for (size_t j = 0; j < LENGTH(spans); j++) {
        const isorand_array a = {.op = ISORAND_INTEGER, .seed = 42, .substream = 7, .integer = {0, (int64_t)spans[j]}};
        uint64_t *expected = filled(oracle, &a, 5, 1000);
        for (uint64_t i = 0; i < 1000; i++)
            CHECK(isorand_v1_integer(v1, 5 + i, spans[j]) == expected[i], "span %" PRIu64, spans[j]);
        free(expected);
    }
    isorand_close(oracle);
}

/* One f32 in 2^23 leaves the short form, too few for the audit to meet. */
Test(math, dense_short_form_equals_the_general_one)
{
    uint64_t random = 4;
    for (int trial = 0; trial < 1000000; trial++) {
        const uint32_t format = trial % 2 ? ISORAND_DENSE_F32 : ISORAND_DENSE_F64;
        const uint64_t field = (UINT64_C(1) << format) - 1,
                       word = isorand_splitmix64(&random) & (~field | field >> trial / 2 % 24);
        isorand_dense_state d = isorand_dense_start(format, true);
        if (isorand_dense_head(format, word) != 0)
            CHECK(isorand_dense_feed(&d, word) && d.result == isorand_dense_short(format, word), "word %#" PRIx64,
                  word);
    }
}

Test(math, the_cards_sine_is_near_the_true_one_at_every_phase)
{
    double worst = 0;
    for (uint32_t phase = 0; phase < 1 << 25; phase++)
        worst = fmax(worst, fabs(isorand_nvidia_sine(phase, &isorand_sine_coefficients) -
                                 sin((phase + 0.5) * ISORAND_TWO_PI * 0x1p-25)));
    cr_log_info("worst error %.4g", worst);
    cr_assert_lt(worst, 4e-7);
}
