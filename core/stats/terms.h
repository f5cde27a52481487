/* The terms of some rows, as exact integers. */
#ifndef ISORAND_CORE_STATS_TERMS_H
#define ISORAND_CORE_STATS_TERMS_H

#include "panel.h"

/* x / 2^exponent, which is a whole number. It has no branch, since signs and sizes follow no pattern. */
static inline isorand_scaled binary_integer(double x, int exponent)
{
    const uint64_t bits = isorand_f64_bits(x), biased = bits >> 52 & 0x7ff, negative = 0 - (bits >> 63);
    const uint64_t size = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(biased > 0) << 52;
    const int shift = (int)isorand_max(biased, 1) - 1075 - exponent, down = shift & shift >> 31;
    return (isorand_scaled){(int64_t)((size >> (-down & 63) ^ negative) - negative),
                            (uint32_t)(shift - down) & (0 - (uint32_t)(size != 0))};
}

static inline isorand_scaled integer_of(const column_set *set, const encoding *e, size_t variable, double x)
{
    return e->is_decimal ? (isorand_scaled){isorand_decimal_of(set, x, e->exponents[variable]), 0}
                         : binary_integer(x, e->exponents[variable]);
}

/* All that reading one term takes, in a form that stays in registers. */
typedef struct {
    const column_set *set;
    const double *x, *y; /* y is NULL for a variable alone */
    int x_exponent, y_exponent;
    bool is_decimal;
} term_reader;

static inline term_reader reader_of(const column_set *set, const encoding *e, size_t term_number)
{
    const term t = set->terms[term_number];
    const bool is_product = t.b != NO_VARIABLE;
    return (term_reader){set,
                         set->x[t.a],
                         is_product ? set->x[t.b] : NULL,
                         e->exponents[t.a],
                         e->exponents[is_product ? t.b : t.a],
                         e->is_decimal};
}

/* A product of two doubles' digits has 106 bits, so it is formed before it is widened. */
ISORAND_INLINE isorand_scaled binary_term(term_reader t, size_t row)
{
    const isorand_scaled x = binary_integer(t.x[row], t.x_exponent);
    if (!t.y)
        return x;
    const isorand_scaled y = binary_integer(t.y[row], t.y_exponent);
    return (isorand_scaled){(isorand_int128)(int64_t)x.digits * (int64_t)y.digits, x.shift + y.shift};
}

ISORAND_INLINE void term_of_row(size_t w, term_reader t, size_t row, uint64_t *value)
{
    if (!t.is_decimal) {
        wide_from_scaled(w, value, binary_term(t, row));
        return;
    }
    uint64_t x[MAX_WIDTH], y[MAX_WIDTH];
    const bool is_product = t.y != NULL;
    wide_from_scaled(w, is_product ? x : value, (isorand_scaled){isorand_decimal_of(t.set, t.x[row], t.x_exponent), 0});
    if (is_product) {
        wide_from_scaled(w, y, (isorand_scaled){isorand_decimal_of(t.set, t.y[row], t.y_exponent), 0});
        wide_mul(w, value, x, y);
    }
}

ISORAND_INLINE void sum_term(size_t w, term_reader t, size_t row, size_t end, uint64_t *sum)
{
    enum { SHIFTS = 256, MANY = 4 * SHIFTS, MOST = 1 << 20 }; /* that many products fit 127 bits */
    uint64_t total[MAX_WIDTH], value[MAX_WIDTH];
    wide_set(w, total, 0);
    /* Many rows are first added shift by shift, so that only those sums have to be widened. */
    while (!t.is_decimal && 64 * w <= SHIFTS && end - row >= MANY) {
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
        term_of_row(w, t, row, value);
        wide_add(w, total, total, value);
    }
    wide_extend(w, sum, w, total);
}

/* Every term's sum over some units. */
ISORAND_INLINE void sum_terms(size_t w, const column_set *set, const encoding *e, uint32_t unit, uint32_t end,
                              uint64_t *sums)
{
    for (size_t j = 0; j < set->term_count; j++)
        sum_term(w, reader_of(set, e, j), first_row_of(frame_of(set), unit), first_row_of(frame_of(set), end),
                 sums + j * w);
}

/* Joins sums of 32-bit lanes. The top limb of each of `units` units had its sign bit flipped, to make it unsigned. */
ISORAND_INLINE void join_lanes(size_t w, uint64_t *r, const uint64_t *sums, size_t limbs, uint64_t units)
{
    isorand_int128 carry = 0;
    EACH_WORD (j, w) {
        if (2 * j + 1 < limbs)
            carry += (isorand_int128)sums[2 * j] +
                     (isorand_int128)(int64_t)(sums[2 * j + 1] - (2 * j + 2 == limbs ? units << 31 : 0)) *
                         ((int64_t)1 << 32);
        else if (2 * j < limbs)
            carry += (int64_t)(sums[2 * j] - (units << 31));
        r[j] = (uint64_t)carry;
        carry >>= 64;
    }
}

/* limbs.c. Each returns false, having done nothing, where the plain way is needed or is faster. */

/* Writes one band of up to ISORAND_SPLIT_ROWS rows from `row` on, as the devices take it. */
bool isorand_split_rows(const isorand_isa *isa, const column_set *set, const encoding *e, band b, size_t row,
                        size_t count, uint32_t *limbs, size_t row_step, size_t lane_step);
/* Every term's sum over some rows. */
bool isorand_sum_by_limbs(const column_set *set, const encoding *e, size_t first, size_t end, uint64_t *sums);

#endif
