/* The terms of some rows, as exact integers: the sums of each variable and of each product. */
#ifndef ISORAND_CORE_STATS_TERMS_H
#define ISORAND_CORE_STATS_TERMS_H

#include "model.h"

/* One term: variable a, or its product with variable b. */
typedef struct {
    const double *x, *y; /* y is NULL for a variable alone */
    size_t a, b;
    int x_exponent, y_exponent;
} term;

static inline term term_of(const outcome *o, const reading *r, size_t a, size_t b, bool is_product)
{
    return (term){o->x[a], is_product ? o->x[b] : NULL,      a,
                  b,       r->exponents[r->decimal ? 0 : a], r->exponents[r->decimal ? 0 : b]};
}

/* The term after `t`, in the order of product_term. The last is followed by itself. */
static inline term next_term(const model *m, const outcome *o, const reading *r, term t)
{
    if (t.b + 1 < m->variables)
        return term_of(o, r, t.y ? t.a : t.b + 1, t.b + 1, t.y);
    return !t.y ? term_of(o, r, 0, 0, true) : t.a < t.b ? term_of(o, r, t.a + 1, t.a + 1, true) : t;
}

#define EACH_TERM(j, t, m, o, r)                                                                                       \
    for (size_t j = 0, once = 1; once; once = 0) /* NOLINT(bugprone-macro-parentheses) */                              \
        for (term t = term_of(o, r, 0, 0, false); (j) < (m)->terms; (j)++, (t) = next_term(m, o, r, t))

/* A product of two doubles' digits has 106 bits, so it is formed before it is widened. */
ISORAND_INLINE isorand_scaled binary_term(term t, size_t row)
{
    const isorand_scaled x = binary_integer(t.x[row], t.x_exponent);
    if (!t.y)
        return x;
    const isorand_scaled y = binary_integer(t.y[row], t.y_exponent);
    return (isorand_scaled){(isorand_int128)(int64_t)x.digits * (int64_t)y.digits, x.shift + y.shift};
}

ISORAND_INLINE void term_of_row(size_t w, const model *m, bool decimal, term t, size_t row, uint64_t *value)
{
    if (!decimal) {
        wide_from_scaled(w, value, binary_term(t, row));
        return;
    }
    uint64_t x[MAX_WIDTH], y[MAX_WIDTH];
    wide_from_scaled(w, t.y ? x : value, (isorand_scaled){isorand_decimal_of(m, t.x[row], t.x_exponent), 0});
    if (t.y) {
        wide_from_scaled(w, y, (isorand_scaled){isorand_decimal_of(m, t.y[row], t.y_exponent), 0});
        wide_mul(w, value, x, y);
    }
}

ISORAND_INLINE void sum_term(size_t w, const model *m, bool decimal, term t, size_t row, size_t end, uint64_t *sum)
{
    enum { SHIFTS = 256, MANY = 4 * SHIFTS, MOST = 1 << 20 }; /* that many products fit 127 bits */
    uint64_t total[MAX_WIDTH], value[MAX_WIDTH];
    wide_set(w, total, 0);
    /* Many rows are first added shift by shift, so that only those sums have to be widened. */
    while (!decimal && 64 * w <= SHIFTS && end - row >= MANY) {
        isorand_int128 by_shift[SHIFTS] = {0};
        for (const size_t stop = isorand_min(row + MOST, end); row < stop; row++) {
            const isorand_scaled x = binary_term(t, row);
            by_shift[x.shift] += x.digits;
        }
        for (uint32_t shift = 0; shift < 64 * w; shift++) {
            wide_from_scaled(w, value, (isorand_scaled){by_shift[shift], shift});
            wide_add(w, total, total, value);
        }
    }
    for (; row < end; row++) {
        term_of_row(w, m, decimal, t, row, value);
        wide_add(w, total, total, value);
    }
    wide_extend(w, sum, w, total);
}

ISORAND_INLINE void sum_terms(size_t w, const model *m, const outcome *o, const reading *r, size_t row, size_t end,
                              uint64_t *terms)
{
    EACH_TERM (j, t, m, o, r)
        sum_term(w, m, r->decimal, t, row, end, terms + j * w);
}

#endif
