#include "analysis.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/records.h"

enum { MOST_KEPT_REPLICATES = 1000000 };

/* Whether the columns are samples of their own. It refuses the options that cannot go with that, or with pairs. */
static bool has_separate_columns(const analysis_request *r, const isorand_statistic_info *statistic)
{
    const table_options *file = &r->file;
    text_list names = read_list(file->columns);
    const bool several = names.count > 1 && !file->each;
    const bool takes_groups = statistic->tables & (ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS);
    free_texts(&names);
    if (statistic->is_formula && file->columns && !file->each)
        die(EXIT_USAGE,
            "a formula names its own columns; leave --columns out, or add --each to apply it to each of them");
    if (statistic->is_formula)
        return false;
    if (r->paired && !several)
        die(EXIT_USAGE, "--paired needs two or more --columns, without --each");
    if (r->paired && takes_groups && !(statistic->tables & ISORAND_PAIRED))
        die(EXIT_USAGE,
            "--paired does not go with this way of resampling %s; a test of pairs is --permutation-type samples",
            statistic->name);
    const bool separate = several && takes_groups && !r->paired && !file->labels[LABEL_GROUP];
    if (separate && (file->labels[LABEL_CLUSTER] || file->labels[LABEL_STRATA]))
        die(EXIT_USAGE, "separate columns have no common %s; add --paired to draw whole rows",
            file->labels[LABEL_CLUSTER] ? "--cluster" : "--strata");
    return separate;
}

/* The library takes separate samples as the groups of one column. */
static void stack_columns(analysis_data *d)
{
    const table *t = &d->file;
    d->stacked = must_have(malloc(t->columns * t->rows * sizeof *d->stacked));
    d->stacked_groups = must_have(malloc(t->columns * t->rows * sizeof *d->stacked_groups));
    for (size_t c = 0; c < t->columns; c++) {
        memcpy(d->stacked + c * t->rows, t->values[c], t->rows * sizeof *d->stacked);
        for (uint64_t row = 0; row < t->rows; row++)
            d->stacked_groups[c * t->rows + row] = (uint32_t)c;
    }
    d->view = (isorand_table){
        t->columns * t->rows,   1, d->view.flags, (const double *const *)&d->stacked, .group = d->stacked_groups,
        .group_names = t->names};
}

static const uint32_t *labels_at_hand(const table *t, int kind)
{
    return t->labels[kind].of_row ? t->labels[kind].of_row + t->passed_rows : NULL;
}

void view_rows(analysis_data *d, const analysis_request *r)
{
    const table *t = &d->file;
    d->columns = d->columns ? d->columns : (const double **)must_have(calloc(t->columns, sizeof *d->columns));
    for (size_t c = 0; c < t->columns; c++)
        d->columns[c] = t->values[c] + t->passed_rows;
    d->view = (isorand_table){.rows = t->rows - t->passed_rows,
                              .column_count = (uint32_t)t->columns,
                              .flags = (r->file.each ? ISORAND_EACH : 0u) | (t->from_f32 ? ISORAND_FROM_F32 : 0u),
                              .columns = d->columns,
                              .column_names = t->names,
                              .group = labels_at_hand(t, LABEL_GROUP),
                              .group_names = (const char *const *)t->groups.items,
                              .cluster = labels_at_hand(t, LABEL_CLUSTER),
                              .strata = r->absorb ? NULL : labels_at_hand(t, LABEL_STRATA),
                              .omitted = t->omitted,
                              .cluster_keys = t->keys,
                              .row_numbers = t->row_numbers,
                              .first_row = t->first_row};
    if (r->absorb)
        d->view.absorb = t->labels[r->file.labels[LABEL_ABSORB] ? LABEL_ABSORB : LABEL_CLUSTER].of_row;
}

void read_data(analysis_data *d, analysis_request *r, const isorand_statistic_info *statistic, bool separate)
{
    const char *policy = value_of(r, "--nan-policy");
    table *t = &d->file;
    t->options = &r->file;
    t->formula = statistic->is_formula && !r->file.each ? value_of(r, "--statistic") : NULL;
    t->policy = strcasecmp(policy, "omit") == 0        ? ALSO_OMIT_UNLABELLED
                : strcasecmp(policy, "propagate") == 0 ? ALLOW_MISSING_VALUES
                                                       : REFUSE_MISSING;
    t->threads = r->threads ? (unsigned)parse_unsigned("--threads", r->threads) : 0;
    t->class_columns = statistic->label_columns;
    t->needs_positive_class = statistic->has_positive_class;
    t->is_keyed = has_poisson_weights(r);
    read_table(t);
    view_rows(d, r);
    if (separate)
        stack_columns(d);
}

void free_data(analysis_data *d)
{
    free_table(&d->file);
    isorand_partial_close(d->stream.partial);
    free((void *)d->columns);
    free(d->stacked);
    free(d->stacked_groups);
}

static isorand_analysis *open_analysis(const analysis_request *r, const analysis_data *d)
{
    isorand_analysis *analysis;
    const isorand_status status = open_or_summarise(&analysis, r, d, &d->view);
    if (status == ISORAND_EINVAL && d->file.groups.count > 0)
        die(EXIT_USAGE, "%s. The groups are %s", isorand_last_error(), listed(&d->file.groups));
    require(status);
    return analysis;
}

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
    interrupted = 1;
    signal(signal_number, SIG_DFL); /* a second one need not wait */
}

