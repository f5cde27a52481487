/* The analysis of kind ISORAND_WILD_ANALYSIS: its checks, its passes and its fields. stats/wild has the mathematics. */
#include "core/stats/wild/wild.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis.h"

enum { MAX_PREDICTORS = 1000, MAX_REPLICATES = 100000000 };

const scheme_def isorand_scheme_wild = {.title = "a wild cluster bootstrap", .tables = ISORAND_PAIRED, .is_test = true};

/* ---- Opening ---- */

static isorand_status check_table(const isorand_table *t)
{
    if (!t->columns || t->column_count < 2 || t->flags & ISORAND_EACH)
        return fail(ISORAND_EINVAL, "a wild cluster bootstrap needs a response and then at least one predictor");
    if (t->column_count > MAX_PREDICTORS + 1)
        return fail(ISORAND_EINVAL, "%u predictors are past the limit of %d; absorb a factor in place of its dummies",
                    t->column_count - 1, MAX_PREDICTORS);
    if (!t->cluster)
        return fail(ISORAND_EINVAL, "a wild cluster bootstrap needs the cluster of each row");
    if (t->group || t->strata)
        return fail(ISORAND_EINVAL, "a wild cluster bootstrap has no groups or strata; it can absorb a factor");
    for (uint32_t c = 0; c < t->column_count; c++)
        if (!t->columns[c] || (t->column_names && !t->column_names[c]))
            return fail(ISORAND_EINVAL, "column %u of the table, or its name, is NULL", c + 1);
    return ISORAND_OK;
}

/* A name comes before a position, so a column that is called 1 can be tested. */
static isorand_status find_tested(const isorand_table *t, const settings *s, uint32_t *column)
{
    char known[512] = "", *end;
    uint32_t matches = 0;
    *column = 1;
    for (uint32_t c = 1; s->test && t->column_names && c < t->column_count; c++) {
        isorand_list_name(known, sizeof known, t->column_names[c]);
        if (strcmp(t->column_names[c], s->test) == 0)
            *column = c, matches++;
    }
    if (matches > 1)
        return fail(ISORAND_EINVAL, "%u predictors are called '%.*s'; test one by its position", matches,
                    shown_length(s->test, 64), s->test);
    if (!s->test || matches == 1)
        return ISORAND_OK;
    const long long position = strtoll(s->test, &end, 10);
    if (end == s->test || *end != '\0' || position < 0 || position >= t->column_count - 1)
        return fail(ISORAND_EINVAL, "%s '%.*s' is none of the predictors; give a position from 0 to %u%s%.*s",
                    s->given.test, shown_length(s->test, 64), s->test, t->column_count - 2,
                    *known ? ", or one of " : "", shown_length(known, 256), known);
    *column = (uint32_t)position + 1;
    return ISORAND_OK;
}

static isorand_status count_patterns(isorand_draws *draws, const wild_model *m)
{
    const settings *s = draws->settings;
    draws->frame.units = m->clusters;
    draws->arrangements = 1;
    for (uint32_t g = 0; g < m->clusters && draws->arrangements < UINT64_MAX; g++)
        if (__builtin_mul_overflow(draws->arrangements, wild_choices(s), &draws->arrangements))
            draws->arrangements = UINT64_MAX;
    draws->is_exact = s->exact || s->n_resamples >= draws->arrangements;
    if (replicates_of(draws) <= MAX_REPLICATES)
        return ISORAND_OK;
    if (draws->is_exact)
        return fail(
            ISORAND_EINVAL,
            "%u clusters have %u^%u patterns of %s weights, and the limit is 10^8; draw a number of resamples instead",
            m->clusters, wild_choices(s), m->clusters, isorand_choice_name("distribution", s->distribution));
    return fail(ISORAND_EINVAL, "%s %" PRIu64 " is past the limit of 10^8; the interval needs every replicate kept",
                s->given.n_resamples, s->n_resamples);
}

isorand_status isorand_open_wild(isorand_analysis *a)
{
    settings *s = &a->settings;
    isorand_draws *draws;
    double *observed;
    bool has_gaps;
    TRY(check_table(&a->table));
    TRY(isorand_check_values(a, &has_gaps));
    ARENA_ALLOC(&a->memory, a->wild, 1);
    ARENA_ALLOC(&a->memory, draws, 1);
    ARENA_ALLOC(&a->memory, observed, 1);
    wild_model *m = a->wild;
    TRY(find_tested(&a->table, s, &m->tested));
    TRY(isorand_prepare_wild(m, &a->memory, s, &a->table, has_gaps));
    *draws = (isorand_draws){.settings = s, .owner = a};
    TRY(count_patterns(draws, m));
    a->longest = draws;
    m->design.enumerates = draws->is_exact;
    *observed = m->is_undefined ? (double)NAN : m->observed * m->correction;
    a->size = (isorand_analysis_size){1,        replicates_of(draws),       sizeof(curve) / sizeof(double), s->seed,
                                      observed, .is_exact = draws->is_exact};
    return ISORAND_OK;
}

