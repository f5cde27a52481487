/* Welch's t. Its fraction is t * |t|. */
#include "core/stats/statistic.h"

static isorand_status declare(column_set *set, arena *memory)
{
    set->allows_decimal_rule = true;
    set->extra_bits = 1;
    return isorand_declare_moments(set, memory, 2, 6);
}

ISORAND_INLINE void signed_square_in(size_t w, const totals *t, fraction *exact)
{
    uint64_t difference[MAX_WIDTH], second[MAX_WIDTH], spread[2][MAX_WIDTH];
    over_common_rows(w, t, difference, second);
    wide_sub(w, difference, difference, second);
    wide_mul(w, exact->top, difference, difference);
    wide_scale(w, exact->top, exact->top, (t->rows[0] - 1) * (t->rows[1] - 1));
    wide_negate_if(w, exact->top, exact->top, wide_sign(w, difference) < 0);
    for (size_t group = 0; group < 2; group++) {
        const uint64_t other = t->rows[1 - group];
        centred(w, spread[group], t, group, 0, 0);
        wide_scale(w, spread[group], spread[group], other * other);
        wide_scale(w, spread[group], spread[group], other - 1);
    }
    wide_add(w, exact->bottom, spread[0], spread[1]);
}
FRACTION_BY_WIDTH(signed_square)

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_root(t, exact, 0);
}

/* About the mean of all the rows, the groups' sums are D / N and its negative. */
static sum_contrast as_contrast(const uint64_t *rows)
{
    const isorand_int128 n1 = rows[0], n2 = rows[1], first = n2 * n2 * (n2 - 1), second = n1 * n1 * (n1 - 1);
    return (sum_contrast){.first = (int64_t)n2,
                          .second = -(int64_t)n1,
                          .top = (n1 - 1) * (n2 - 1),
                          .total = second * n2,
                          .own = first * n1 - second * n2,
                          .drag = first + second};
}

const statistic_def isorand_statistic_welch_t = {
    .name = "welch_t",
    .about = "Welch's t, of two groups or two columns",
    .roles = FOR_INDEPENDENT | FOR_SAMPLES,
    .tables = ISORAND_TWO_GROUPS | ISORAND_PAIRED,
    .least_rows = 2,
    .declare = declare,
    .values = values,
    .fraction = signed_square,
    .null_spread = 1,
    .contrast = as_contrast,
};
