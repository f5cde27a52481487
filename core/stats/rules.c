/* Which statistics suit which schemes and tables. */
#include "core/profile.h"
#include "model.h"

#define OF(statistic) (1u << ISORAND_##statistic)

static const struct {
    const char *name;
    uint32_t statistics;
} schemes[] = {
    [ISORAND_RESAMPLE] = {"the bootstrap", OF(WELCH_T) - 1},
    [ISORAND_INDEPENDENT] = {"an independent permutation test",
                             OF(MEAN_DIFF) | OF(MEDIAN_DIFF) | OF(WELCH_T) | OF(F_ONEWAY)},
    [ISORAND_SAMPLES] = {"a permutation test of samples",
                         OF(MEAN) | OF(MEAN_DIFF) | OF(MEDIAN_DIFF) | OF(WELCH_T) | OF(F_ONEWAY)},
    [ISORAND_PAIRINGS] = {"a permutation test of pairings", OF(PEARSON)},
};

static isorand_status check_statistic(const isorand_study *s)
{
    char known[256] = "";
    if (schemes[s->scheme].statistics >> s->statistic & 1)
        return ISORAND_OK;
    for (unsigned j = 0; isorand_statistic_name((isorand_statistic)j); j++)
        if (schemes[s->scheme].statistics >> j & 1)
            isorand_list_name(known, sizeof known, isorand_statistic_name((isorand_statistic)j));
    return fail(ISORAND_EINVAL, "%s does not take %s; it takes %s", schemes[s->scheme].name,
                isorand_statistic_name(s->statistic), known);
}

static isorand_status check_columns(const isorand_study *s)
{
    const char *name = isorand_statistic_name(s->statistic), *needs = NULL;
    const uint32_t variables = s->flags & ISORAND_EACH ? 1 : s->column_count;
    const bool compares =
        s->statistic >= ISORAND_MEAN_DIFF && s->statistic != ISORAND_PEARSON && s->statistic != ISORAND_OLS;
    if (s->statistic == ISORAND_OLS)
        needs = variables < 2 || variables > MAX_VARIABLES || s->group
                    ? "a response and 1 to 32 predictors, without groups"
                    : NULL;
    else if (s->statistic == ISORAND_PEARSON || (compares && s->scheme == ISORAND_SAMPLES))
        needs = variables != 2 || s->group ? "two paired columns, without groups" : NULL;
    else if (compares && s->scheme == ISORAND_INDEPENDENT)
        needs = variables != 1 || !s->group ? "one column with groups" : NULL;
    else if (compares)
        needs = variables != (s->group ? 1 : 2) ? "one column with two groups, or two paired columns" : NULL;
    else
        needs = variables != 1 ? "one column at a time" : NULL;
    if (needs)
        return fail(ISORAND_EINVAL, "%s needs %s; it was given %u column%s%s%s", name, needs, s->column_count,
                    s->column_count == 1 ? "" : "s", s->flags & ISORAND_EACH ? ", each alone" : "",
                    s->group ? ", with groups" : "");
    return ISORAND_OK;
}

isorand_status isorand_check_drawing(const isorand_study *s)
{
    if ((unsigned)s->scheme > ISORAND_PAIRINGS || !isorand_statistic_name(s->statistic) ||
        (unsigned)s->nan_policy > ISORAND_NAN_PROPAGATE || s->flags >= 2 * ISORAND_FROM_F32 ||
        (s->reserved[0] | s->reserved[1] | s->reserved[2] | s->reserved[3]))
        return fail(ISORAND_EINVAL, "the study has an unknown enum, flag or reserved field; zero-initialise it");
    if (s->profile != ISORAND_V1 && s->profile != ISORAND_PHILOX)
        return fail(ISORAND_EINVAL, "statistics draw from profile v1 or philox, not %s",
                    isorand_profile_name(s->profile) ? isorand_profile_name(s->profile) : "an unknown one");
    TRY(isorand_check_start(&(isorand_array){.profile = s->profile, .substream = s->substream}, false));
    if (s->rows > 1000000000 || (s->flags & ISORAND_EACH && s->rows * s->column_count > 1000000000))
        return fail(
            ISORAND_EINVAL,
            "%" PRIu64
            " rows of %u columns are too many; a study takes 10^9 rows, or 10^9 values with a result for each column",
            s->rows, s->column_count);
    if (s->scheme == ISORAND_RESAMPLE ? s->flags & ISORAND_ENUMERATE : s->cluster || s->strata)
        return fail(ISORAND_EINVAL, "%s has no %s", schemes[s->scheme].name,
                    s->scheme == ISORAND_RESAMPLE ? "exact form" : "clusters or strata; the bootstrap has");
    return ISORAND_OK;
}

