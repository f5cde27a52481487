/* The names of a result's fields and flags, and the sentence that states its design. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis.h"
#include "core/stats/formula/formula.h"
#include "platform/float_mode.h"

/* In the order of their bits. */
static const struct {
    const char *name, *warning;
} flags[] = {
    {"degenerate", "every replicate equals the statistic, so the interval is a point"},
    {"zero_jackknife_variance",
     "leaving out any one unit gives the same statistic, so BCa's acceleration is taken as 0"},
    {"bca_undefined", "BCa has no interval for these replicates; try the percentile method"},
    {"extreme_quantile",
     "an end of the interval lies beyond what this many replicates can show; ask for more resamples"},
    {"invalid_replicates", "the statistic is undefined for some replicates, which were left out"},
    {"undefined_statistic", "the statistic is undefined for the data itself, through a missing value, too few rows, no "
                            "variation or a division by zero"},
    {"mostly_invalid", "the statistic is undefined for most replicates, so there is no interval; the likely cause is a "
                       "predictor, a class "
                       "or a value that only a few rows or clusters have, such as a dummy for each cluster"},
    {"infinite_replicates",
     "some replicates are infinite, and so is the standard error; an end of the interval may be too"},
    {"too_few_units", "every stratum of a group holds a single row or cluster, so nothing shows how they vary and "
                      "there is no interval; merge strata"},
    {"pvalue_is_bound",
     "no replicate was as extreme as the data, so the p-value is only an upper bound; ask for more resamples"},
    {"unbounded_interval",
     "the interval has no end on one side; a wild bootstrap needs more clusters in which the column varies, Webb's "
     "weights or more resamples, and a studentized interval needs data whose resamples all vary"},
    {"few_poisson_units",
     "a sample has fewer than 100 rows or clusters, so the percentile interval of Poisson weights may be "
     "too narrow; use the default resampling, with a row for each cluster's sums if the rows are many"},
    {"unstable_ratio", "a few replicates are huge, as when a denominator comes close to 0, so neither the standard "
                       "error nor the interval can be trusted; compare by a difference instead"},
    {"few_blocks", "the series holds fewer than five blocks, so the interval is too short; use shorter blocks if its "
                   "memory allows, or a longer series"},
    {"single_unit_strata", "some strata hold a single row or cluster, which no resample varies, so the interval is too "
                           "short if those vary more than the rest; merge them with similar strata"},
    {"uncentred_null", "the statistic's replicates do not centre on 0, so a two-sided max-T cannot judge this column; "
                       "subtract the statistic's null value, test one side, or adjust by bh"},
};

const char *isorand_flag_name(unsigned bit)
{
    return bit < COUNT_OF(flags) ? flags[bit].name : NULL;
}

const char *isorand_flag_warning(unsigned bit)
{
    return bit < COUNT_OF(flags) ? flags[bit].warning : NULL;
}

typedef struct {
    char text[1024];
} sentence;

__attribute__((format(printf, 2, 3))) static void say(sentence *s, const char *format, ...)
{
    const size_t length = strlen(s->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->text + length, sizeof s->text - length, format,
              arguments); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(arguments);
}

static bool is_paired(const isorand_table *t)
{
    return t->column_count > 1 && !(t->flags & ISORAND_EACH) && !t->group;
}

static bool are_clusters_estimated(const isorand_analysis *a)
{
    return a->whole && a->whole->are_units_estimated;
}

static void state_groups(const isorand_table *t, const frame *f, sentence *s)
{
    enum { SHOWN = 8 };
    const uint32_t groups = f->groups / f->copies;
    say(s, groups == 1 ? " of group " : " in independent groups ");
    for (size_t group = 0; group < isorand_min(groups, SHOWN); group++) {
        say(s, "%s", group > 0 ? ", " : "");
        if (t->group_names)
            say(s, "%.*s", shown_length(t->group_names[group], 64), t->group_names[group]);
        else
            say(s, "%zu", group + 1);
        if (groups > 1)
            say(s, " (%" PRIu64 " row%s)", f->group_rows[group], f->group_rows[group] == 1 ? "" : "s");
    }
    if (groups > SHOWN)
        say(s, " and %u more", groups - SHOWN);
}

