#include <math.h>

#include "results.h"

isorand_status isorand_finish_test(const isorand_draws *draws, isorand_tally tally, result *r)
{
    const isorand_alternative alternative = draws->settings->alternative;
    r->count_less = tally.less + tally.tied;
    r->count_greater = tally.greater + tally.tied;
    r->n_total = tally.less + tally.tied + tally.greater;
    r->n_invalid = tally.invalid;
    r->n_resamples = r->n_total + r->n_invalid;
    r->flags = isnan(r->statistic) ? ISORAND_UNDEFINED_STATISTIC : tally.invalid ? ISORAND_INVALID_REPLICATES : 0;
    if (draws->is_exact && r->n_resamples != draws->arrangements)
        return fail(ISORAND_EINVAL, "the tallies count %" PRIu64 " arrangements, and an exact test needs all %" PRIu64,
                    r->n_resamples, draws->arrangements);
    if (r->n_total == 0)
        return ISORAND_OK;
    const uint64_t reached = alternative == ISORAND_LESS      ? r->count_less
                             : alternative == ISORAND_GREATER ? r->count_greater
                                                              : isorand_min(r->count_less, r->count_greater);
    const double side = (double)(reached + !draws->is_exact) / (double)(r->n_total + !draws->is_exact);
    r->pvalue = alternative == ISORAND_TWO_SIDED ? fmin(1, 2 * side) : side;
    r->flags |= reached == 0 && !draws->is_exact ? ISORAND_PVALUE_IS_BOUND : 0;
    return ISORAND_OK;
}
