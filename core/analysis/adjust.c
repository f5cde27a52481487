/* P-values adjusted for testing many columns. */
#include <stdlib.h>

#include "analysis.h"

void isorand_find_own_maxima(isorand_analysis *a, const isorand_own_statistic *own, const isorand_replicates *joined,
                             double *maxima)
{
    for (uint64_t r = 0; r < joined->count; r++)
        maxima[r] = -HUGE_VAL;
    for (size_t j = 0; j < own->results; j++) {
        a->results[j].condition = own->conditions ? own->conditions[j] : 1;
        for (uint64_t r = 0; r < joined->count && !isnan(own->observed[j]); r++)
            raise_maximum(a->settings.alternative, joined->values[r * own->results + j], &maxima[r]);
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A formula or a function need not centre on 0. Where a column lies far into the tail that its sign points away from,
 * it does not, and a magnitude would hide the column's effect. */
static bool is_on_wrong_side(const settings *s, const result *r)
{
    const uint64_t beyond = r->statistic > 0 ? r->count_less : r->count_greater;
    return s->alternative == ISORAND_TWO_SIDED && (s->formula || !s->definition) && 20 * beyond < r->n_total;
}

/* Westfall and Young's single step: the share of replicates whose largest statistic reaches a column's own. */
static isorand_status adjust_by_maxima(isorand_analysis *a, const double *maxima, uint64_t count)
{
    const uint64_t added = !a->longest->is_exact;
    double *sorted;
    ARENA_ALLOC(&a->summary_memory, sorted, count);
    count = isorand_copy_valid(maxima, 1, count, sorted);
    const double spread = isorand_finite_spread(sorted, count), epsilon = a->settings.is_from_f32 ? 0x1p-23 : 0x1p-52;
    qsort(sorted, count, sizeof *sorted, ascending);
    for (result *r = a->results; r < a->results + a->result_count; r++) {
        const double own = extremity(a->settings.alternative, r->statistic - r->null_centre);
        const double least = own - isorand_tie_tolerance(own, spread, r->condition, epsilon, 0x1p-52);
        uint64_t below = 0;
        for (uint64_t step = UINT64_C(1) << isorand_top_bit(count | 1); step > 0; step /= 2)
            below += below + step <= count && sorted[below + step - 1] < least ? step : 0;
        r->adjusted_pvalue = isnan(r->pvalue) ? r->pvalue : (double)(count - below + added) / (double)(count + added);
        if (is_on_wrong_side(&a->settings, r)) {
            r->adjusted_pvalue = (double)NAN;
            r->flags |= ISORAND_UNCENTRED_NULL;
        }
    }
    return ISORAND_OK;
}

/* Benjamini and Hochberg's step up. Columns without a p-value are not counted as tests. */
static isorand_status adjust_by_ranks(isorand_analysis *a)
{
    struct {
        double pvalue;
        result *r;
    } * tests;
    size_t count = 0;
    ARENA_ALLOC(&a->summary_memory, tests, a->result_count);
    for (result *r = a->results; r < a->results + a->result_count; r++) {
        r->adjusted_pvalue = tests[count].pvalue = r->pvalue;
        tests[count].r = r;
        count += isnan(r->pvalue) ? 0 : 1;
    }
    qsort(tests, count, sizeof *tests, ascending);
    double least = 1;
    for (size_t rank = count; rank > 0; rank--)
        tests[rank - 1].r->adjusted_pvalue = least = fmin(least, tests[rank - 1].pvalue * (double)count / (double)rank);
    return ISORAND_OK;
}

isorand_status isorand_adjust(isorand_analysis *a, const double *maxima, uint64_t count)
{
    if (a->settings.adjust == ADJUST_MAX_T)
        return adjust_by_maxima(a, maxima, count);
    return a->settings.adjust == ADJUST_BH ? adjust_by_ranks(a) : ISORAND_OK;
}
