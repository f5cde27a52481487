/* Least squares from exact centred sums, so that offsets cost nothing. Only the small system is solved in doubles. */
#include "core/stats/statistic.h"

/* A predictor that the earlier ones explain to within this share of its variance makes the design singular. */
#define SINGULAR 0x1p-40

/* Entry (a, b), a <= b, with each variable scaled by a power of 2 to a variance near 1. */
ISORAND_INLINE void scaled_sums(size_t w, const totals *t, double *sums, int *shifts, double *means)
{
    const size_t n = t->set->variable_count;
    uint64_t sum[MAX_WIDTH];
    for (size_t b = 0; b < n; b++) {
        for (size_t a = b + 1; a-- > 0;) {
            centred(w, sum, t, 0, a, b);
            const far_double c = wide_round(w, sum);
            shifts[b] = a == b ? (c.exponent + 62) / 2 : shifts[b];
            sums[a * n + b] = far_value(c.fraction, c.exponent - shifts[a] - shifts[b]);
        }
        means[b] = wide_quotient(w, sum_of(w, t, 0, b), isorand_max(t->rows[0], 1), t->encoding->exponents[b]);
    }
}

static isorand_status declare(column_set *set, arena *memory)
{
    return isorand_declare_moments(set, memory, 2, 2);
}

static void solve(const totals *t, const fraction *exact, double *coefficients)
{
    const int *exponents = t->encoding->exponents;
    double *sums = t->scratch;
    (void)exact;
    const size_t n = t->set->variable_count;
    int shifts[MAX_VARIABLES] = {0};
    double means[MAX_VARIABLES] = {0}, variances[MAX_VARIABLES], *right = sums; /* the response's row */
    BY_WIDTH(t->encoding->width, scaled_sums, t, sums, shifts, means);
    for (size_t a = 1; a < n; a++)
        variances[a] = sums[a * n + a];
    bool solved = true;
    for (size_t a = 1; a < n; a++) {
        solved &= sums[a * n + a] > SINGULAR * variances[a];
        for (size_t b = a + 1; b < n; b++) {
            const double factor = sums[a * n + b] / sums[a * n + a];
            for (size_t c = b; c < n; c++)
                sums[b * n + c] -= factor * sums[a * n + c];
            right[b] -= factor * right[a];
        }
    }
    coefficients[0] = means[0];
    for (size_t a = n - 1; a >= 1; a--) {
        for (size_t b = a + 1; b < n; b++)
            right[a] -= sums[a * n + b] * right[b];
        right[a] /= sums[a * n + a];
        coefficients[a] = far_value(right[a], shifts[0] + exponents[0] - shifts[a] - exponents[a]);
        coefficients[0] -= coefficients[a] * means[a];
    }
    for (size_t a = 0; (!solved || !isfinite(coefficients[0])) && a < n; a++)
        coefficients[a] = (double)NAN;
}

const statistic_def isorand_statistic_ols = {
    .name = "ols",
    .about = "least-squares coefficients of a response and then 1 to 32 predictors, with the intercept first",
    .roles = FOR_BOOTSTRAP,
    .tables = ISORAND_PAIRED,
    .most_paired = MAX_VARIABLES,
    .has_coefficients = true,
    .declare = declare,
    .values = solve,
};
