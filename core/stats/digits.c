/* Exact sums in vectors: an integer is split into digits that are doubles, short enough to add without rounding. */
#include <stdlib.h>

#include "terms.h"

static bool has_plain_moments(const column_set *set)
{
    return set->variable_count == 1 && set->terms[0].b == NO_VARIABLE &&
           (set->term_count == 1 || (set->term_count == 2 && set->terms[1].b == 0));
}

ISORAND_INLINE void join_digits(size_t w, const double *digits, uint32_t count, uint32_t digit_bits, uint64_t *sum)
{
    uint64_t part[MAX_WIDTH];
    wide_set(w, sum, 0);
    for (uint32_t j = 0; j < count; j++) {
        const int64_t digit = (int64_t)far_value(digits[j], -(int)(j * digit_bits));
        wide_from_scaled(w, part, (isorand_scaled){digit, digit ? j * digit_bits : 0});
        wide_add(w, sum, sum, part);
    }
}

bool isorand_sum_by_digits(const column_set *set, const encoding *e, const uint8_t *weights, size_t first, size_t end,
                           uint64_t *sums)
{
    const isorand_isa *isa = set->isa;
    if (!isa || !isa->column->add_digits || !has_plain_moments(set) || (!e->is_decimal && abs(e->exponents[0]) > 900))
        return false;
    /* The weights add up to no more than the rows, and a square is added in two parts. */
    const uint32_t bits = e->bits[0], digit_bits = (uint32_t)isorand_min(51 - bits_of(end - first), 50);
    const isorand_digit_plan plan = {
        .scale = e->is_decimal ? isorand_whole_decimals(set) : far_value(1, -e->exponents[0]),
        .rounds = e->is_decimal,
        .digit_bits = digit_bits,
        .digits = (bits + digit_bits - 1) / digit_bits,
        .square_digits = set->term_count == 2 ? (2 * bits + digit_bits - 1) / digit_bits : 0};
    double of_values[ISORAND_MOST_DIGITS], of_squares[ISORAND_MOST_DIGITS];
    if (plan.scale == 0 || isorand_max(plan.digits, plan.square_digits) > ISORAND_MOST_DIGITS)
        return false;
    isa->column->add_digits(set->x[0] + first, weights ? weights + first : NULL, end - first, &plan, of_values,
                            of_squares);
    BY_WIDTH(e->width, join_digits, of_values, plan.digits, digit_bits, sums);
    if (plan.square_digits > 0)
        BY_WIDTH(e->width, join_digits, of_squares, plan.square_digits, digit_bits, sums + e->width);
    return true;
}
