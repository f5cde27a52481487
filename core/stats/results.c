/* From replicates to intervals and p-values. */
#include <stdlib.h>

#include "backend/float_mode.h"
#include "core/profile.h"
#include "draws.h"

/* Moves the values below `bound` to the front, with no branch on them, and returns how many there are. */
static size_t partition(double *x, size_t count, double bound)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = x[i];
        x[i] = x[below];
        x[below] = value;
        below += value < bound;
    }
    return below;
}

/* Moves the k-th smallest to place k, with no larger one before it. */
static void select_kth(double *x, size_t count, size_t k)
{
    for (uint64_t random = count; count > 1;) {
        const double pivot = x[isorand_mul_high(isorand_splitmix_next(&random), count)];
        size_t below = partition(x, count, pivot);
        /* A discrete statistic has many equal values, which must be set apart to get any further. */
        if (below == 0 && k < (below = partition(x, count, nextafter(pivot, HUGE_VAL))))
            return;
        count = k < below ? below : count - below;
        if (k >= below)
            x += below, k -= below;
    }
}

/* Hyndman and Fan's type 7. */
static double quantile(double *x, size_t count, double p)
{
    const double place = (double)(count - 1) * p;
    const size_t k = (size_t)place;
    select_kth(x, count, k);
    double next = k + 1 < count ? x[k + 1] : x[k];
    for (size_t i = k + 1; i < count; i++)
        next = x[i] < next ? x[i] : next;
    return x[k] + (place - (double)k) * (next - x[k]);
}

/* Two passes around the observed value, scaled so that squares stay in range. */
static void spread(const double *x, size_t count, isorand_interval *result)
{
    double largest = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        largest = fabs(x[i] - result->statistic) > largest ? fabs(x[i] - result->statistic) : largest;
    const double scale = ldexp(1, largest > 0x1p500 ? -600 : largest < 0x1p-500 ? 600 : 0);
    for (size_t i = 0; i < count; i++)
        sum += (x[i] - result->statistic) * scale;
    const double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += ((x[i] - result->statistic) * scale - mean) * ((x[i] - result->statistic) * scale - mean);
    result->bias = mean / scale;
    result->standard_error = count > 1 ? sqrt(squares / (double)(count - 1)) / scale : (double)NAN;
}

typedef struct {
    isorand_interval_method method;
    isorand_alternative alternative;
    double alpha, z;
} interval_options;

/* One end, which is the upper one if `upper`. */
static double end_of(const interval_options *how, bool upper, double *x, size_t count, isorand_interval *result)
{
    double level = upper != (how->method == ISORAND_BASIC) ? 1 - how->alpha : how->alpha;
    if (how->method == ISORAND_BCA) {
        const double z0 = result->bias_correction, shifted = z0 + (upper ? -how->z : how->z),
                     bottom = 1 - result->acceleration * shifted;
        if (!isfinite(z0) || !(bottom > 0)) {
            result->flags |= ISORAND_BCA_UNDEFINED;
            return (double)NAN;
        }
        level = isorand_normal_cdf(z0 + shifted / bottom);
    }
    /* The slack keeps a level such as 1 - 0.975 from falling short by rounding. */
    if (fmin(level, 1 - level) * (double)(count + 1) < 1 - 1e-9)
        result->flags |= ISORAND_EXTREME_QUANTILE;
    const double q = quantile(x, count, level);
    return how->method == ISORAND_BASIC ? 2 * result->statistic - q : q;
}

static void finish_interval(const interval_options *how, double *x, size_t count, isorand_tally tally, bool flat,
                            isorand_interval *result)
{
    result->bias_correction = isorand_normal_quantile(((double)tally.less + (double)tally.tied / 2) / (double)count);
    if (tally.tied == count) {
        result->flags |= ISORAND_DEGENERATE;
        result->standard_error = result->bias = 0;
        result->low = result->high = result->statistic;
    } else {
        result->flags |= flat && how->method == ISORAND_BCA ? ISORAND_ZERO_JACKKNIFE_VARIANCE : 0;
        spread(x, count, result);
        if (how->alternative != ISORAND_LESS)
            result->low = end_of(how, false, x, count, result);
        if (how->alternative != ISORAND_GREATER)
            result->high = end_of(how, true, x, count, result);
        if (result->flags & ISORAND_BCA_UNDEFINED)
            result->low = result->high = (double)NAN;
    }
    result->low = how->alternative == ISORAND_LESS ? -(double)INFINITY : result->low;
    result->high = how->alternative == ISORAND_GREATER ? (double)INFINITY : result->high;
}