static void state_design(const isorand_analysis *a, sentence *s)
{
    const isorand_table *t = &a->table;
    const frame *f = &a->cohorts->draws.frame;
    const scheme_def *scheme = a->settings.scheme;
    const uint64_t rows = a->whole ? a->whole->rows : f->rows / f->copies;
    const uint64_t omitted = a->whole ? a->whole->omitted : t->omitted + t->rows - rows;
    say(s, "%" PRIu64 " %srows", rows, is_paired(t) ? "paired " : "");
    if (t->group)
        state_groups(t, f, s);
    if (t->cluster)
        say(s, ", drawn as %s%" PRIu64 " clusters", are_clusters_estimated(a) ? "about " : "",
            a->whole ? a->whole->units : f->units / f->copies);
    if (t->strata)
        say(s, ", within %u strat%s", f->strata, f->strata == 1 ? "um" : "a");
    if (scheme->moves)
        say(s, "; %s", scheme->stacks_columns && !is_paired(t) ? "signs change" : scheme->moves);
    if (scheme->is_test && t->cluster)
        say(s, ", a whole cluster at a time");
    if (a->settings.block)
        say(s, ", %s, of length %.4g", isorand_choice_name("block_type", a->settings.block_type),
            a->settings.block_length);
    if (omitted > 0)
        say(s, " (%" PRIu64 " omitted as missing)", omitted);
    if (a->cohort_count > 1)
        say(s, "; each column omits its own missing values");
}

static void add_field(isorand_analysis *a, const char *name, isorand_field_type type, const void *data,
                      size_t step_bytes)
{
    a->fields[a->field_count++] = (isorand_field){.name = name, .type = type, .data = data, .step_bytes = step_bytes};
}

/* A field that says how a result was drawn has one value for all, unless the columns' own gaps make them differ. */
static void add_design_field(isorand_analysis *a, const char *name, isorand_field_type type, const uint64_t *data,
                             uint32_t list_length, size_t step_bytes)
{
    bool differs = false;
    for (size_t j = 1; j < a->result_count && a->cohort_count > 1; j++)
        differs |= memcmp(data, (const char *)data + j * step_bytes, isorand_max(list_length, 1) * sizeof *data) != 0;
    add_field(a, name, type, data, differs ? step_bytes : 0);
    a->fields[a->field_count - 1].list_length = list_length;
}

#define OF_RESULT(type, name) add_field(a, #name, ISORAND_FIELD_##type, &a->results->name, sizeof(result))
#define OF_DESIGN(type, name) add_design_field(a, #name, ISORAND_FIELD_##type, &a->results->name, 0, sizeof(result))
#define OF_SETTINGS(type, name) add_field(a, #name, ISORAND_FIELD_##type, &a->settings.name, 0)
#define OF_CHOICE(name) add_text(a, #name, isorand_choice_name(#name, a->settings.name))

static void add_text(isorand_analysis *a, const char *name, const char *text)
{
    a->texts[a->field_count] = text;
    add_field(a, name, ISORAND_FIELD_TEXT, &a->texts[a->field_count], 0);
}

static void add_interval_fields(isorand_analysis *a)
{
    OF_RESULT(REAL, standard_error);
    OF_RESULT(REAL, bias);
    OF_RESULT(REAL, low);
    OF_RESULT(REAL, high);
    a->fields[a->field_count - 2].parent = a->fields[a->field_count - 1].parent = "confidence_interval";
    OF_RESULT(REAL, bias_correction);
    OF_RESULT(REAL, acceleration);
    OF_CHOICE(method);
    if (a->settings.block) {
        add_field(a, "block", ISORAND_FIELD_REAL, &a->settings.block_length, 0);
        OF_CHOICE(block_type);
    }
    if (a->settings.resampling == RESAMPLING_POISSON)
        OF_CHOICE(resampling);
    OF_SETTINGS(REAL, confidence_level);
}