/* ---- The result ---- */

typedef struct {
    double statistic, estimate, standard_error, null, pvalue, low, high, confidence_level, effective_clusters;
    uint64_t exact, n_extreme, n_total, n_resamples, n_invalid, flags;
    uint64_t n_rows, n_omitted, n_clusters, n_absorbed, n_dropped, seed, substream;
    const char *name, *method, *alternative, *distribution, *tie_rule, *design, *profile;
    char name_text[32], design_text[256];
} wild_result;

/* The fewest replicates at least as extreme as the data that leave the p-value above 1 - level. A level such as 0.9 is
 * meant as the decimal, whichever way its double was rounded. */
static uint32_t needed_to_accept(double level, uint64_t count, bool is_exact)
{
    return (uint32_t)((1 - level + 0x1p-52) * (double)(count + !is_exact)) + is_exact;
}

static isorand_status find_figures(const isorand_analysis *a, const curve *curves, isorand_tally tally, arena *scratch,
                                   wild_result *r)
{
    const wild_model *m = a->wild;
    const uint32_t count = (uint32_t)r->n_resamples, needed = needed_to_accept(r->confidence_level, count, r->exact);
    uint32_t *order;
    ARENA_ALLOC(scratch, order, count);
    r->estimate = m->estimate;
    r->standard_error = m->error / m->correction;
    r->effective_clusters = 1 / m->concentration;
    r->pvalue = (double)(r->n_extreme + !r->exact) / (double)(r->n_total + !r->exact);
    r->low = m->estimate - m->error * isorand_furthest_accepted(m, curves, count, needed, 1, order);
    r->high = m->estimate + m->error * isorand_furthest_accepted(m, curves, count, needed, -1, order);
    r->flags = (tally.invalid > 0 ? ISORAND_INVALID_REPLICATES : 0u) |
               (r->n_extreme == 0 ? ISORAND_PVALUE_IS_BOUND : 0u) |
               (isinf(r->low) || isinf(r->high) ? ISORAND_UNBOUNDED_INTERVAL : 0u);
    return ISORAND_OK;
}

static void state_design(const isorand_analysis *a, wild_result *r)
{
    const uint32_t predictors = a->table.column_count - 1;
    char constants[48] = "an intercept", dropped[48] = "", omitted[48] = "";
    if (a->table.absorb)
        snprintf(constants, sizeof constants, "%" PRIu64 " absorbed level%s", r->n_absorbed,
                 r->n_absorbed == 1 ? "" : "s");
    if (r->n_dropped > 0)
        snprintf(dropped, sizeof dropped, " (%" PRIu64 " dropped as collinear)", r->n_dropped);
    if (r->n_omitted > 0)
        snprintf(omitted, sizeof omitted, " (%" PRIu64 " omitted as missing)", r->n_omitted);
    snprintf(r->design_text, sizeof r->design_text,
             "%" PRIu64 " rows%s in %" PRIu64 " clusters; %u predictor%s%s and %s; %s weights", r->n_rows, omitted,
             r->n_clusters, predictors, predictors == 1 ? "" : "s", dropped, constants,
             a->settings.distribution == WILD_WEBB ? "Webb" : "Rademacher");
    snprintf(r->name_text, sizeof r->name_text, "predictor %u", a->wild->tested - 1);
    r->design = r->design_text;
    r->name = a->table.column_names ? a->table.column_names[a->wild->tested] : r->name_text;
}

#define FIELD(kind, member)                                                                                            \
    {                                                                                                                  \
        .name = #member, .type = ISORAND_FIELD_##kind, .data = &r->member                                              \
    }
#define END_OF_INTERVAL(member)                                                                                        \
    {                                                                                                                  \
#member, "confidence_interval", ISORAND_FIELD_REAL, .data = &r->member                                         \
    }

static void list_fields(isorand_analysis *a, const wild_result *r)
{
    const isorand_field fields[] = {FIELD(TEXT, name),           FIELD(REAL, estimate),
                                    FIELD(REAL, standard_error), FIELD(REAL, null),
                                    FIELD(REAL, statistic),      FIELD(REAL, pvalue),
                                    END_OF_INTERVAL(low),        END_OF_INTERVAL(high),
                                    FIELD(TEXT, method),         FIELD(REAL, confidence_level),
                                    FIELD(TEXT, alternative),    FIELD(TEXT, distribution),
                                    FIELD(TRUTH, exact),         FIELD(COUNT, n_extreme),
                                    FIELD(COUNT, n_total),       FIELD(COUNT, n_resamples),
                                    FIELD(COUNT, n_invalid),     FIELD(FLAGS, flags),
                                    FIELD(TEXT, tie_rule),       FIELD(TEXT, design),
                                    FIELD(COUNT, n_rows),        FIELD(COUNT, n_omitted),
                                    FIELD(COUNT, n_clusters),    FIELD(REAL, effective_clusters),
                                    FIELD(COUNT, n_absorbed),    FIELD(COUNT, n_dropped),
                                    FIELD(WIDE, seed),           FIELD(WIDE, substream),
                                    FIELD(TEXT, profile)};
    _Static_assert(sizeof fields <= sizeof a->fields, "an analysis has room for the fields");
    memcpy(a->fields, fields, sizeof fields);
    a->field_count = COUNT_OF(fields);
}