/* Copies one result's finite replicates, which lie `step` apart, and returns how many there are. */
static size_t copy_valid(const double *values, size_t step, uint64_t count, double *x)
{
    size_t valid = 0;
    for (size_t i = 0; i < count; i++) {
        x[valid] = values[i * step];
        valid += isfinite(x[valid]) != 0;
    }
    return valid;
}

static isorand_tally tally_by_tolerance(double epsilon, const double *x, size_t count, double observed)
{
    isorand_tally tally = {0, 0, 0, 0};
    for (size_t i = 0; i < count; i++)
        count_verdict(&tally, by_tolerance_of(epsilon, x[i], observed));
    return tally;
}

static uint32_t validity_flags(bool missing, uint64_t invalid)
{
    return missing ? ISORAND_UNDEFINED_STATISTIC : invalid ? ISORAND_INVALID_REPLICATES : 0;
}

static isorand_interval blank_interval(double observed, bool missing, uint64_t invalid, isorand_tie_rule rule)
{
    const double nan = (double)NAN;
    return (isorand_interval){observed, nan, nan, nan, nan, nan, nan, invalid, validity_flags(missing, invalid),
                              rule,     {0}};
}

static isorand_status intervals(model *m, const double *values, uint64_t count, const isorand_tally *tallies,
                                const interval_options *how, isorand_interval *results)
{
    const size_t result_count = (size_t)m->outcome_count * m->per_outcome;
    double *x, *changes, accelerations[MAX_VARIABLES] = {0};
    bool flat[MAX_VARIABLES] = {false};
    const bool is_bca = how->method == ISORAND_BCA;
    workspace space;
    TRY(isorand_make_workspace(m, &space));
    GRAB(m, x, count);
    GRAB(m, changes, is_bca ? (size_t)m->units * m->per_outcome : 0);
    for (size_t j = 0; j < result_count; j++) {
        const outcome *o = &m->outcomes[j / m->per_outcome];
        const size_t part = j % m->per_outcome, valid = o->missing ? 0 : copy_valid(values + j, result_count, count, x);
        const isorand_tally tally = tallies ? tallies[j] : tally_by_tolerance(0x1p-52, x, valid, o->observed[part]);
        if (tally.less + tally.tied + tally.greater != valid)
            return fail(ISORAND_EINVAL,
                        "the tallies count %" PRIu64
                        " replicates and the values hold %zu; they must come from the same ranges",
                        tally.less + tally.tied + tally.greater, valid);
        results[j] =
            blank_interval(o->observed[part], o->missing, count - valid, tallies ? o->rule : ISORAND_TIES_TOLERANCE);
        if (valid == 0)
            continue;
        if (part == 0 && is_bca)
            TRY(isorand_accelerations(m, o, &space, changes, accelerations, flat));
        results[j].acceleration = is_bca ? accelerations[part] : (double)NAN;
        finish_interval(how, x, valid, tally, flat[part], &results[j]);
    }
    return ISORAND_OK;
}

static isorand_status read_options(const isorand_study *study, bool has_pointers, uint64_t count,
                                   isorand_interval_method method, double level, isorand_alternative alternative,
                                   interval_options *how)
{
    if (!study || !has_pointers || count == 0 || (unsigned)method > ISORAND_BASIC ||
        (unsigned)alternative > ISORAND_GREATER)
        return fail(ISORAND_EINVAL, "an interval needs a study, at least one replicate, a known method and "
                                    "alternative, and room for its results");
    if (!(level > 0 && level < 1))
        return fail(ISORAND_EINVAL, "confidence level %s must lie between 0 and 1, such as 0.95",
                    isorand_show(level).text);
    const double alpha = alternative == ISORAND_TWO_SIDED ? (1 - level) / 2 : 1 - level;
    *how = (interval_options){method, alternative, alpha, isorand_normal_quantile(alpha)};
    return isorand_check_scheme(study, true);
}

