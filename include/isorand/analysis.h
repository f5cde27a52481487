/* An analysis is a table, a statistic and options given by name. It checks and prepares its data once, runs any range
 * of its replicates on any device, and lists its result as named fields. The command and the Python package are thin
 * layers over it. docs/statistics.md defines the results; the conventions of isorand.h hold here too. */
#ifndef ISORAND_ANALYSIS_H
#define ISORAND_ANALYSIS_H

#include "statistics.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What can be asked for ---- */

typedef enum {
    ISORAND_BOOTSTRAP_ANALYSIS,
    ISORAND_PERMUTATION_ANALYSIS,
    /* The wild cluster bootstrap of docs/wild-bootstrap.md. It has no option "statistic": the table is a response and
     * then its predictors, with clusters. Its summary is made from the extras. */
    ISORAND_WILD_ANALYSIS
} isorand_analysis_kind;

typedef struct {
    const char *name;           /* as Python spells it, such as n_resamples */
    const char *argument;       /* what a help text calls its value; NULL for a switch, which is "true" or "false" */
    const char *fallback;       /* the default; NULL if there is none, or if it depends on the rest, as `help` says */
    const char *help;           /* a phrase, without the choices or a fixed default */
    const char *const *choices; /* ends with NULL; or is NULL if the value is free */
    uint64_t reserved[4];
} isorand_parameter;

/* Gives the kind's parameter number `index`, and returns 0 past the last. */
ISORAND_API int isorand_parameter_at(isorand_analysis_kind kind, size_t index, isorand_parameter *parameter);

/* The tables that a statistic takes. */
enum {
    ISORAND_ONE_SAMPLE = 1 << 0,  /* one column */
    ISORAND_TWO_GROUPS = 1 << 1,  /* one column, whose rows are in two groups */
    ISORAND_MANY_GROUPS = 1 << 2, /* the same, in three groups or more */
    ISORAND_PAIRED = 1 << 3       /* several columns, whose rows belong together */
};

typedef struct {
    const char *name, *about;
    /* With ISORAND_PAIRED alone, its columns are paired without being told. If it also takes groups, separate samples
     * are given as the groups of one column. */
    uint32_t tables;
    uint32_t kinds;              /* bit k is set if analyses of kind k take it */
    uint32_t label_columns;      /* bit c is set if column c holds classes, which a caller may number from any labels */
    uint32_t has_coefficients;   /* it gives an intercept, and then a result for each column after the first */
    uint32_t has_positive_class; /* its classes are 1, for the positive one, and 0 */
    uint32_t is_formula;         /* its columns are always paired, and may be in groups as well */
    uint64_t reserved[4];
} isorand_statistic_info;

/* Returns 0 past the last statistic. isorand_parse_statistic gives the number of a name. */
ISORAND_API int isorand_statistic_at(isorand_statistic statistic, isorand_statistic_info *info);

/* A statistic with a parenthesis or one of + * / in it is a formula (docs/formulas.md). Its names are the table's
 * column_names, or without those x, y and z. With group_names and no column_names, they are the groups of the one
 * column. This says which of some columns it uses, and fails for a mistake in it or for a name that is not among them.
 */
ISORAND_API isorand_status isorand_formula_columns(const char *formula_text, const char *const *names, uint32_t count,
                                                   uint8_t *is_used);

/* The name and the warning of a result's flag 1 << bit; NULL past the last. */
ISORAND_API const char *isorand_flag_name(unsigned bit);
ISORAND_API const char *isorand_flag_warning(unsigned bit);

/* ---- Opening ---- */

/* All that a table points to must last until its analysis is closed. NaN is a missing value. */
typedef struct {
    uint64_t rows;
    uint32_t column_count;
    uint32_t flags;                   /* ISORAND_EACH and ISORAND_FROM_F32; without the first, columns are paired */
    const double *const *columns;     /* a statistic of your own needs them only for an automatic block */
    const char *const *column_names;  /* may be NULL */
    const uint32_t *group;            /* for each row, 0 for the first group, 1 for the second, ...; or NULL */
    const char *const *group_names;   /* may be NULL */
    const uint32_t *cluster, *strata; /* for each row, a label below `rows`; or NULL */
    uint64_t omitted;                 /* the rows that the caller has already dropped as missing */
    const uint32_t *absorb;           /* a wild bootstrap's factor: for each row, a label below `rows`; or NULL */
    /* A Poisson bootstrap's weights follow each unit's key. A cluster's is its label, or the entry for that label in
     * `cluster_keys` (see partial.h). A row's is `first_row` plus its place in the table; or, where the caller has
     * dropped rows, plus its entry in `row_numbers`. */
    const uint64_t *cluster_keys, *row_numbers;
    uint64_t first_row;
    uint64_t reserved[4];
} isorand_table;

/* Values are text: "mean", "0.95", "1e6", "inf", "true". A NULL value leaves the default. A name may be spelled as a
 * command's option is, "--n-resamples" for n_resamples, and messages spell it as it was given. */
typedef struct {
    const char *name, *value;
} isorand_option;

typedef struct isorand_analysis isorand_analysis;

/* The options are copied. Without the option "statistic", the statistic is your own: see the end of this file. */
ISORAND_API isorand_status isorand_analysis_open(isorand_analysis **analysis, isorand_analysis_kind kind,
                                                 const isorand_table *table, const isorand_option *options,
                                                 size_t option_count);
ISORAND_API void isorand_analysis_close(isorand_analysis *analysis);
/* Checks the options alone, so that a mistake is found before a large table is read. `chosen` may be NULL, or takes the
 * tables that suit both the statistic and the way of resampling it. */
