/* Checks a table against the settings, and finds which of its columns share their draws. All do, unless each omits
 * missing values of its own: then a column is drawn as it would be alone, which depends on how many rows it has left.
 */
#include <stdio.h>
#include <string.h>

#include "analysis.h"
#include "core/stats/formula/formula.h"

enum { MAX_ROWS = 1000000000 };
#define MAX_TEST_RESAMPLES UINT64_C(1000000000000)

static uint32_t tables_of(const settings *s)
{
    return s->scheme->tables & (s->definition ? s->definition->tables : ~0u);
}

static isorand_status check_size(const isorand_table *t)
{
    if (t->flags & ~(uint32_t)(ISORAND_EACH | ISORAND_FROM_F32) || !is_all_zero(t->reserved, COUNT_OF(t->reserved)))
        return fail(ISORAND_EINVAL, "the table has an unknown flag or reserved field; zero-initialise it");
    if (t->rows > MAX_ROWS || (t->flags & ISORAND_EACH && t->rows * t->column_count > MAX_ROWS))
        return fail(ISORAND_EINVAL,
                    "%" PRIu64 " rows of %u columns are too many; a study takes 10^9 rows, or 10^9 values with a "
                    "result for each column",
                    t->rows, t->column_count);
    return ISORAND_OK;
}

static isorand_status check_limits(const isorand_table *t, const settings *s)
{
    TRY(check_size(t));
    if (t->absorb)
        return fail(ISORAND_EINVAL, "%s absorbs no factor; only a wild cluster bootstrap does", s->scheme->title);
    if ((t->cluster && !s->scheme->takes_clusters) || (t->strata && !s->scheme->takes_strata))
        return fail(ISORAND_EINVAL, "%s has no %s", s->scheme->title,
                    s->scheme->takes_clusters ? "strata" : "clusters or strata");
    if (s->exact && !s->scheme->exact)
        return fail(ISORAND_EINVAL, "%s has no exact form", s->scheme->title);
    return ISORAND_OK;
}

static isorand_status check_columns(const isorand_table *t, const settings *s)
{
    const statistic_def *statistic = s->definition;
    if (!t->columns || t->column_count == 0)
        return fail(ISORAND_EINVAL, "a study needs at least one column");
    for (uint32_t c = 0; c < t->column_count; c++)
        if (!t->columns[c] && t->rows > 0)
            return fail(ISORAND_EINVAL, "column %u of the study is NULL", c + 1);
    const uint32_t tables = tables_of(s), variables = t->flags & ISORAND_EACH ? 1 : t->column_count;
    const bool moves_two = s->scheme->stacks_columns || s->scheme->fixes_first_column;
    const uint32_t least =
                       moves_two ? 2 + statistic->shared_columns : (uint32_t)isorand_max(statistic->least_paired, 2),
                   most = moves_two ? least : (uint32_t)isorand_max(statistic->most_paired, least);
    const bool takes_groups = tables & (ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS);
    const bool pairs_fit = t->group ? takes_groups && statistic->takes_whole_rows : tables & ISORAND_PAIRED;
    if (variables == 1 ? tables & ISORAND_ONE_SAMPLE || (takes_groups && t->group)
                       : pairs_fit && variables >= least && variables <= most)
        return ISORAND_OK;
    if (statistic->takes_whole_rows && takes_groups && !t->group && !(tables & ISORAND_PAIRED))
        return fail(ISORAND_EINVAL,
                    "%s needs groups; to swap or reorder paired columns, choose another permutation type",
                    s->scheme->title);
    char paired[64] = "two paired columns";
    if (most > 2)
        snprintf(paired, sizeof paired, least < most ? "%u to %u paired columns" : "%u paired columns", least, most);
    return fail(ISORAND_EINVAL, "%s needs %s%s%s; it was given %u column%s%s%s", statistic->name,
                takes_groups                  ? "one column with groups"
                : tables & ISORAND_ONE_SAMPLE ? "one column at a time"
                                              : "",
                tables & ISORAND_PAIRED && tables != ISORAND_PAIRED ? ", or " : "",
                tables & ISORAND_PAIRED ? paired : "", t->column_count, t->column_count == 1 ? "" : "s",
                t->flags & ISORAND_EACH ? ", each alone" : "", t->group ? ", with groups" : "");
}

