/* What a fast run and the oracle's share: tallying one outcome of a replicate, and reporting progress. */
#ifndef ISORAND_CORE_STATS_JUDGE_H
#define ISORAND_CORE_STATS_JUDGE_H

#include "backend/float_mode.h"
#include "model.h"

/* Tallies one outcome of a replicate, given the verdict of its decimal reading if it has one. */
ISORAND_INLINE void judge_sums(const model *m, const outcome *o, int decimal_verdict, const uint64_t *record,
                               workspace *space, double *values, isorand_tally *tallies)
{
    double own[MAX_VARIABLES];
    const bool by_value = o->rule == ISORAND_TIES_TOLERANCE;
    values = values || !(by_value || is_bootstrap(m)) ? values : own; /* a bootstrap value may overflow */
    int verdict = decimal_verdict;
    if (values || !o->decimal.width) {
        const int binary_verdict = isorand_judge_moments(m, o, &o->binary, record, space, values);
        verdict = !o->decimal.width || binary_verdict == VERDICT_INVALID ? binary_verdict : verdict;
    }
    for (size_t j = 0; j < m->per_outcome; j++) {
        if (values && verdict == VERDICT_INVALID)
            values[j] = (double)NAN;
        count_verdict(&tallies[j], by_value ? by_tolerance(values[j], o->observed[j]) : verdict);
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