static ISORAND_NOINLINE isorand_status bootstrap_result(const isorand_study *study, const double *values,
                                                        uint64_t count, const isorand_tally *tallies,
                                                        isorand_interval_method method, double level,
                                                        isorand_alternative alternative, isorand_interval *results)
{
    interval_options how;
    TRY(read_options(study, values && results, count, method, level, alternative, &how));
    model m;
    isorand_status status = isorand_observe(&m, study);
    if (status == ISORAND_OK)
        status = intervals(&m, values, count, tallies, &how, results);
    isorand_release_model(&m);
    return status;
}

isorand_status isorand_bootstrap_result(const isorand_study *study, const double *values, uint64_t count,
                                        const isorand_tally *tallies, isorand_interval_method method,
                                        double confidence_level, isorand_alternative alternative,
                                        isorand_interval *results)
{
    RETURN_IN_DEFAULT_MODE(
        bootstrap_result(study, values, count, tallies, method, confidence_level, alternative, results));
}

static isorand_status p_value(const model *m, isorand_tally t, isorand_alternative alternative, double observed,
                              bool missing, isorand_tie_rule rule, isorand_test *result)
{
    const bool exact = m->study.flags & ISORAND_ENUMERATE;
    const uint64_t total = t.less + t.tied + t.greater;
    if (exact && total + t.invalid != m->arrangements)
        return fail(ISORAND_EINVAL, "the tallies count %" PRIu64 " arrangements, and an exact test needs all %" PRIu64,
                    total + t.invalid, m->arrangements);
    const double less = (double)(t.less + t.tied + !exact) / (double)(total + !exact);
    const double greater = (double)(t.greater + t.tied + !exact) / (double)(total + !exact);
    const double p = alternative == ISORAND_LESS      ? less
                     : alternative == ISORAND_GREATER ? greater
                                                      : fmin(1, 2 * fmin(less, greater));
    *result = (isorand_test){observed,
                             total > 0 ? p : (double)NAN,
                             t.less + t.tied,
                             t.greater + t.tied,
                             total,
                             t.invalid,
                             validity_flags(missing, t.invalid),
                             rule,
                             {0}};
    return ISORAND_OK;
}

static isorand_status check_test(const isorand_study *study, bool has_pointers, isorand_alternative alternative)
{
    if (!study || !has_pointers || (unsigned)alternative > ISORAND_GREATER)
        return fail(ISORAND_EINVAL,
                    "a p-value needs a study, its tallies, a known alternative, and room for its results");
    return isorand_check_scheme(study, false);
}

static ISORAND_NOINLINE isorand_status permutation_result(const isorand_study *study, const isorand_tally *tallies,
                                                          isorand_alternative alternative, isorand_test *results)
{
    TRY(check_test(study, tallies && results, alternative));
    model m;
    isorand_status status = isorand_observe(&m, study);
    for (size_t j = 0; status == ISORAND_OK && j < m.outcome_count; j++) {
        const outcome *o = &m.outcomes[j];
        status = p_value(&m, tallies[j], alternative, o->observed[0], o->missing, o->rule, &results[j]);
    }
    isorand_release_model(&m);
    return status;
}

isorand_status isorand_permutation_result(const isorand_study *study, const isorand_tally *tallies,
                                          isorand_alternative alternative, isorand_test *results)
{
    RETURN_IN_DEFAULT_MODE(permutation_result(study, tallies, alternative, results));
}

