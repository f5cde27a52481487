/* Least squares from exact centred sums, so that offsets cost nothing. Only the small system is solved in doubles. */
#include "records.h"

/* A predictor that the earlier ones explain to within this share of its variance makes the design singular. */
#define SINGULAR 0x1p-40

/* Entry (a, b), a <= b, with each variable scaled by a power of 2 to a variance near 1. */
ISORAND_INLINE void scaled_sums(size_t w, const model *m, const reading *r, const uint64_t *terms, uint64_t count,
                                double *sums, int *shifts, double *means)
{
    const size_t n = m->variables;
    uint64_t sum[MAX_WIDTH];
    for (size_t b = 0; b < n; b++) {
        for (size_t a = b + 1; a-- > 0;) {
            centred(w, m, sum, terms, count, a, b);
            const far_double c = wide_round(w, sum);
            shifts[b] = a == b ? (c.exponent + 62) / 2 : shifts[b];
            sums[a * n + b] = far_value(c.fraction, c.exponent - shifts[a] - shifts[b]);
        }
        means[b] = wide_quotient(w, terms + b * w, count, r->exponents[b]);
    }
}

void isorand_solve_ols(const model *m, const reading *r, const uint64_t *terms, uint64_t count, double *sums,
                       double *coefficients)
{
    const size_t n = m->variables;
    int shifts[MAX_VARIABLES] = {0};
    double means[MAX_VARIABLES] = {0}, variances[MAX_VARIABLES], *right = sums; /* the response's row */
    BY_WIDTH(r->width, scaled_sums, m, r, terms, count, sums, shifts, means);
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
        coefficients[a] = far_value(right[a], shifts[0] + r->exponents[0] - shifts[a] - r->exponents[a]);
        coefficients[0] -= coefficients[a] * means[a];
    }
    for (size_t a = 0; (!solved || !isfinite(coefficients[0])) && a < n; a++)
        coefficients[a] = (double)NAN;
}
