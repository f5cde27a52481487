/* From the exact sums of many columns to the very doubles that long integers would give, for one instruction set. */
#include "cpu/pairs.h"
#include "lines.h"

#if HAS_FUSED_MULTIPLY_ADD
#define EACH_COLUMN(c) _Pragma("GCC unroll 1") for (size_t c = 0; c < ISORAND_EXACT_COLUMNS; c++) /* NOLINT */
#define BY_PLANES(planes, function, ...)                                                                               \
    ((planes) == 1 ? function(1, __VA_ARGS__) : (planes) == 2 ? function(2, __VA_ARGS__) : function(3, __VA_ARGS__))

/* Exact: what the upper two planes' sum rounds away is an integer below 2^47. */
ISORAND_INLINE isorand_pair join_planes(size_t planes, const isorand_exact_sums *d, size_t r, size_t c)
{
    isorand_pair sum = {d->sums[planes - 1][r].reals[c] + d->constants[planes - 1].reals[c], 0};
    EACH_OF (k, planes - 1) {
        const double lower = d->sums[planes - 2 - k][r].reals[c] + d->constants[planes - 2 - k].reals[c];
        sum = exact_sum(sum.high, k == 0 ? lower : sum.low + lower);
    }
    return sum;
}

/* What a rough quotient leaves over is exact, and has at most 50 bits. So its own quotient is halfway between two
 * doubles only if it truly is, and the last addition rounds as one division would. */
ISORAND_INLINE void quotients_in(size_t planes, const isorand_exact_sums *restrict d, double divisor,
                                 const isorand_line *restrict scale, size_t count, isorand_line *restrict values)
{
    const double inverse = 1 / divisor;
    for (size_t r = 0; r < count; r++) {
        EACH_COLUMN(c)
        {
            const isorand_pair top = join_planes(planes, d, r, c);
            const double rough = planes == 1 ? 0 : top.high * inverse;
            const double rest = planes == 1 ? top.high : fma(-rough, divisor, top.high) + top.low;
            values[r].reals[c] = (rough + rest / divisor) * scale->reals[c] + 0.0; /* never -0 */
        }
    }
}

static void quotients(const isorand_exact_sums *d, double divisor, const isorand_line *scale, size_t count,
                      isorand_line *values)
{
    BY_PLANES(d->planes, quotients_in, d, divisor, scale, count, values);
}

ISORAND_INLINE void roots_in(size_t planes, bool has_squares, const isorand_exact_sums *restrict d,
                             const isorand_root_form *restrict form, size_t count, isorand_line *restrict values)
{
    const isorand_pair drag = {-form->drag.high, -form->drag.low};
    for (size_t r = 0; r < count; r++) {
        EACH_COLUMN(c)
        {
            const isorand_pair difference = join_planes(planes, d, r, c);
            const isorand_pair square = multiply_pairs(difference, difference);
            const isorand_pair top = multiply_pairs(square, (isorand_pair){form->top, 0});
            isorand_pair bottom = {form->total_high.reals[c], form->total_low.reals[c]};
            if (has_squares) {
                const isorand_pair own = exact_sum(form->squares[1][r].reals[c], form->squares[0][r].reals[c]);
                bottom = add_pairs(bottom, multiply_pairs(own, form->own));
            }
            bottom = add_pairs(bottom, multiply_pairs(square, drag));
            /* A short difference has an exact top, which may well lie halfway. */
            const double quotient = rounded_or_nan(top, square.high < 0x1p52 ? 0 : 0x1p-100 * top.high) /
                                    rounded_or_nan(bottom, form->doubt.reals[c]);
            values[r].reals[c] = copysign(sqrt(quotient), difference.high + 0.0);
        }
    }
}

static void roots(const isorand_exact_sums *d, const isorand_root_form *form, size_t count, isorand_line *values)
{
    if (form->squares[0])
        BY_PLANES(d->planes, roots_in, true, d, form, count, values);
    else
        BY_PLANES(d->planes, roots_in, false, d, form, count, values);
}

static size_t count_outside(const isorand_line *values, size_t count, const isorand_line *restrict low,
                            const isorand_line *restrict high, uint64_t *less, uint64_t *greater,
                            isorand_open_columns *restrict others)
{
    real_mask below[LINE_VECTORS] = {0}, above[LINE_VECTORS] = {0};
    size_t listed = 0;
    for (size_t r = 0; r < count; r++) {
        uint32_t columns = (1u << ISORAND_EXACT_COLUMNS) - 1;
        EACH_OF (part, LINE_VECTORS) {
            const size_t first = part * REAL_LANES;
            const real_vector v = load_reals(values[r].reals + first);
            const real_mask is_below = v<load_reals(low->reals + first), is_above = v> load_reals(high->reals + first);
            below[part] -= is_below, above[part] -= is_above;
            columns ^= bits_of_reals(is_below | is_above) << first;
        }
        others[listed] = (isorand_open_columns){(uint32_t)r, columns};
        listed += columns != 0;
    }
    EACH_OF (c, ISORAND_EXACT_COLUMNS) {
        less[c] += (uint64_t)below[c / REAL_LANES][c % REAL_LANES];
        greater[c] += (uint64_t)above[c / REAL_LANES][c % REAL_LANES];
    }
    return listed;
}

const isorand_rounding_loops ISORAND_PER_ISA(isorand_rounding_) = {quotients, roots, count_outside};
#else
const isorand_rounding_loops ISORAND_PER_ISA(isorand_rounding_) = {NULL, NULL, NULL};
#endif
