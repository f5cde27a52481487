/* Mann and Whitney's U: the pairs in which the first group's value is the larger, with ties as halves. */
#include "core/stats/scans.h"

/* A test leaves the ranks as they are, so they are found once. */
static isorand_status declare(column_set *set, arena *memory)
{
    set->is_whole = true;
    TRY(isorand_rank_variable(set, memory, 0));
    return isorand_declare_moments(set, memory, 1, 1);
}

/* The variable is twice the mean rank less 1, so 2 U is its sum less n^2. */
static void doubled_u(const totals *t, fraction *exact)
{
    const size_t w = t->encoding->width;
    const uint64_t sum = t->sums[0] << t->encoding->exponents[0];
    wide_set(w, exact->top, sum - t->rows[0] * t->rows[0]);
    wide_set(w, exact->bottom, 2);
}

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_value(t, exact, 0);
}

static double half_the_pairs(const uint64_t *rows)
{
    return (double)(rows[0] * rows[1]) / 2;
}

const statistic_def isorand_statistic_mann_whitney = {
    .name = "mann_whitney",
    .about = "Mann and Whitney's U, of two groups",
    .roles = FOR_INDEPENDENT,
    .tables = ISORAND_TWO_GROUPS,
    .declare = declare,
    .values = values,
    .fraction = doubled_u,
    .null_centre = half_the_pairs,
};