isorand_status isorand_check_groups(const isorand_draws *draws)
{
    const settings *s = draws->settings;
    const frame *f = &draws->frame;
    const uint32_t tables = tables_of(s), groups = f->groups / f->copies;
    const uint32_t fitting = groups == 1   ? ISORAND_ONE_SAMPLE | ISORAND_PAIRED
                             : groups == 2 ? ISORAND_TWO_GROUPS
                                           : ISORAND_MANY_GROUPS;
    const bool lacks_groups = groups == 1 && s->definition && draws->has_groups && !(tables & ISORAND_ONE_SAMPLE);
    if (!(tables & fitting) || lacks_groups)
        return fail(ISORAND_EINVAL, "%s takes %s, and the data has %u; select the groups wanted%s",
                    s->definition ? s->definition->name : s->scheme->title,
                    tables & ISORAND_MANY_GROUPS  ? "two groups or more"
                    : tables & ISORAND_TWO_GROUPS ? "two groups"
                                                  : "one group",
                    groups,
                    tables & ISORAND_ONE_SAMPLE && groups == 2
                        ? ", or compare the two with mean_diff or a formula such as mean(x)"
                        : "");
    const uint32_t least =
        (uint32_t)isorand_max(s->scheme->is_test ? 1 : 2, s->definition ? s->definition->least_rows : 0);
    for (uint32_t group = 0; group < f->groups; group++) {
        const uint32_t size = size_of(f->group_ends, group);
        if (size < least)
            return fail(ISORAND_EINVAL, "sample %u has %u %s%s, and %s of %s needs at least %u", group + 1, size,
                        f->unit_starts ? "cluster" : "row", size == 1 ? "" : "s", s->scheme->title,
                        s->definition ? s->definition->name : "a statistic", least);
    }
    if (!s->scheme->most_weight && (uint64_t)f->units * f->largest_unit > UINT32_MAX)
        return fail(ISORAND_EINVAL,
                    "%u clusters, the largest of %u rows, could give a replicate of 2^32 rows or more; it must stay "
                    "below that",
                    f->units, f->largest_unit);
    return ISORAND_OK;
}

static isorand_status count_replicates(isorand_draws *draws)
{
    const settings *s = draws->settings;
    double log10_count;
    if (!s->scheme->exact)
        return ISORAND_OK;
    draws->arrangements = s->scheme->exact->count(draws, &log10_count);
    draws->is_exact = s->exact || s->n_resamples >= draws->arrangements;
    if (draws->is_exact && s->adjust == ADJUST_MAX_T && draws->owner->cohort_count > 1)
        return fail(ISORAND_EINVAL,
                    "max-T needs the same replicates for all columns, and one with missing values has only %" PRIu64
                    " arrangements; ask for fewer resamples, or leave such columns out",
                    draws->arrangements);
    if (!draws->is_exact && s->n_resamples > MAX_TEST_RESAMPLES)
        return fail(ISORAND_EINVAL, "%s %" PRIu64 " is past the limit of 10^12", s->given.n_resamples, s->n_resamples);
    if (!draws->is_exact || draws->arrangements <= ISORAND_MAX_ARRANGEMENTS)
        return ISORAND_OK;
    char count[64];
    if (draws->arrangements < UINT64_MAX)
        snprintf(count, sizeof count, "%" PRIu64, draws->arrangements);
    else
        snprintf(count, sizeof count, "about %.2fe%.0f", pow(10, log10_count - floor(log10_count)), floor(log10_count));
    return fail(ISORAND_EINVAL,
                "an exact test would visit %s arrangements, and the limit is %" PRIu64
                "; draw a number of resamples instead",
                count, ISORAND_MAX_ARRANGEMENTS);
}

static isorand_status build_draws(isorand_draws *draws, isorand_analysis *a, arena *memory, const double *const *gappy,
                                  size_t gappy_count)
{
    const settings *s = &a->settings;
    *draws = (isorand_draws){.settings = s, .has_groups = a->table.group != NULL, .owner = a};
    TRY(isorand_build_frame(&draws->frame, memory, &a->table, gappy, gappy_count));
    if (a->table.cluster && !s->scheme->most_weight) /* a keyed weight is the same in both groups */
        TRY(isorand_check_groups_apart(&draws->frame, memory, &a->table));
    if (s->scheme->stacks_columns && s->definition && draws->frame.groups == 1)
        isorand_stack_frame(&draws->frame);
    return ISORAND_OK;
}

/* Checks the draws, and gives them what their scheme needs. */
static isorand_status complete_draws(isorand_draws *draws, arena *memory)
{
    const scheme_def *scheme = draws->settings->scheme;
    if (!draws->settings->groups_of_whole)
        TRY(isorand_check_groups(draws));
    return scheme->prepare ? scheme->prepare(draws, &draws->owner->table, memory) : ISORAND_OK;
}

static bool same_draws(const isorand_draws *a, const isorand_draws *b)
{
    return isorand_same_shape(&a->frame, &b->frame) && a->rule_data_count == b->rule_data_count &&
           (!a->rule_data || memcmp(a->rule_data, b->rule_data, a->rule_data_count * sizeof *a->rule_data) == 0);
}

