/* What a fast run and the oracle's share: tallying one outcome of a replicate, and reporting progress. */
#ifndef ISORAND_CORE_STATS_JUDGE_H
#define ISORAND_CORE_STATS_JUDGE_H

#include "backend/float_mode.h"
#include "model.h"

/* Where a replicate's values go. Without a place from the caller, they are needed if they decide ties, and in a
 * bootstrap, where one may overflow. */
ISORAND_INLINE double *values_for(const model *m, const outcome *o, double *values, double *own)
{
    return values || !(o->rule == ISORAND_TIES_TOLERANCE || is_bootstrap(m)) ? values : own;
}

/* Tallies one outcome of a replicate, from the verdicts of its two readings. */
ISORAND_INLINE void tally_sums(const model *m, const outcome *o, int decimal, int binary, double *values,
                               isorand_tally *tallies)
{
    const int verdict = !o->decimal.width || binary == VERDICT_INVALID ? binary : decimal;
    for (size_t j = 0; j < m->per_outcome; j++) {
        if (values && verdict == VERDICT_INVALID)
            values[j] = (double)NAN;
        count_verdict(&tallies[j],
                      values && o->rule == ISORAND_TIES_TOLERANCE ? by_tolerance(values[j], o->observed[j]) : verdict);
    }
}

ISORAND_INLINE void judge_brackets(const model *m, const outcome *o, const bracket *brackets, double *values,
                                   isorand_tally *tally)
{
    const double value = isorand_order_value(m, brackets);
    const int verdict = isorand_judge_order(m, o, brackets, value);
    if (values)
        *values = verdict == VERDICT_INVALID ? (double)NAN : value;
    count_verdict(tally, verdict);
}

ISORAND_INLINE void judge_missing(const model *m, double *values, isorand_tally *tallies)
{
    for (size_t j = 0; j < m->per_outcome; j++) {
        if (values)
            values[j] = (double)NAN;
        tallies[j].invalid++;
    }
}

static inline isorand_status report_progress(const model *m, uint64_t done, uint64_t count)
{
    if (m->study.progress && isorand_called_back(m->study.progress(m->study.context, done, count)) != 0)
        return fail(ISORAND_ECANCELLED, "cancelled after %" PRIu64 " of %" PRIu64 " replicates", done, count);
    return ISORAND_OK;
}

#endif
