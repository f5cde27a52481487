/* The calls of statistics.h, which keep no state: each makes an analysis of its study, and takes it one step. */
#include <stdlib.h>

#include "analysis.h"
#include "platform/float_mode.h"

/* What a call asks of its study. */
typedef struct {
    enum { ANY_SCHEME, A_BOOTSTRAP, A_TEST } scheme;
    bool is_own;
    isorand_interval_method method;
    double confidence_level;
    isorand_alternative alternative;
} purpose;

static isorand_status check_study(const isorand_study *s, purpose p)
{
    if (!s)
        return fail(ISORAND_EINVAL, "the study is NULL");
    if (!isorand_scheme_def(s->scheme) || !isorand_statistic_def(s->statistic) ||
        (unsigned)s->nan_policy > ISORAND_NAN_PROPAGATE || !is_all_zero(s->reserved, COUNT_OF(s->reserved)))
        return fail(ISORAND_EINVAL, "the study has an unknown enum or reserved field; zero-initialise it");
    if (s->profile != ISORAND_V1 && s->profile != ISORAND_PHILOX)
        return fail(ISORAND_EINVAL, "statistics draw from profile v1 or philox, not %s",
                    isorand_profile_name(s->profile) ? isorand_profile_name(s->profile) : "an unknown one");
    if (!p.is_own && !(s->q >= 0 && s->q <= 1))
        return fail(ISORAND_EINVAL, "q %s must lie from 0 to 1", isorand_show(s->q).text);
    return ISORAND_OK;
}

static isorand_status set_purpose(settings *s, purpose p)
{
    if (p.scheme != ANY_SCHEME && s->scheme->is_test != (p.scheme == A_TEST))
        return fail(ISORAND_EINVAL, "the study's scheme must be %s for this call",
                    p.scheme == A_TEST ? "ISORAND_INDEPENDENT, ISORAND_SAMPLES or ISORAND_PAIRINGS"
                                       : "ISORAND_RESAMPLE");
    if ((unsigned)p.method > ISORAND_EXPANDED || (unsigned)p.alternative > ISORAND_GREATER)
        return fail(ISORAND_EINVAL, "a result needs a known method and alternative");
    if (!isgreater(p.confidence_level, 0) || !isless(p.confidence_level, 1))
        return fail(ISORAND_EINVAL, "confidence level %g must lie between 0 and 1, such as 0.95", p.confidence_level);
    s->method = p.method;
    s->confidence_level = p.confidence_level;
    s->alternative = p.alternative;
    return ISORAND_OK;
}

/* After a failure too, the analysis must be released. It asks for no replicates, so it is exact only if told. */
static ISORAND_NOINLINE isorand_status set_up(isorand_analysis *a, const isorand_study *s, purpose p)
{
    TRY(check_study(s, p));
    const statistic_def *statistic = p.is_own ? NULL : isorand_statistic_def(s->statistic);
    a->settings = (settings){
        .q = s->q,
        .exact = s->flags & ISORAND_ENUMERATE,
        .nan_policy = s->nan_policy,
        .seed = s->seed,
        .substream = s->substream,
        .profile = s->profile,
        .given = {.q = statistic && (s->statistic == ISORAND_QUANTILE || s->q != 0) ? "q" : NULL, .method = "method"},
        .definition = statistic,
        .scheme = isorand_scheme_def(s->scheme)};
    a->table = (isorand_table){s->rows,
                               s->column_count,
                               s->flags & ~(uint32_t)ISORAND_ENUMERATE,
                               p.is_own ? NULL : s->columns,
                               .group = s->group,
                               .cluster = s->cluster,
                               .strata = s->strata};
    TRY(set_purpose(&a->settings, p));
    TRY(isorand_check_settings(&a->settings));
    return isorand_lay_out(a);
}

static isorand_status open_study(isorand_analysis *a, const isorand_study *s, purpose p)
{
    RETURN_IN_DEFAULT_MODE(set_up(a, s, p));
}

static isorand_status close_study(isorand_analysis *a, isorand_status status)
{
    isorand_release_analysis(a);
    return status;
}

isorand_status isorand_study_describe(const isorand_study *study, isorand_study_size *size)
{
    isorand_analysis a = {.cohort_count = 0};
    if (!size)
        return fail(ISORAND_EINVAL, "isorand_study_describe was given NULL");
    const isorand_status status = open_study(&a, study, (purpose){.confidence_level = 0.5});
    if (status == ISORAND_OK) {
        const frame *f = &a.cohorts->draws.frame;
        *size = (isorand_study_size){
            a.size.results, f->rows / f->copies, f->units / f->copies, a.longest->arrangements, {0}};
    }
    return close_study(&a, status);
}

const char *isorand_study_device(const isorand_device *dev, const isorand_study *study)
{
    if (!dev || !study)
        return NULL;
    return dev->kind == DEVICE_AUTO || (dev->kind == DEVICE_GPU && study->flags & ISORAND_ENUMERATE) ? "cpu"
                                                                                                     : dev->info.name;
}

static isorand_status run_study(isorand_device *dev, const isorand_study *study, purpose p, isorand_replicates range)
{
    isorand_analysis a = {.cohort_count = 0};
    const isorand_status status = open_study(&a, study, p);
    if (status != ISORAND_OK)
        return close_study(&a, status);
    range.progress = study->progress;
    range.context = study->context;
    return close_study(&a, isorand_analysis_run(&a, dev, &range));
}

