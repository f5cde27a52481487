#include "analysis.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#include "formats/records.h"

isorand_statistic read_statistic(const analysis_text *text)
{
    isorand_statistic statistic;
    if (!text->statistic)
        die(EXIT_USAGE, "--statistic is missing; give one such as mean or mean_diff, or see --help");
    require(isorand_parse_statistic(text->statistic, &statistic));
    return statistic;
}

/* Unpaired columns are samples of their own, which the library takes as the groups of one column. */
static void stack_columns(analysis *a)
{
    const table *t = &a->table;
    a->stacked = must_have(malloc(t->columns * t->rows * sizeof *a->stacked));
    a->stacked_groups = must_have(malloc(t->columns * t->rows * sizeof *a->stacked_groups));
    for (size_t c = 0; c < t->columns; c++) {
        memcpy(a->stacked + c * t->rows, t->values[c], t->rows * sizeof *a->stacked);
        for (uint64_t row = 0; row < t->rows; row++)
            a->stacked_groups[c * t->rows + row] = (uint32_t)c;
    }
    a->groups = (text_list){(char **)t->names, t->columns};
    a->study.columns = (const double *const *)&a->stacked;
    a->study.column_count = 1;
    a->study.rows = t->columns * t->rows;
    a->study.group = a->stacked_groups;
}

static void read_data(analysis *a, const analysis_text *text)
{
    isorand_study *s = &a->study;
    table *t = &a->table;
    const table_options *file = &text->file;
    *t = (table){file, .policy = s->nan_policy == ISORAND_NAN_OMIT    ? ALSO_OMIT_UNLABELLED
                                 : s->nan_policy == ISORAND_NAN_RAISE ? REFUSE_MISSING
                                                                      : ALLOW_MISSING_VALUES};
    t->threads = text->threads ? (unsigned)parse_unsigned("--threads", text->threads) : 0;
    text_list wanted = read_list(file->columns);
    const bool paired =
        text->paired || s->scheme >= ISORAND_SAMPLES || s->statistic == ISORAND_PEARSON || s->statistic == ISORAND_OLS;
    const bool separate =
        !paired && !file->each && !file->labels[LABEL_GROUP] && wanted.count > 1 && s->statistic >= ISORAND_MEAN_DIFF;
    if (text->paired && (file->each || wanted.count < 2))
        die(EXIT_USAGE, "--paired needs two or more --columns, without --each");
    if (separate && (file->labels[LABEL_CLUSTER] || file->labels[LABEL_STRATA]))
        die(EXIT_USAGE, "separate columns have no common %s; add --paired to draw whole rows",
            file->labels[LABEL_CLUSTER] ? "--cluster" : "--strata");
    free_texts(&wanted);
    read_table(t);
    s->columns = (const double *const *)t->values;
    s->column_count = (uint32_t)t->columns;
    s->rows = t->rows;
    s->flags |= t->from_f32 ? ISORAND_FROM_F32 : 0;
    s->group = t->labels[LABEL_GROUP].of_row;
    s->cluster = t->labels[LABEL_CLUSTER].of_row;
    s->strata = t->labels[LABEL_STRATA].of_row;
    a->groups = t->groups;
    if (separate)
        stack_columns(a);
}

void open_analysis(analysis *a, const analysis_text *text, isorand_scheme scheme)
{
    static const char *const policies[] = {"raise", "omit", "propagate", NULL}, *const alternatives[] = {
                                                                                    "two-sided", "less", "greater",
                                                                                    NULL};
    *a = (analysis){
        .study = {.scheme = scheme, .statistic = read_statistic(text), .flags = text->file.each ? ISORAND_EACH : 0},
        .share = 1};
    isorand_study *s = &a->study;
    s->nan_policy = (isorand_nan_policy)choose_word("--nan-policy", text->nan_policy, policies);
    a->alternative = (isorand_alternative)choose_word("--alternative", text->alternative, alternatives);
    a->resamples = !text->n_resamples                          ? 9999
                   : strcasecmp(text->n_resamples, "inf") == 0 ? UINT64_MAX
                                                               : parse_unsigned("--n-resamples", text->n_resamples);
    if (a->resamples == 0)
        die(EXIT_USAGE, "--n-resamples 0 gives no result; use 1 or more");
    if (!text->q != (s->statistic != ISORAND_QUANTILE))
        die(EXIT_USAGE, "--statistic quantile and --q, its level, go together");
    s->q = text->q ? parse_real("--q", text->q) : 0;
    if (text->profile)
        require(isorand_parse_profile(text->profile, &s->profile));
    if (text->seed)
        s->seed = parse_seed(text->seed);
    else if (getentropy(&s->seed, sizeof s->seed) != 0)
        die(EXIT_DEVICE, "the system gave no seed; give one with --seed");
    require(isorand_open(&a->dev, text->device ? text->device : "auto"));
    set_threads(a->dev, text->threads);
    read_data(a, text);
    const isorand_status status = isorand_study_describe(s, &a->size);
    if (status == ISORAND_EINVAL && s->group)
        die(EXIT_USAGE, "%s. The groups are %s", isorand_last_error(), listed(&a->groups));
    require(status);
    a->started = seconds_now();
}

void close_analysis(analysis *a)
{
    isorand_close(a->dev);
    free_table(&a->table);
    free(a->stacked);
    free(a->stacked_groups);
}

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
    interrupted = 1;
    signal(signal_number, SIG_DFL); /* a second one need not wait */
}

static int show_progress(void *context, uint64_t done, uint64_t count)
{
    enum { WIDTH = 30 };
    const analysis *a = context;
    const double share = a->share_done + a->share * (double)done / (double)count, seconds = seconds_now() - a->started;
    if (seconds > 0.3 && share > 0 && isatty(STDERR_FILENO))
        fprintf(stderr, "\r[%-*.*s] %3.0f%%, %.0f s left\033[K", WIDTH, (int)(share * WIDTH),
                "##############################", 100 * share, seconds * (1 - share) / share);
    return interrupted;
}

void run_analysis(analysis *a, const isorand_study *study, uint64_t count, double *values, isorand_tally *tallies)
{
    isorand_study watched = *study;
    watched.progress = show_progress;
    watched.context = a;
    void (*const before)(int) = signal(SIGINT, note_interrupt);
    const isorand_status status = (study->scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(
        a->dev, &watched, 0, count, values, tallies);
    signal(SIGINT, before);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (interrupted)
        die(128 + SIGINT, "interrupted, so there is no result; the seed was %" PRIu64, study->seed);
    require(status);
}