/* Lists the columns, those with a missing value last. */
static isorand_status find_gaps(const isorand_table *t, const settings *s, uint32_t *columns, uint32_t *complete)
{
    uint64_t first_row = t->rows, first_column = 0, gappy = t->column_count;
    for (uint32_t c = 0; c < t->column_count; c++) {
        uint64_t exponents = 0; /* bit 11 is set where one is all ones */
        for (const double *x = t->columns[c], *end = x + t->rows; x < end; x++)
            exponents |= (isorand_f64_bits(*x) >> 52 & 0x7ff) + 1;
        columns[exponents >> 11 ? --gappy : (*complete)++] = c;
        for (uint64_t row = 0; exponents >> 11 && row < t->rows; row++) {
            if (isinf(t->columns[c][row]))
                return fail(ISORAND_EINVAL, "column %u, row %" PRIu64 " is infinite; values must be finite", c + 1,
                            row + 1);
            if (row < first_row && isnan(t->columns[c][row]))
                first_row = row, first_column = c;
        }
    }
    if (first_row < t->rows && s->nan_policy == ISORAND_NAN_RAISE)
        return fail(ISORAND_EINVAL,
                    "column %" PRIu64 ", row %" PRIu64 " is missing; a nan policy of omit drops such rows",
                    first_column + 1, first_row + 1);
    return ISORAND_OK;
}

isorand_status isorand_check_values(isorand_analysis *a, bool *has_gaps)
{
    uint32_t *columns, complete = 0;
    TRY(check_size(&a->table));
    ARENA_ALLOC(&a->memory, columns, a->table.column_count);
    TRY(find_gaps(&a->table, &a->settings, columns, &complete));
    *has_gaps = complete < a->table.column_count;
    return ISORAND_OK;
}

/* An open hash table of the cohorts' shapes. A slot holds 1 + a cohort's number. */
typedef struct {
    uint32_t *slots;
    size_t slot_count;
    cohort **cohorts;
} cohort_index;

static isorand_status find_cohort(isorand_analysis *a, cohort_index *index, uint32_t column, uint32_t *number)
{
    arena own = {NULL, NULL, 0};
    isorand_draws draws;
    isorand_status status = build_draws(&draws, a, &own, a->table.columns + column, 1);
    const isorand_status usable = status == ISORAND_OK ? complete_draws(&draws, &own) : status;
    status = usable == ISORAND_EINVAL && status == ISORAND_OK ? ISORAND_OK : usable;
    size_t slot = status == ISORAND_OK
                      ? isorand_hash_shape(&draws.frame, draws.rule_data, draws.rule_data_count) % index->slot_count
                      : 0;
    while (status == ISORAND_OK && index->slots[slot] &&
           !same_draws(&draws, &index->cohorts[index->slots[slot] - 1]->draws))
        slot = (slot + 1) % index->slot_count;
    if (status != ISORAND_OK || index->slots[slot]) {
        *number = index->slots[slot] - 1;
        isorand_arena_release(&own);
        return status;
    }
    isorand_arena_adopt(&a->memory, &own);
    cohort *c;
    ARENA_ALLOC(&a->memory, c, 1);
    *c = (cohort){.draws = draws, .omits_alone = true, .is_too_small = usable != ISORAND_OK};
    index->cohorts[ *number = a->cohort_count++] = c;
    index->slots[slot] = a->cohort_count;
    return c->is_too_small ? ISORAND_OK : count_replicates(&c->draws);
}

/* Splits the gappy columns off the first cohort, which has all the rows. */
static isorand_status add_cohorts(isorand_analysis *a, arena *scratch, uint32_t complete)
{
    cohort *whole = a->cohorts;
    const uint32_t gappy = whole->column_count - complete, *columns = whole->columns + complete;
    cohort_index index = {.slot_count = 2 * (size_t)gappy + 1};
    uint32_t *numbers, *listed;
    ARENA_ALLOC(scratch, index.slots, index.slot_count);
    ARENA_ALLOC(scratch, index.cohorts, gappy + 1); // NOLINT(bugprone-sizeof-expression)
    ARENA_ALLOC(scratch, numbers, gappy);
    index.cohorts[0] = whole;
    whole->column_count = complete;
    for (uint32_t j = 0; j < gappy; j++) {
        TRY(find_cohort(a, &index, columns[j], &numbers[j]));
        index.cohorts[numbers[j]]->column_count++;
    }
    ARENA_ALLOC(&a->memory, listed, gappy);
    ARENA_ALLOC(&a->memory, a->cohorts, a->cohort_count);
    a->cohorts[0] = *whole;
    for (uint32_t j = 1; j < a->cohort_count; listed += index.cohorts[j++]->column_count) {
        a->cohorts[j] = *index.cohorts[j];
        a->cohorts[j].columns = listed;
        a->cohorts[j].column_count = 0;
    }
    for (uint32_t j = gappy; j-- > 0;)
        a->cohorts[numbers[j]].columns[a->cohorts[numbers[j]].column_count++] = columns[j];
    return ISORAND_OK;
}

