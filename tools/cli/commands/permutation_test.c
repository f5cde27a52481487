#include <stdlib.h>

#include "analysis.h"

enum { SHOWN_REPLICATES = 1000000, SAMPLED_REPLICATES = 9999 };
#define MAX_RESAMPLES UINT64_C(1000000000000)

static json_t *json_of_test(const analysis *a, size_t column, const isorand_test *t)
{
    json_t *result = must_have(json_pack(
        "{so so sb sI sI sI sI}", "statistic", json_of_real(t->statistic), "pvalue", json_of_real(t->pvalue), "exact",
        (a->study.flags & ISORAND_ENUMERATE) != 0, "count_less", (json_int_t)t->count_less, "count_greater",
        (json_int_t)t->count_greater, "n_total", (json_int_t)t->n_total, "n_invalid", (json_int_t)t->n_invalid));
    json_object_update_new(result, json_of_result(a, column, t->flags, t->tie_rule));
    return result;
}

/* A run too long to keep is shown by random replicates. */
static void print_null_distribution(analysis *a, const double *kept, double observed)
{
    double sampled[SAMPLED_REPLICATES];
    isorand_study random = a->study;
    random.flags &= ~(uint32_t)ISORAND_ENUMERATE;
    if (!kept)
        require(
            isorand_permutation_test(a->dev, &random, 0, SAMPLED_REPLICATES, sampled, &(isorand_tally){0, 0, 0, 0}));
    print_histogram(kept ? "Null distribution" : "Null distribution, from 9999 random replicates",
                    kept ? kept : sampled, kept ? a->resamples : SAMPLED_REPLICATES, observed);
}

static void print_summary(analysis *a, const isorand_test *results, const double *values)
{
    static const char *const labels[] = {"p-value, two-sided", "p-value, less", "p-value, greater"};
    char replicates[64];
    snprintf(replicates, sizeof replicates,
             a->study.flags & ISORAND_ENUMERATE ? "Exact: all %" PRIu64 " arrangements" : "%" PRIu64 " replicates",
             a->resamples);
    print_design(a, "Permutation test");
    if (a->size.results == 1) {
        printf("  %-20s %.10g\n  %-20s %.6g\n", "statistic", results->statistic, labels[a->alternative],
               results->pvalue);
        printf("  %-20s %" PRIu64 " and %" PRIu64 " of %" PRIu64 "\n", "at most, at least", results->count_less,
               results->count_greater, results->n_total);
        print_null_distribution(a, values, results->statistic);
    } else {
        printf("%-20s %16s %20s\n", "", "statistic", labels[a->alternative]);
        for (size_t j = 0; j < a->size.results; j++) {
            printf("%-20s %16.10g %20.6g", result_name(a, j), results[j].statistic, results[j].pvalue);
            print_flags(results[j].flags);
        }
    }
    print_footer(a, replicates, results->tie_rule);
}

int run_permutation_test(int argc, char **argv)
{
    static const char *const types[] = {"independent", "samples", "pairings", NULL};
    analysis_text text = {.statistic = NULL};
    const char *type = NULL, *exact = NULL;
    const cli_option options[] = {
        DATA_OPTIONS(text),
        {"permutation-type", "T", "independent (default), samples (default for mean) or pairings (for pearson)", &type,
         0},
        {"exact", NULL, "visit every arrangement, up to 10^10; so does an --n-resamples of that many", &exact, 0},
        ANALYSIS_OPTIONS(text),
    };
    const cli_command command = {
        "permutation-test FILE --columns A[,B...] --statistic NAME [OPTIONS]",
        "Gives a p-value. FILE is CSV, TSV or .npy, or - for standard input.\n"
        "Statistics of groups or of columns: mean_diff, median_diff, welch_t, f_oneway (with --alternative greater).\n"
        "Of one column, against 0: mean. Of two paired columns: pearson.\n\n"
        "  isorand permutation-test mouse.csv --columns value --group group --statistic mean_diff --exact",
        options,
        LENGTH(options),
        "a file",
        NULL};
    text.file.path = parse_options(&command, argc, argv);
    const isorand_statistic statistic = read_statistic(&text);
    type = type ? type : types[statistic == ISORAND_MEAN ? 1 : statistic == ISORAND_PEARSON ? 2 : 0];
    analysis a;
    open_analysis(&a, &text, (isorand_scheme)(ISORAND_INDEPENDENT + choose_word("--permutation-type", type, types)));
    if (exact || a.resamples >= a.size.arrangements) {
        a.study.flags |= ISORAND_ENUMERATE;
        require(isorand_study_describe(&a.study, &a.size));
        a.resamples = a.size.arrangements;
    }
    if (a.resamples > MAX_RESAMPLES)
        die(EXIT_USAGE, "--n-resamples %s is past the limit of %" PRIu64, text.n_resamples, MAX_RESAMPLES);

    const bool shown = !text.as_json && a.size.results == 1 && a.resamples <= SHOWN_REPLICATES;
    double *values = shown ? must_have(malloc(a.resamples * sizeof *values)) : NULL;
    isorand_tally *tallies = must_have(calloc(a.size.results, sizeof *tallies));
    isorand_test *results = must_have(calloc(a.size.results, sizeof *results));
    run_analysis(&a, &a.study, a.resamples, values, tallies);
    require(isorand_permutation_result(&a.study, tallies, a.alternative, results));

    uint32_t flags = 0;
    json_t *list = text.as_json ? must_have(json_array()) : NULL;
    for (size_t j = 0; j < a.size.results; j++) {
        flags |= results[j].flags;
        if (text.as_json)
            json_put(list, NULL, json_of_test(&a, j, results + j));
    }
    if (text.as_json)
        print_results(&a, list);
    else
        print_summary(&a, results, values);
    warn_of_flags(flags);
    free(values);
    free(tallies);
    free(results);
    close_analysis(&a);
    return 0;
}