isorand_status isorand_check_study(const isorand_study *s)
{
    if (!s || !s->columns || s->column_count == 0)
        return fail(ISORAND_EINVAL, "a study needs at least one column");
    for (uint32_t c = 0; c < s->column_count; c++)
        if (!s->columns[c] && s->rows > 0)
            return fail(ISORAND_EINVAL, "column %u of the study is NULL", c + 1);
    TRY(isorand_check_drawing(s));
    if (s->statistic == ISORAND_QUANTILE ? !(s->q >= 0 && s->q <= 1) : s->q != 0)
        return fail(ISORAND_EINVAL, "q %s is wrong for %s; only quantile has a level, from 0 to 1",
                    isorand_show(s->q).text, isorand_statistic_name(s->statistic));
    TRY(check_statistic(s));
    return check_columns(s);
}

isorand_status isorand_check_scheme(const isorand_study *study, bool bootstrap)
{
    if ((study->scheme == ISORAND_RESAMPLE) == bootstrap)
        return ISORAND_OK;
    return fail(ISORAND_EINVAL, "the study's scheme must be %s for this call",
                bootstrap ? "ISORAND_RESAMPLE" : "ISORAND_INDEPENDENT, ISORAND_SAMPLES or ISORAND_PAIRINGS");
}

isorand_status isorand_check_samples(const model *m)
{
    const isorand_statistic statistic = m->study.statistic;
    const char *name = isorand_statistic_name(statistic);
    if (m->study.group &&
        (statistic == ISORAND_F_ONEWAY ? m->samples < 2 : m->samples != (statistic >= ISORAND_MEAN_DIFF ? 2 : 1)))
        return fail(ISORAND_EINVAL, "%s takes %s, and the data has %u; select the groups wanted", name,
                    statistic == ISORAND_F_ONEWAY    ? "two groups or more"
                    : statistic >= ISORAND_MEAN_DIFF ? "two groups"
                                                     : "one group",
                    m->samples);
    const uint32_t least = is_bootstrap(m) || statistic == ISORAND_WELCH_T || statistic == ISORAND_PEARSON ? 2 : 1;
    for (uint32_t s = 0; s < m->samples; s++) {
        const uint32_t size = m->sample_ends[s] - start_of(m->sample_ends, s);
        if (size < least)
            return fail(ISORAND_EINVAL, "sample %u has %u %s%s, and %s of %s needs at least %u", s + 1, size,
                        m->study.cluster ? "cluster" : "row", size == 1 ? "" : "s", schemes[m->study.scheme].name, name,
                        least);
    }
    if (statistic == ISORAND_F_ONEWAY && m->rows == m->samples)
        return fail(ISORAND_EINVAL,
                    "each of the %u groups has one row, and f_oneway needs some variation within groups", m->samples);
    if ((uint64_t)m->units * m->largest_unit > UINT32_MAX)
        return fail(
            ISORAND_EINVAL,
            "%u clusters, the largest of %u rows, could give a replicate of 2^32 rows or more; it must stay below that",
            m->units, m->largest_unit);
    return ISORAND_OK;
}