static void add_test_fields(isorand_analysis *a)
{
    OF_RESULT(REAL, pvalue);
    if (a->settings.adjust != ADJUST_NONE) {
        OF_RESULT(REAL, adjusted_pvalue);
        OF_CHOICE(adjust);
    }
    OF_DESIGN(TRUTH, exact);
    OF_RESULT(COUNT, count_less);
    OF_RESULT(COUNT, count_greater);
    OF_RESULT(COUNT, n_total);
    OF_CHOICE(permutation_type);
}

static void add_design_fields(isorand_analysis *a)
{
    static const uint64_t truths[] = {0, 1};
    const isorand_table *t = &a->table;
    const uint32_t stacked = a->longest->frame.groups, groups = stacked / a->longest->frame.copies;
    add_field(a, "paired", ISORAND_FIELD_TRUTH, &truths[is_paired(t)], 0);
    OF_DESIGN(COUNT, n_rows);
    OF_DESIGN(COUNT, n_omitted);
    if (t->group && t->group_names) {
        add_field(a, "groups", ISORAND_FIELD_TEXT, t->group_names, 0);
        a->fields[a->field_count - 1].list_length = groups;
    }
    if (t->group)
        add_design_field(a, "group_sizes", ISORAND_FIELD_COUNT, a->group_sizes, groups, stacked * sizeof(uint64_t));
    if (are_clusters_estimated(a))
        add_field(a, "n_clusters_estimate", ISORAND_FIELD_COUNT, &a->whole->units, 0);
    else if (t->cluster)
        OF_DESIGN(COUNT, n_clusters);
    if (t->strata)
        OF_DESIGN(COUNT, n_strata);
}

isorand_status isorand_end_summary(isorand_analysis *a)
{
    const settings *s = &a->settings;
    sentence *design;
    ARENA_ALLOC(&a->summary_memory, design, 1);
    state_design(a, design);
    if (s->statistic)
        add_text(a, "name", s->statistic);
    if (s->given.q)
        OF_SETTINGS(REAL, q);
    if (s->given.trim)
        OF_SETTINGS(REAL, trim);
    if (s->formula && !s->formula->names_groups && a->table.group &&
        a->longest->frame.groups / a->longest->frame.copies == 2)
        OF_CHOICE(contrast);
    OF_RESULT(REAL, statistic);
    (s->scheme->is_test ? add_test_fields : add_interval_fields)(a);
    OF_CHOICE(alternative);
    OF_DESIGN(COUNT, n_resamples);
    OF_RESULT(COUNT, n_invalid);
    OF_RESULT(FLAGS, flags);
    OF_RESULT(TEXT, tie_rule);
    add_text(a, "design", design->text);
    add_design_fields(a);
    OF_SETTINGS(WIDE, seed);
    OF_SETTINGS(WIDE, substream);
    OF_CHOICE(profile);
    return ISORAND_OK;
}

int isorand_analysis_field_at(const isorand_analysis *analysis, size_t index, isorand_field *field)
{
    if (!analysis || !field || index >= analysis->field_count)
        return 0;
    *field = analysis->fields[index];
    return 1;
}

static ISORAND_NOINLINE double find_number(const isorand_analysis *analysis, const char *name, uint64_t result_number)
{
    isorand_field field;
    for (size_t j = 0; name && isorand_analysis_field_at(analysis, j, &field); j++) {
        if (strcmp(field.name, name) != 0 || field.type == ISORAND_FIELD_TEXT || field.list_length > 0 ||
            result_number >= analysis->result_count)
            continue;
        const void *value = (const char *)field.data + result_number * field.step_bytes;
        return field.type == ISORAND_FIELD_REAL ? *(const double *)value : (double)*(const uint64_t *)value;
    }
    return (double)NAN;
}

/* A seed may be too long for a double, and is then rounded. */
double isorand_analysis_number(const isorand_analysis *analysis, const char *name, uint64_t result_number)
{
    const isorand_float_mode mode = isorand_enter_default_mode();
    const volatile double number = find_number(analysis, name, result_number);
    isorand_restore_mode(mode);
    return number;
}