static isorand_status summarise(isorand_analysis *a, const curve *curves, uint64_t count, isorand_tally tally,
                                arena *scratch)
{
    const settings *s = &a->settings;
    const wild_model *m = a->wild;
    const double nan = (double)NAN;
    wild_result *r;
    TRY(isorand_begin_summary(a, 1));
    ARENA_ALLOC(&a->summary_memory, r, 1);
    *r = (wild_result){*a->size.observed,
                       nan,
                       nan,
                       s->null,
                       nan,
                       nan,
                       nan,
                       s->confidence_level,
                       nan,
                       .exact = a->size.is_exact,
                       .n_extreme = tally.tied + tally.greater,
                       .n_total = count - tally.invalid,
                       .n_resamples = count,
                       .n_invalid = tally.invalid,
                       .flags = ISORAND_UNDEFINED_STATISTIC,
                       .n_rows = m->rows,
                       .n_omitted = a->table.omitted + a->table.rows - m->rows,
                       .n_clusters = m->clusters,
                       .n_absorbed = a->table.absorb ? m->levels : 0,
                       .n_dropped = m->dropped,
                       .seed = s->seed,
                       .substream = s->substream,
                       .method = "inverted",
                       .alternative = isorand_choice_name("alternative", ISORAND_TWO_SIDED),
                       .distribution = isorand_choice_name("distribution", s->distribution),
                       .tie_rule = "tolerance",
                       .profile = isorand_choice_name("profile", s->profile)};
    if (!m->is_undefined)
        TRY(find_figures(a, curves, tally, scratch, r));
    state_design(a, r);
    list_fields(a, r);
    return ISORAND_OK;
}

/* ---- Running ---- */

isorand_device *isorand_gpu_for_wild(const isorand_analysis *a, isorand_device *dev)
{
    /* The host must read every sum that a GPU makes, which costs about what the CPU takes to add them itself. */
    return dev->kind == DEVICE_GPU && !a->size.is_exact ? dev : NULL;
}

static isorand_status run_range(const isorand_analysis *a, isorand_device *dev, const isorand_replicates *range,
                                isorand_tally *tally)
{
    watch w = {range->progress, range->context, range->count, .columns = 1, .panel_columns = 1};
    TRY(isorand_check_usable(dev));
    TRY(isorand_check_range(a->longest, range->first, range->count));
    if (a->wild->is_undefined) {
        tally->invalid = range->count;
        for (size_t j = 0; range->values && j < range->count; j++)
            range->values[j] = (double)NAN;
        for (size_t j = 0; range->extras && j < range->count * a->size.extras; j++)
            range->extras[j] = (double)NAN;
    } else {
        TRY(isorand_run_wild(
            dev, isorand_gpu_for_wild(a, dev),
            &(wild_request){a->wild, range->first, range->count, range->values, (curve *)range->extras, tally, &w}));
    }
    w.done = w.count;
    return isorand_report(&w);
}

/* The extras say all, so the values and tallies are not read. */
static isorand_status tally_joined(const isorand_analysis *a, const isorand_replicates *joined, isorand_tally *tally)
{
    if (!joined->extras || joined->count == 0 || joined->count > MAX_REPLICATES)
        return fail(ISORAND_EINVAL, "a wild cluster bootstrap is summarised from the extras of 1 to 10^8 replicates");
    if (a->size.is_exact && joined->count != a->size.replicates)
        return fail(ISORAND_EINVAL, "the ranges hold %" PRIu64 " patterns, and an exact test needs all %" PRIu64,
                    joined->count, a->size.replicates);
    for (const curve *c = (const curve *)joined->extras, *end = c + joined->count; c < end; c++)
        count_verdict(tally, a->wild->is_undefined ? VERDICT_INVALID : isorand_judge_curve(a->wild, c, NULL));
    return ISORAND_OK;
}

isorand_status isorand_visit_wild(const isorand_analysis *a, isorand_device *dev, isorand_analysis *summarised,
                                  isorand_replicates given, arena *scratch)
{
    isorand_tally tally = {0, 0, 0, 0};
    if (!is_all_zero(given.reserved, COUNT_OF(given.reserved)))
        return fail(ISORAND_EINVAL, "the replicates have a reserved field that is not zero; zero-initialise them");
    if (dev && summarised && !given.extras)
        ARENA_ALLOC(scratch, given.extras, given.count * a->size.extras);
    TRY(dev ? run_range(a, dev, &given, &tally) : tally_joined(a, &given, &tally));
    if (summarised)
        TRY(summarise(summarised, (const curve *)given.extras, given.count, tally, scratch));
    if (dev && given.tallies && summarised)
        *given.tallies = tally;
    else if (dev && given.tallies)
        add_tally(given.tallies, tally);
    return ISORAND_OK;
}
