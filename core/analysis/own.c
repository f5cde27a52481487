/* A statistic that the caller computes: its draws written out, and its values summarised. */
#include <stdlib.h>

#include "analysis.h"
#include "platform/float_mode.h"

isorand_status isorand_analysis_draws(const isorand_analysis *analysis, const isorand_draws **draws,
                                      isorand_units *units)
{
    if (!analysis || !draws || !units || analysis->settings.definition || analysis->wild)
        return fail(ISORAND_EINVAL, "draws are written out for an analysis that has no statistic");
    const frame *f = &analysis->longest->frame;
    *draws = analysis->longest;
    *units = (isorand_units){f->units, f->groups,      f->segments,   entries_of(*draws), (*draws)->arrangements,
                             f->order, f->unit_starts, f->group_ends, f->segment_ends,    {0}};
    return ISORAND_OK;
}

isorand_status isorand_draws_fill(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                  int64_t *entries)
{
    if (!dev || !draws || (!entries && count > 0))
        return fail(ISORAND_EINVAL, "isorand_draws_fill was given NULL");
    TRY(isorand_check_range(draws, first, count));
    uint32_t *scratch = malloc((entries_of(draws) + 2) * sizeof *scratch);
    if (!scratch)
        return fail(ISORAND_ENOMEM, "out of memory for a replicate of %" PRIu64 " entries", entries_of(draws));
    const isorand_status status = draws->settings->scheme->write_entries(dev, draws, first, count, scratch, entries);
    free(scratch);
    return status;
}

static isorand_status check_own(const isorand_own_statistic *own)
{
    if (!own || !own->observed || !(own->epsilon >= 0 && own->epsilon < 1) ||
        !is_all_zero(own->reserved, COUNT_OF(own->reserved)))
        return fail(ISORAND_EINVAL, "a statistic of your own needs its observed values, an epsilon from 0 to below 1, "
                                    "and zero in its reserved fields");
    return ISORAND_OK;
}

/* A bootstrap's replicates can all lie within a few steps of a short type, and still be no tie. */
static double tolerance_of(const isorand_own_statistic *own, size_t j, double spread, bool is_test)
{
    return isorand_tie_tolerance(own->observed[j], spread, own->conditions ? own->conditions[j] : 1, own->epsilon,
                                 is_test ? own->epsilon : fmin(own->epsilon, 0x1p-52));
}

static ISORAND_NOINLINE isorand_status own_tally(const isorand_own_statistic *own, const double *values, uint64_t count,
                                                 isorand_tally *tallies)
{
    TRY(check_own(own));
    if (!values || !tallies)
        return fail(ISORAND_EINVAL, "isorand_own_tally was given NULL");
    for (size_t j = 0; j < own->results; j++) {
        const double observed = own->observed[j],
                     relative = isfinite(observed) ? 100 * own->epsilon * fabs(observed) : 0;
        const double tolerance = own->spreads ? tolerance_of(own, j, own->spreads[j], true) : relative;
        for (uint64_t i = 0; i < count; i++)
            count_verdict(&tallies[j], by_tolerance(values[i * own->results + j], observed, tolerance));
    }
    return ISORAND_OK;
}

isorand_status isorand_own_tally(const isorand_own_statistic *own, const double *values, uint64_t count,
                                 isorand_tally *tallies)
{
    RETURN_IN_DEFAULT_MODE(own_tally(own, values, count, tallies));
}

/* Leaves result j's valid replicates in `valid`. */
static isorand_tally tally_values(const isorand_own_statistic *own, size_t j, const isorand_replicates *joined,
                                  bool is_test, double *valid)
{
    const double observed = own->observed[j];
    const bool is_defined = is_test ? !isnan(observed) : isfinite(observed);
    const size_t count = is_defined ? isorand_copy_valid(joined->values + j, own->results, joined->count, valid) : 0;
    const double spread = own->spreads ? own->spreads[j] : isorand_finite_spread(valid, count);
    return isorand_tally_by_tolerance(valid, count, joined->count, observed, tolerance_of(own, j, spread, is_test));
}

static isorand_status summarise_results(isorand_analysis *a, const isorand_own_statistic *own,
                                        const isorand_replicates *joined, const double *jackknife, arena *memory)
{
    const isorand_draws *draws = a->longest;
    const bool is_test = a->settings.scheme->is_test, has_tallies = is_test && joined->tallies;
    const interval_options how = is_test ? (interval_options){.alpha = 0} : isorand_interval_options(draws);
    double *valid, *changes;
    ARENA_ALLOC(memory, valid, has_tallies ? 0 : joined->count);
    ARENA_ALLOC(memory, changes, jackknife ? draws->frame.units : 0);
    TRY(isorand_begin_summary(a, own->results));
    for (size_t j = 0; j < own->results; j++) {
        result *r = isorand_begin_result(a, j, draws, own->observed[j], ISORAND_TIES_TOLERANCE);
        const isorand_tally tally = has_tallies ? joined->tallies[j] : tally_values(own, j, joined, is_test, valid);
        bool is_flat = false;
        if (is_test) {
            TRY(isorand_finish_test(draws, tally, r));
            continue;
        }
        for (size_t unit = 0; jackknife && unit < draws->frame.units; unit++)
            changes[unit] = jackknife[unit * own->results + j] - own->observed[j];
        if (jackknife && tally.invalid < joined->count)
            r->acceleration = isorand_acceleration_of(&draws->frame, changes, 1, &is_flat);
        isorand_finish_interval(&how, valid, tally, is_flat, r);
    }
    double *maxima = NULL;
    if (a->settings.adjust == ADJUST_MAX_T) {
        ARENA_ALLOC(memory, maxima, joined->count);
        isorand_find_own_maxima(a, own, joined, maxima);
    }
    TRY(isorand_adjust(a, maxima, joined->count));
    return isorand_end_summary(a);
}

static ISORAND_NOINLINE isorand_status summarise_own(isorand_analysis *a, const isorand_own_statistic *own,
                                                     const isorand_replicates *joined, const double *jackknife)
{
    TRY(check_own(own));
    TRY(isorand_check_joined(a, joined));
    if (a->wild)
        return fail(ISORAND_EINVAL, "a wild cluster bootstrap takes no statistic of your own");
    if (a->settings.adjust == ADJUST_MAX_T && !joined->values)
        return fail(ISORAND_EINVAL, "max-T of a statistic of your own needs all of its values to be kept");
    if (needs_jackknife(&a->settings) && !jackknife)
        return fail(ISORAND_EINVAL, "BCa needs the jackknife's values; the percentile and basic methods do not");
    arena memory = {NULL, NULL, 0};
    const isorand_status status = summarise_results(a, own, joined, jackknife, &memory);
    isorand_arena_release(&memory);
    return status;
}

isorand_status isorand_analysis_summarise_own(isorand_analysis *analysis, const isorand_own_statistic *own,
                                              const isorand_replicates *joined, const double *jackknife)
{
    RETURN_IN_DEFAULT_MODE(summarise_own(analysis, own, joined, jackknife));
}