static isorand_status check_own(const isorand_own_statistic *own)
{
    if (!own || !own->observed || !(own->epsilon >= 0 && own->epsilon < 1) ||
        (own->reserved[0] | own->reserved[1] | own->reserved[2] | own->reserved[3]))
        return fail(ISORAND_EINVAL, "a statistic of your own needs its observed values, an epsilon from 0 to below 1, "
                                    "and zero in its reserved fields");
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status own_tally(const isorand_own_statistic *own, const double *values, uint64_t count,
                                                 isorand_tally *tallies)
{
    TRY(check_own(own));
    if (!values || !tallies)
        return fail(ISORAND_EINVAL, "isorand_own_tally was given NULL");
    for (uint64_t i = 0; i < count; i++)
        for (size_t j = 0; j < own->results; j++)
            count_verdict(&tallies[j], by_tolerance_of(own->epsilon, *values++, own->observed[j]));
    return ISORAND_OK;
}

isorand_status isorand_own_tally(const isorand_own_statistic *own, const double *values, uint64_t count,
                                 isorand_tally *tallies)
{
    RETURN_IN_DEFAULT_MODE(own_tally(own, values, count, tallies));
}

static ISORAND_NOINLINE isorand_status own_bootstrap_result(const isorand_draws *draws,
                                                            const isorand_own_statistic *own, const double *values,
                                                            uint64_t count, const double *jackknife,
                                                            isorand_interval_method method, double level,
                                                            isorand_alternative alternative, isorand_interval *results)
{
    interval_options how;
    TRY(check_own(own));
    TRY(read_options(draws ? &draws->m.study : NULL, values && results, count, method, level, alternative, &how));
    if (method == ISORAND_BCA && !jackknife)
        return fail(ISORAND_EINVAL, "BCa needs the jackknife's values; the percentile and basic methods do not");
    double *x = calloc(isorand_max(count, draws->m.units), sizeof *x);
    if (!x)
        return fail(ISORAND_ENOMEM, "out of memory for %" PRIu64 " replicates", count);
    for (size_t j = 0; j < own->results; j++) {
        const double observed = own->observed[j];
        bool flat = false;
        for (size_t unit = 0; jackknife && unit < draws->m.units; unit++)
            x[unit] = jackknife[unit * own->results + j] - observed;
        const double acceleration = jackknife ? isorand_acceleration_of(&draws->m, x, &flat) : (double)NAN;
        const size_t valid = isfinite(observed) ? copy_valid(values + j, own->results, count, x) : 0;
        results[j] = blank_interval(observed, !isfinite(observed), count - valid, ISORAND_TIES_TOLERANCE);
        if (valid == 0)
            continue;
        results[j].acceleration = acceleration;
        finish_interval(&how, x, valid, tally_by_tolerance(own->epsilon, x, valid, observed), flat, &results[j]);
    }
    free(x);
    return ISORAND_OK;
}

isorand_status isorand_own_bootstrap_result(const isorand_draws *draws, const isorand_own_statistic *own,
                                            const double *values, uint64_t count, const double *jackknife,
                                            isorand_interval_method method, double confidence_level,
                                            isorand_alternative alternative, isorand_interval *results)
{
    RETURN_IN_DEFAULT_MODE(
        own_bootstrap_result(draws, own, values, count, jackknife, method, confidence_level, alternative, results));
}

static ISORAND_NOINLINE isorand_status own_permutation_result(const isorand_draws *draws,
                                                              const isorand_own_statistic *own,
                                                              const isorand_tally *tallies,
                                                              isorand_alternative alternative, isorand_test *results)
{
    TRY(check_own(own));
    TRY(check_test(draws ? &draws->m.study : NULL, tallies && results, alternative));
    for (size_t j = 0; j < own->results; j++)
        TRY(p_value(&draws->m, tallies[j], alternative, own->observed[j], isnan(own->observed[j]),
                    ISORAND_TIES_TOLERANCE, &results[j]));
    return ISORAND_OK;
}

isorand_status isorand_own_permutation_result(const isorand_draws *draws, const isorand_own_statistic *own,
                                              const isorand_tally *tallies, isorand_alternative alternative,
                                              isorand_test *results)
{
    RETURN_IN_DEFAULT_MODE(own_permutation_result(draws, own, tallies, alternative, results));
}

static ISORAND_NOINLINE isorand_status describe(const isorand_study *study, isorand_study_size *size)
{
    if (!size)
        return fail(ISORAND_EINVAL, "isorand_study_describe was given NULL");
    model m;
    const isorand_status status = isorand_lay_out(&m, study);
    const unsigned copies = m.study.scheme == ISORAND_SAMPLES ? 2 : 1;
    *size = (isorand_study_size){
        (uint64_t)m.outcome_count * m.per_outcome, m.rows / copies, m.units / copies, m.arrangements, {0}};
    isorand_release_model(&m);
    return status;
}

isorand_status isorand_study_describe(const isorand_study *study, isorand_study_size *size)
{
    RETURN_IN_DEFAULT_MODE(describe(study, size));
}