ISORAND_API isorand_status isorand_check_options(isorand_analysis_kind kind, const isorand_option *options,
                                                 size_t option_count, isorand_statistic_info *chosen);

typedef struct {
    uint64_t results;       /* one; one for each column with ISORAND_EACH; or the coefficients. 0 for your own. */
    uint64_t replicates;    /* n_resamples, or the arrangements of an exact test */
    uint64_t extras;        /* further numbers for each replicate that the summary needs; usually none */
    uint64_t seed;          /* the one that was given or drawn; another process needs it to run a range */
    const double *observed; /* the results of the data itself; NULL with ISORAND_EACH, and for your own */
    uint32_t is_exact, needs_jackknife; /* the second matters only to a statistic of your own */
    uint64_t reserved[4];
} isorand_analysis_size;

/* It lasts until the analysis is closed. */
ISORAND_API const isorand_analysis_size *isorand_analysis_size_of(const isorand_analysis *analysis);

/* ---- Running ---- */

/* Replicates [first, first + count). The `values` and `extras` of consecutive ranges join, and their tallies add. */
typedef struct {
    uint64_t first, count;
    double *values;         /* `count` rows of results, with NaN for an invalid one; or NULL */
    double *extras;         /* `count` rows of extras; NULL if there are none */
    isorand_tally *tallies; /* one for each result */
    /* Called on the caller's thread every few hundredths of a second; a nonzero return cancels. May be NULL. */
    int (*progress)(void *context, uint64_t done, uint64_t count);
    void *context;
    uint64_t reserved[4];
} isorand_replicates;

/* Runs every replicate, waits, and summarises them. `all` may be NULL. Its range is not read, and any of its buffers
 * may be NULL; those that are given are filled. Without `values`, memory grows as the data plus the replicates. */
ISORAND_API isorand_status isorand_analysis_complete(isorand_analysis *analysis, isorand_device *dev,
                                                     const isorand_replicates *all);

/* The same in steps. Several threads may run ranges of one analysis at once. A range adds to its tallies, unless it
 * fails or is cancelled. A random study may go past its n_resamples. */
ISORAND_API isorand_status isorand_analysis_run(const isorand_analysis *analysis, isorand_device *dev,
                                                const isorand_replicates *range);
/* Takes the joined ranges, however many replicates they hold. An interval needs `values`, and a p-value either those or
 * `tallies`. Without tallies the values may come from anywhere, and ties are judged by tolerance. */
ISORAND_API isorand_status isorand_analysis_summarise(isorand_analysis *analysis, const isorand_replicates *joined);
/* The name of the device that runs it when `dev` is asked to: enumeration draws nothing, and runs on the CPU. */
ISORAND_API const char *isorand_analysis_device(const isorand_analysis *analysis, isorand_device *dev);

/* ---- The result ---- */

typedef enum {
    ISORAND_FIELD_REAL,  /* double */
    ISORAND_FIELD_COUNT, /* uint64_t, below 2^53 */
    ISORAND_FIELD_WIDE,  /* uint64_t of any size, such as a seed, which JSON holds as a string */
    ISORAND_FIELD_TRUTH, /* uint64_t, 0 or 1 */
    ISORAND_FIELD_TEXT,  /* const char * */
    ISORAND_FIELD_FLAGS  /* uint64_t; isorand_flag_name names its bits */
} isorand_field_type;

/* Result j's value lies at `data` + j * step_bytes, and a step of 0 means that all results share one. */
typedef struct {
    const char *name;
    const char *parent; /* the object that it is a member of, as low is of confidence_interval; or NULL */
    isorand_field_type type;
    uint32_t list_length; /* 0 for a single value; otherwise the value is so many of the type, side by side */
    const void *data;
    size_t step_bytes;
    uint64_t reserved[4];
} isorand_field;

/* The fields of the last summary, which last until the next. Returns 0 past the last, or before a summary.
 * Which fields there are depends on the design: n_clusters is there only with clusters. The one named "design" is a
 * sentence. Among the coefficients of one regression, only the reals and the flags differ. */
ISORAND_API int isorand_analysis_field_at(const isorand_analysis *analysis, size_t index, isorand_field *field);
/* One result's value of a field that is a single number; NaN if there is no such field or result. */
ISORAND_API double isorand_analysis_number(const isorand_analysis *analysis, const char *name, uint64_t result_number);

#define ISORAND_RECEIPT_FORMAT "isorand-receipt"
enum { ISORAND_RECEIPT_VERSION = 1 };

/* The receipt of docs/receipts.md, as a JSON object that lasts until the next receipt: every option, a digest of the
 * data and, once there is a summary, a digest of its figures. Names must be UTF-8. `own_data` is NULL, except that a
 * statistic of your own gives its table again, with the columns that it reads. */
ISORAND_API isorand_status isorand_analysis_receipt(isorand_analysis *analysis, const isorand_table *own_data,
                                                    const char **json);

/* ---- A statistic of your own ---- */

/* The analysis's draws, for isorand_draws_fill. They and `units` last until it is closed, and need no closing. */
ISORAND_API isorand_status isorand_analysis_draws(const isorand_analysis *analysis, const isorand_draws **draws,
                                                  isorand_units *units);
/* As isorand_analysis_summarise. The tallies, if any, are isorand_own_tally's. Row u of `jackknife` is the statistic
 * without unit u; it may be NULL unless the size says that it is needed. */
ISORAND_API isorand_status isorand_analysis_summarise_own(isorand_analysis *analysis, const isorand_own_statistic *own,
                                                          const isorand_replicates *joined, const double *jackknife);

#ifdef __cplusplus
}
#endif

#endif
