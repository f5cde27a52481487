#include <stddef.h>
#include <stdlib.h>

#include "analysis.h"

enum { MAX_RESAMPLES = 100000000, BLOCK_VALUES = 1 << 23 };

static const char *const methods[] = {"BCa", "percentile", "basic", NULL};

/* One field of `count` results: a number, or for a regression an array. */
static json_t *field_of(const isorand_interval *results, size_t count, bool as_array, size_t offset)
{
    json_t *array = as_array ? must_have(json_array()) : NULL;
    for (size_t j = 0; j < count; j++) {
        json_t *number = json_of_real(*(const double *)(const void *)((const char *)&results[j] + offset));
        if (!as_array)
            return number;
        json_put(array, NULL, number);
    }
    return array;
}

static json_t *json_of_interval(const analysis *a, size_t column, const isorand_interval *results,
                                isorand_interval_method method, double level)
{
    const bool regression = a->study.statistic == ISORAND_OLS;
    const size_t count = regression ? a->size.results : 1;
    uint32_t flags = 0;
    for (size_t j = 0; j < count; j++)
        flags |= results[j].flags;
#define FIELD(name) #name, field_of(results, count, regression, offsetof(isorand_interval, name))
    json_t *result =
        must_have(json_pack("{so so so s{so so} so so ss sf sI sI}", FIELD(statistic), FIELD(standard_error),
                            FIELD(bias), "confidence_interval", FIELD(low), FIELD(high), FIELD(bias_correction),
                            FIELD(acceleration), "method", methods[method], "confidence_level", level, "n_resamples",
                            (json_int_t)a->resamples, "n_invalid", (json_int_t)results->n_invalid));
    json_object_update_new(result, json_of_result(a, column, flags, results->tie_rule));
    return result;
}

static void print_summary(const analysis *a, const isorand_interval *results, const double *values,
                          isorand_interval_method method, double level)
{
    char interval[64], replicates[96];
    snprintf(interval, sizeof interval, "%g%% %s interval", 100 * level, methods[method]);
    snprintf(replicates, sizeof replicates,
             results->n_invalid && !(a->study.flags & ISORAND_EACH) ? "%" PRIu64 " replicates, %" PRIu64
                                                                      " of them invalid"
                                                                    : "%" PRIu64 " replicates",
             a->resamples, results->n_invalid);
    print_design(a, "Bootstrap");
    if (a->size.results == 1) {
        printf("  %-26s %.10g\n  %-26s %.6g\n  %-26s %.6g\n  %-26s [%.10g, %.10g]\n", "statistic", results->statistic,
               "standard error", results->standard_error, "bias", results->bias, interval, results->low, results->high);
        print_histogram("Replicates", values, a->resamples, results->statistic);
    } else {
        printf("%-20s %16s %14s %12s  %s\n", "", "statistic", "standard error", "bias", interval);
        for (size_t j = 0; j < a->size.results; j++) {
            printf("%-20s %16.10g %14.6g %12.4g  [%.10g, %.10g]", result_name(a, j), results[j].statistic,
                   results[j].standard_error, results[j].bias, results[j].low, results[j].high);
            print_flags(results[j].flags);
        }
    }
    print_footer(a, replicates, results->tie_rule);
}

int run_bootstrap(int argc, char **argv)
{
    analysis_text text = {.statistic = NULL};
    const char *method_name = NULL, *level_text = NULL;
    const cli_option options[] = {
        DATA_OPTIONS(text),
        {"paired", NULL, "draw whole rows of the columns; pearson and ols always do", &text.paired, 0},
        {"cluster", "COLUMN", "draw whole clusters of rows", &text.file.labels[LABEL_CLUSTER], 0},
        {"strata", "COLUMN", "draw within each stratum", &text.file.labels[LABEL_STRATA], 0},
        {"method", "M", "bca (default), percentile or basic", &method_name, 0},
        {"confidence-level", "C", "default 0.95", &level_text, 0},
        {"q", "LEVEL", "the level of quantile, from 0 to 1", &text.q, 0},
        ANALYSIS_OPTIONS(text),
    };
    const cli_command command = {
        "bootstrap FILE --columns A[,B...] --statistic NAME [OPTIONS]",
        "Gives a standard error, bias and confidence interval. FILE is CSV, TSV or .npy, or - for standard input.\n"
        "Statistics of one column: mean, var, std, median, quantile, min, max. Of two groups or two columns: "
        "mean_diff,\n"
        "median_diff, ratio. Of paired columns: pearson, and ols with the response first.\n\n"
        "  isorand bootstrap law.csv --columns lsat,gpa --statistic pearson",
        options,
        LENGTH(options),
        "a file",
        NULL};
    text.file.path = parse_options(&command, argc, argv);
    const isorand_interval_method method = (isorand_interval_method)choose_word("--method", method_name, methods);
    const double level = level_text ? parse_real("--confidence-level", level_text) : 0.95;
    if (!(level > 0 && level < 1))
        die(EXIT_USAGE, "--confidence-level %s must lie between 0 and 1, such as 0.95", level_text);
    analysis a;
    open_analysis(&a, &text, ISORAND_RESAMPLE);
    if (a.resamples > MAX_RESAMPLES)
        die(EXIT_USAGE, "--n-resamples %s is past the bootstrap's limit of %d; it keeps every replicate",
            text.n_resamples, MAX_RESAMPLES);

    /* Many columns go a block at a time, so that their replicates fit in memory. Each block has the same draws. */
    const uint64_t count = a.size.results,
                   block = text.file.each ? min_u64(count, BLOCK_VALUES / a.resamples + 1) : count;
    double *values = must_have(malloc(block * a.resamples * sizeof *values));
    isorand_tally *tallies = must_have(calloc(count, sizeof *tallies));
    isorand_interval *results = must_have(calloc(count, sizeof *results));
    for (uint64_t done = 0; done < count; done += block, a.share_done += a.share) {
        isorand_study part = a.study;
        if (text.file.each) {
            part.columns += done;
            part.column_count = (uint32_t)min_u64(block, count - done);
            a.share = (double)part.column_count / (double)count;
        }
        run_analysis(&a, &part, a.resamples, values, tallies + done);
        require(isorand_bootstrap_result(&part, values, a.resamples, tallies + done, method, level, a.alternative,
                                         results + done));
    }

    uint32_t flags = 0;
    json_t *list = text.as_json ? must_have(json_array()) : NULL;
    for (size_t j = 0; j < count; j++) {
        flags |= results[j].flags;
        if (text.as_json && (text.file.each || j == 0))
            json_put(list, NULL, json_of_interval(&a, j, results + j, method, level));
    }
    if (text.as_json)
        print_results(&a, list);
    else
        print_summary(&a, results, values, method, level);
    warn_of_flags(flags);
    free(values);
    free(tallies);
    free(results);
    close_analysis(&a);
    return 0;
}
