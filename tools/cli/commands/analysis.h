/* What `bootstrap` and `permutation-test` share: their common options, the study, its progress and its report. */
#ifndef ISORAND_CLI_ANALYSIS_H
#define ISORAND_CLI_ANALYSIS_H

#include "formats/table.h"

typedef struct {
    table_options file;
    const char *statistic, *paired, *n_resamples, *alternative, *nan_policy, *q, *seed, *profile, *device, *threads,
        *as_json;
} analysis_text;

#define DATA_OPTIONS(t)                                                                                                \
    {"columns", "A,B,...", "a line of CSV (default: the only numeric column, or all with --each)", &(t).file.columns,  \
     0},                                                                                                               \
        {"statistic", "NAME", "see above", &(t).statistic, 0},                                                         \
        {"group", "COLUMN", "split the rows into groups by this column", &(t).file.labels[LABEL_GROUP], 0},            \
    {                                                                                                                  \
        "groups", "X,Y,...", "use these groups, in this order (default: all, as they first appear)", &(t).file.groups, \
            0                                                                                                          \
    }

#define ANALYSIS_OPTIONS(t)                                                                                            \
    {"n-resamples", "B", "replicates (default 9999)", &(t).n_resamples, 0},                                            \
        {"alternative", "A", "two-sided (default), less or greater", &(t).alternative, 0},                             \
        {"nan-policy", "P", "for missing values: raise (default), omit or propagate", &(t).nan_policy, 0},             \
        {"each", NULL, "a result for each column, from the same draws", &(t).file.each, 0}, FILE_OPTIONS((t).file),    \
        {"seed", "S", "64 bits (default: a new one, which is reported)", &(t).seed, 0},                                \
        {"profile", "P", "v1 (default) or philox", &(t).profile, 0},                                                   \
        {"device", "D", "auto (default), or a name from 'isorand devices'; the result is the same", &(t).device, 0},   \
        {"threads", "K", "the most CPU threads (default all)", &(t).threads, 0},                                       \
    {                                                                                                                  \
        "json", NULL, "print an object; with --each, an array of them", &(t).as_json, 0                                \
    }

typedef struct {
    table table;
    isorand_study study;
    isorand_study_size size;
    isorand_alternative alternative;
    isorand_device *dev;
    uint64_t resamples; /* UINT64_MAX for "inf" */
    text_list groups;   /* their names */
    double *stacked;    /* separate columns as one, with `stacked_groups` */
    uint32_t *stacked_groups;
    double started, share_done, share; /* for the progress bar: the part of the whole that this run is */
} analysis;

isorand_statistic read_statistic(const analysis_text *text);
void open_analysis(analysis *a, const analysis_text *text, isorand_scheme scheme);
void close_analysis(analysis *a);
/* Runs replicates from 0, with a progress bar on a terminal. Ctrl-C ends the process cleanly. */
void run_analysis(analysis *a, const isorand_study *study, uint64_t count, double *values, isorand_tally *tallies);

/* report.c */

/* A non-finite number becomes a string. */
json_t *json_of_real(double x);
/* The fields that every result has. */
json_t *json_of_result(const analysis *a, size_t column, uint32_t flags, isorand_tie_rule rule);
/* Prints a list of results, which it takes over: all of it with --each, and otherwise the one object in it. */
void print_results(const analysis *a, json_t *list);
/* The name of result j: its column, or its coefficient. */
const char *result_name(const analysis *a, size_t j);
void print_design(const analysis *a, const char *title);
void print_footer(const analysis *a, const char *replicates, isorand_tie_rule rule);
/* Writes the flags' names as a table's last field. */
void print_flags(uint32_t flags);
void warn_of_flags(uint32_t flags);
void print_histogram(const char *title, const double *values, uint64_t count, double observed);

#endif