isorand_status isorand_bootstrap(isorand_device *dev, const isorand_study *study, uint64_t first, uint64_t count,
                                 double *values, isorand_tally *tallies)
{
    return run_study(dev, study, (purpose){A_BOOTSTRAP, .confidence_level = 0.5},
                     (isorand_replicates){first, count, values, .tallies = tallies});
}

isorand_status isorand_permutation_test(isorand_device *dev, const isorand_study *study, uint64_t first, uint64_t count,
                                        double *values, isorand_tally *tallies)
{
    return run_study(dev, study, (purpose){A_TEST, .confidence_level = 0.5},
                     (isorand_replicates){first, count, values, .tallies = tallies});
}

/* Exactly one of `intervals` and `tests` is set. */
static isorand_status copy_results(const isorand_analysis *a, isorand_status status, isorand_interval *intervals,
                                   isorand_test *tests)
{
    if (status == ISORAND_OK && !intervals && !tests)
        return fail(ISORAND_EINVAL, "there is no room for the results");
    for (size_t j = 0; status == ISORAND_OK && j < a->result_count; j++) {
        const result *r = &a->results[j];
        if (intervals)
            intervals[j] = (isorand_interval){
                r->statistic, r->standard_error,  r->bias, r->low, r->high, r->bias_correction, r->acceleration,
                r->n_invalid, (uint32_t)r->flags, r->rule, {0}};
        else
            tests[j] = (isorand_test){r->statistic,       r->pvalue,  r->count_less,
                                      r->count_greater,   r->n_total, r->n_invalid,
                                      (uint32_t)r->flags, r->rule,    {0}};
    }
    return status;
}

/* A summary writes to neither. */
static isorand_replicates joined_of(const double *values, uint64_t count, const isorand_tally *tallies)
{
    return (isorand_replicates){0, count, (double *)values, .tallies = (isorand_tally *)tallies};
}

static isorand_status summarise_study(const isorand_study *study, purpose p, isorand_replicates joined,
                                      isorand_interval *intervals, isorand_test *tests)
{
    isorand_analysis a = {.cohort_count = 0};
    isorand_status status = open_study(&a, study, p);
    if (status == ISORAND_OK)
        status = isorand_analysis_summarise(&a, &joined);
    return close_study(&a, copy_results(&a, status, intervals, tests));
}

isorand_status isorand_bootstrap_result(const isorand_study *study, const double *values, uint64_t count,
                                        const isorand_tally *tallies, isorand_interval_method method,
                                        double confidence_level, isorand_alternative alternative,
                                        isorand_interval *results)
{
    return summarise_study(study, (purpose){A_BOOTSTRAP, false, method, confidence_level, alternative},
                           joined_of(values, count, tallies), results, NULL);
}

isorand_status isorand_permutation_result(const isorand_study *study, const isorand_tally *tallies,
                                          isorand_alternative alternative, isorand_test *results)
{
    return summarise_study(study, (purpose){A_TEST, false, ISORAND_BCA, 0.5, alternative}, joined_of(NULL, 0, tallies),
                           NULL, results);
}

isorand_status isorand_draws_open(isorand_draws **draws, const isorand_study *study, isorand_units *units)
{
    if (!draws || !units)
        return fail(ISORAND_EINVAL, "isorand_draws_open was given NULL");
    *draws = NULL;
    isorand_analysis *a = calloc(1, sizeof *a);
    isorand_status status = a ? open_study(a, study, (purpose){.is_own = true, .confidence_level = 0.5})
                              : fail(ISORAND_ENOMEM, "out of memory for a study's draws");
    if (status == ISORAND_OK)
        status = isorand_analysis_draws(a, (const isorand_draws **)draws, units);
    if (status != ISORAND_OK)
        isorand_analysis_close(a);
    return status;
}

void isorand_draws_close(isorand_draws *draws)
{
    isorand_analysis_close(draws ? draws->owner : NULL);
}

/* The draws are constant, so the summary goes to an analysis of its own, which borrows their frame. */
static isorand_status summarise_draws(const isorand_draws *draws, purpose p, const isorand_own_statistic *own,
                                      isorand_replicates joined, const double *jackknife, isorand_interval *intervals,
                                      isorand_test *tests)
{
    if (!draws)
        return fail(ISORAND_EINVAL, "the draws are NULL");
    cohort borrowed = {.draws = *draws};
    isorand_analysis a = {
        .settings = *draws->settings, .cohorts = &borrowed, .cohort_count = 1, .longest = &borrowed.draws};
    borrowed.draws.settings = &a.settings;
    TRY(set_purpose(&a.settings, p));
    return close_study(&a,
                       copy_results(&a, isorand_analysis_summarise_own(&a, own, &joined, jackknife), intervals, tests));
}

isorand_status isorand_own_bootstrap_result(const isorand_draws *draws, const isorand_own_statistic *own,
                                            const double *values, uint64_t count, const double *jackknife,
                                            isorand_interval_method method, double confidence_level,
                                            isorand_alternative alternative, isorand_interval *results)
{
    return summarise_draws(draws, (purpose){A_BOOTSTRAP, true, method, confidence_level, alternative}, own,
                           joined_of(values, count, NULL), jackknife, results, NULL);
}

isorand_status isorand_own_permutation_result(const isorand_draws *draws, const isorand_own_statistic *own,
                                              const isorand_tally *tallies, isorand_alternative alternative,
                                              isorand_test *results)
{
    return summarise_draws(draws, (purpose){A_TEST, true, ISORAND_BCA, 0.5, alternative}, own,
                           joined_of(NULL, 0, tallies), NULL, NULL, results);
}