static int show_progress(void *started, uint64_t done, uint64_t count)
{
    enum { WIDTH = 30 };
    const double share = (double)done / (double)count, seconds = seconds_now() - *(const double *)started;
    if (seconds > 0.3 && share > 0 && is_terminal(stderr))
        fprintf(stderr, "\r[%-*.*s] %3.0f%%, %.0f s left\033[K", WIDTH, (int)(share * WIDTH),
                "##############################", 100 * share, seconds * (1 - share) / share);
    return interrupted;
}

double *complete_analysis(isorand_analysis *analysis, isorand_device *dev, bool keep_replicates)
{
    const isorand_analysis_size *size = isorand_analysis_size_of(analysis);
    double started = seconds_now(),
           *values = keep_replicates ? must_have(malloc(size->replicates * sizeof *values)) : NULL;
    if (isorand_partial_values(analysis)) /* it is complete already */
        return values ? memcpy(values, isorand_partial_values(analysis), size->replicates * sizeof *values) : NULL;
    void (*const before)(int) = signal(SIGINT, note_interrupt);
    const isorand_status status = isorand_analysis_complete(
        analysis, dev, &(isorand_replicates){.values = values, .progress = show_progress, .context = &started});
    signal(SIGINT, before);
    if (is_terminal(stderr))
        fputs("\r\033[K", stderr);
    if (interrupted)
        die(128 + SIGINT, "interrupted, so there is no result; the seed was %" PRIu64, size->seed);
    require(status);
    return values;
}

/* A run that is too long to keep is shown by a random one of the usual length, from the same seed. */
static double *replicates_apart(analysis_request shorter, const analysis_data *d, isorand_device *dev, uint64_t seed,
                                uint64_t *count)
{
    char seed_text[24];
    snprintf(seed_text, sizeof seed_text, "%" PRIu64, seed);
    const isorand_option changes[] = {{"--seed", seed_text}, {"--n-resamples", NULL}, {"--exact", NULL}};
    for (size_t j = 0; j < LENGTH(changes); j++)
        if (option_named(&shorter, changes[j].name))
            *option_named(&shorter, changes[j].name) = changes[j];
    isorand_analysis *analysis = open_analysis(&shorter, d);
    double *values = complete_analysis(analysis, dev, true);
    *count = isorand_analysis_size_of(analysis)->replicates;
    isorand_analysis_close(analysis);
    return values;
}

void list_fields(analysis_result *r)
{
    while (r->field_count < MAX_FIELDS &&
           isorand_analysis_field_at(r->analysis, r->field_count, &r->fields[r->field_count]))
        r->field_count++;
}

int run_analysis(const analysis_command *command, int argc, char **argv)
{
    static analysis_request request;
    isorand_statistic_info statistic;
    isorand_device *dev;
    read_request(&request, command, argc, argv);
    require(isorand_check_options(command->kind, request.options, request.option_count, &statistic));
    require(isorand_open(&dev, request.device ? request.device : "auto"));
    set_threads(dev, request.threads);
    analysis_data data = {.stacked = NULL};
    const bool separate = has_separate_columns(&request, &statistic);
    if (can_stream(&request, &statistic) && !separate && !request.file.each)
        stream_rows(&data, &request, dev);
    read_data(&data, &request, &statistic, separate);

    isorand_analysis *analysis = open_analysis(&request, &data);
    const isorand_analysis_size *size = isorand_analysis_size_of(analysis);
    const bool has_histogram = !request.as_json && size->results == 1;
    analysis_result result = {.request = &request,
                              .table = &data.file,
                              .analysis = analysis,
                              .device = device_of(&data, analysis, dev),
                              .count = size->results,
                              .has_coefficients = statistic.has_coefficients && !request.file.each,
                              .replicate_count = size->replicates,
                              .replicates_are_apart =
                                  has_histogram && !data.stream.partial && size->replicates > MOST_KEPT_REPLICATES};
    double *replicates = complete_analysis(analysis, dev, has_histogram && !result.replicates_are_apart);
    if (result.replicates_are_apart)
        replicates = replicates_apart(request, &data, dev, size->seed, &result.replicate_count);
    result.replicates = replicates;
    list_fields(&result);
    (request.as_json ? print_json_result : print_text_result)(&result);
    warn_of_flags(&result);

    free(replicates);
    isorand_analysis_close(analysis);
    isorand_close(dev);
    free_data(&data);
    return 0;
}

int run_bootstrap(int argc, char **argv)
{
    static const analysis_command command = {.kind = ISORAND_BOOTSTRAP_ANALYSIS,
                                             .usage = "bootstrap FILE --statistic NAME [--columns A[,B...]] [OPTIONS]",
                                             .about = "Gives a standard error, bias and confidence interval.",
                                             .example = "bootstrap law.csv --columns lsat,gpa --statistic pearson",
                                             .title = "Bootstrap",
                                             .replicates_title = "Replicates",
                                             .list_table_options = list_statistic_options,
                                             .finish_request = require_statistic};
    return run_analysis(&command, argc, argv);
}

int run_permutation_test(int argc, char **argv)
{
    static const analysis_command command = {
        .kind = ISORAND_PERMUTATION_ANALYSIS,
        .usage = "permutation-test FILE --statistic NAME [--columns A[,B...]] [OPTIONS]",
        .about = "Gives a p-value.",
        .example = "permutation-test mouse.csv --columns value --group group --statistic mean_diff --exact",
        .title = "Permutation test",
        .replicates_title = "Null distribution",
        .list_table_options = list_statistic_options,
        .finish_request = require_statistic};
    return run_analysis(&command, argc, argv);
}