static isorand_status lay_out_own(isorand_analysis *a, isorand_draws *draws)
{
    const isorand_table *t = &a->table;
    const scheme_def *scheme = a->settings.scheme;
    const bool by_columns = scheme->is_test && !(scheme->tables & ISORAND_TWO_GROUPS);
    if (scheme->settle)
        TRY(scheme->settle(&a->settings, t));
    if (by_columns && t->cluster)
        return fail(ISORAND_EINVAL, "%s takes clusters only for a named statistic or a formula, and not for a function",
                    scheme->title);
    if (by_columns && (t->group || t->column_count == 0 || t->column_count > MAX_GROUPS))
        return fail(ISORAND_EINVAL, "%s of a function takes 1 to %d columns, without groups", scheme->title,
                    MAX_GROUPS);
    TRY(build_draws(draws, a, &a->memory, NULL, 0));
    draws->own_columns = by_columns ? (uint32_t)isorand_max(t->column_count, scheme->stacks_columns ? 2 : 1) : 1;
    TRY(complete_draws(draws, &a->memory));
    return count_replicates(draws);
}

static isorand_status lay_out_columns(isorand_analysis *a, cohort *whole)
{
    const isorand_table *t = &a->table;
    const bool is_each = t->flags & ISORAND_EACH && t->column_count > 1;
    uint32_t complete = 0;
    TRY(check_columns(t, &a->settings));
    if (a->settings.formula)
        TRY(isorand_bind_formula(a->settings.formula, &a->memory, t, &a->settings));
    ARENA_ALLOC(&a->memory, whole->columns, t->column_count);
    TRY(find_gaps(t, &a->settings, whole->columns, &complete));
    if (a->settings.scheme->settle)
        TRY(a->settings.scheme->settle(&a->settings, t));
    const bool omits = complete < t->column_count && a->settings.nan_policy == ISORAND_NAN_OMIT;
    whole->column_count = is_each ? t->column_count : 1;
    whole->columns[0] = is_each ? whole->columns[0] : 0;
    TRY(build_draws(&whole->draws, a, &a->memory, t->columns, omits && !is_each ? t->column_count : 0));
    TRY(complete_draws(&whole->draws, &a->memory));
    a->size.results = is_each || a->settings.definition->has_coefficients ? t->column_count : 1;
    if (!omits || !is_each)
        return count_replicates(&whole->draws);
    if (complete > 0)
        TRY(count_replicates(&whole->draws));
    arena scratch = {NULL, NULL, 0};
    const isorand_status status = add_cohorts(a, &scratch, complete);
    isorand_arena_release(&scratch);
    return status;
}

isorand_status isorand_lay_out(isorand_analysis *a)
{
    settings *s = &a->settings;
    if (a->table.strata && s->scheme->with_strata)
        s->scheme = s->scheme->with_strata;
    TRY(check_limits(&a->table, s));
    s->is_from_f32 = a->table.flags & ISORAND_FROM_F32;
    if (!s->given.method && (a->table.cluster || a->table.strata))
        s->method = ISORAND_EXPANDED;
    ARENA_ALLOC(&a->memory, a->cohorts, 1);
    a->cohort_count = 1;
    TRY(s->definition ? lay_out_columns(a, a->cohorts) : lay_out_own(a, &a->cohorts->draws));
    a->size.seed = s->seed;
    a->size.extras = s->adjust == ADJUST_MAX_T         ? s->definition != NULL
                     : s->method == METHOD_STUDENTIZED ? a->size.results
                                                       : 0;
    a->size.needs_jackknife = needs_jackknife(s);
    a->longest = &a->cohorts->draws;
    for (const cohort *c = a->cohorts; c < a->cohorts + a->cohort_count; c++) {
        /* A column that is drawn at random takes more replicates than any that is enumerated beside it. */
        const uint64_t length = c->draws.is_exact ? c->draws.arrangements : UINT64_MAX;
        if ((c->column_count > 0 || !s->definition) && !c->is_too_small && length > a->size.replicates) {
            a->size.replicates = length;
            a->longest = &c->draws;
        }
    }
    a->size.replicates = isorand_min(replicates_of(a->longest), MAX_TEST_RESAMPLES);
    a->size.is_exact = a->longest->is_exact;
    return ISORAND_OK;
}
