/* Bootstrap and permutation statistics. Sums are exact, so every result has the same bits on any device, thread count
 * or split of the replicates. docs/statistics.md defines them; the conventions of isorand.h hold here too.
 * These calls keep no state, so each prepares the data again. analysis.h prepares it once, and has every option. */
#ifndef ISORAND_STATISTICS_H
#define ISORAND_STATISTICS_H

#include "isorand.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ISORAND_MEAN,
    ISORAND_VAR,
    ISORAND_STD,
    ISORAND_MEDIAN,
    ISORAND_QUANTILE,
    ISORAND_MIN,
    ISORAND_MAX,
    ISORAND_MEAN_DIFF, /* of two groups or of two paired columns, first minus second; so are the next two */
    ISORAND_MEDIAN_DIFF,
    ISORAND_RATIO, /* of means */
    ISORAND_PEARSON,
    ISORAND_OLS, /* the response is the first column; the results start with the intercept */
    ISORAND_WELCH_T,
    ISORAND_F_ONEWAY
    /* Later statistics have names but no constants: see isorand_parse_statistic. */
} isorand_statistic;

ISORAND_API const char *isorand_statistic_name(isorand_statistic statistic);
ISORAND_API isorand_status isorand_parse_statistic(const char *name, isorand_statistic *statistic);

typedef enum {
    ISORAND_RESAMPLE,    /* the bootstrap */
    ISORAND_INDEPENDENT, /* permutation tests: rows move between groups */
    ISORAND_SAMPLES,     /* two columns swap within rows, or one column changes sign */
    ISORAND_PAIRINGS     /* the second column is reordered against the first */
} isorand_scheme;

typedef enum { ISORAND_NAN_RAISE, ISORAND_NAN_OMIT, ISORAND_NAN_PROPAGATE } isorand_nan_policy;

enum {
    ISORAND_EACH = 1 << 0,      /* a result for each column, from the same draws */
    ISORAND_ENUMERATE = 1 << 1, /* an exact test: replicate r is arrangement r */
    ISORAND_FROM_F32 = 1 << 2   /* the values were f32, which matters to what counts as a tie */
};

#define ISORAND_MAX_ARRANGEMENTS UINT64_C(10000000000)

/* A table, a statistic and how to resample it. Several columns are paired, unless ISORAND_EACH is set. */
typedef struct {
    isorand_scheme scheme;
    isorand_statistic statistic;
    isorand_nan_policy nan_policy;
    isorand_profile profile; /* ISORAND_V1 or ISORAND_PHILOX */
    uint64_t seed, substream;
    uint32_t flags, column_count;
    uint64_t rows;
    const double *const *columns;
    const uint32_t *group;            /* for each row, 0 for the first group, 1 for the second, ...; or NULL */
    const uint32_t *cluster, *strata; /* bootstrap: for each row, a label below `rows`; or NULL */
    double q;                         /* quantile's level */
    /* Called on the caller's thread every few hundredths of a second; a nonzero return cancels. May be NULL. */
    int (*progress)(void *context, uint64_t done, uint64_t count);
    void *context;
    uint64_t reserved[4];
} isorand_study;

typedef struct {
    uint64_t results;      /* one; one for each column with ISORAND_EACH; the coefficients of ISORAND_OLS */
    uint64_t rows, units;  /* the rows that are used, and the rows, pairs or clusters that are drawn */
    uint64_t arrangements; /* of a permutation test; UINT64_MAX if there are more */
    uint64_t reserved[4];
} isorand_study_size;

/* Checks a study as a run would, without a device. */
ISORAND_API isorand_status isorand_study_describe(const isorand_study *study, isorand_study_size *size);
/* The name of the device that would run it: enumeration draws nothing, and runs on the CPU. For `auto` it is "cpu",
 * since the count is not known here; a long run may go to a GPU, which gives the same bits. */
ISORAND_API const char *isorand_study_device(const isorand_device *dev, const isorand_study *study);

/* How replicates compare with the observed statistic. The tallies of disjoint ranges add. */
typedef struct {
    uint64_t less, tied, greater, invalid;
} isorand_tally;

/* Compute replicates [first, first + count) and wait. They add to `tallies`, one for each result. `values` may be NULL,
 * or takes `count` rows of results, with NaN for an invalid one. A failed or cancelled call adds nothing. */
ISORAND_API isorand_status isorand_bootstrap(isorand_device *dev, const isorand_study *study, uint64_t first,
                                             uint64_t count, double *values, isorand_tally *tallies);
ISORAND_API isorand_status isorand_permutation_test(isorand_device *dev, const isorand_study *study, uint64_t first,
                                                    uint64_t count, double *values, isorand_tally *tallies);

/* ISORAND_EXPANDED widens BCa for few units. Use it with clusters or strata, where the others cover too little. */
typedef enum { ISORAND_BCA, ISORAND_PERCENTILE, ISORAND_BASIC, ISORAND_EXPANDED } isorand_interval_method;
typedef enum { ISORAND_TWO_SIDED, ISORAND_LESS, ISORAND_GREATER } isorand_alternative;
typedef enum { ISORAND_TIES_DECIMAL, ISORAND_TIES_BINARY, ISORAND_TIES_TOLERANCE } isorand_tie_rule;

/* A result's flags. */
enum {
    ISORAND_DEGENERATE = 1 << 0,
    ISORAND_ZERO_JACKKNIFE_VARIANCE = 1 << 1,
    ISORAND_BCA_UNDEFINED = 1 << 2,
    ISORAND_EXTREME_QUANTILE = 1 << 3,
    ISORAND_INVALID_REPLICATES = 1 << 4,
    ISORAND_UNDEFINED_STATISTIC = 1 << 5,
    ISORAND_MOSTLY_INVALID = 1 << 6,
    ISORAND_INFINITE_REPLICATES = 1 << 7,
    ISORAND_TOO_FEW_UNITS = 1 << 8,
    ISORAND_PVALUE_IS_BOUND = 1 << 9,
    ISORAND_UNBOUNDED_INTERVAL = 1 << 10,
    ISORAND_FEW_POISSON_UNITS = 1 << 11,
    ISORAND_UNSTABLE_RATIO = 1 << 12,
    ISORAND_FEW_BLOCKS = 1 << 13,
    ISORAND_SINGLE_UNIT_STRATA = 1 << 14,
    ISORAND_UNCENTRED_NULL = 1 << 15
};

typedef struct {
    double statistic, standard_error, bias, low, high, bias_correction, acceleration;
    uint64_t n_invalid;
    uint32_t flags;
    isorand_tie_rule tie_rule;
    uint64_t reserved[4];
} isorand_interval;

typedef struct {
    double statistic, pvalue;
    uint64_t count_less, count_greater, n_total, n_invalid; /* a tie is in both counts */
    uint32_t flags;
    isorand_tie_rule tie_rule;
    uint64_t reserved[4];
} isorand_test;

/* Turns the joined values and the summed tallies into one interval for each result. With NULL tallies the values may
 * come from anywhere, and ties are judged by tolerance. */
ISORAND_API isorand_status isorand_bootstrap_result(const isorand_study *study, const double *values, uint64_t count,
                                                    const isorand_tally *tallies, isorand_interval_method method,
                                                    double confidence_level, isorand_alternative alternative,
                                                    isorand_interval *results);
ISORAND_API isorand_status isorand_permutation_result(const isorand_study *study, const isorand_tally *tallies,
                                                      isorand_alternative alternative, isorand_test *results);

/* ---- A statistic of your own, from the same draws ---- */

/* What a study draws from. A unit is a row, or a cluster's rows; a segment is a stratum of a group. */
typedef struct {
    uint32_t units, groups, segments;
    uint64_t width;              /* the entries of one replicate */
    uint64_t arrangements;       /* of a permutation test; UINT64_MAX if there are more */
    const uint32_t *rows;        /* the rows, unit by unit; NULL if that is as they stand */
    const uint32_t *unit_starts; /* where each unit starts in `rows`, and the end; NULL without clusters */
    const uint32_t *group_ends, *segment_ends; /* in units */
    uint64_t reserved[4];
} isorand_units;

typedef struct isorand_draws isorand_draws;

/* Reads the study's scheme, profile, seed, substream, ISORAND_ENUMERATE, rows and labels, and no value. ISORAND_SAMPLES
 * and ISORAND_PAIRINGS take any column_count. The pointers in `units` last until the draws are closed. */
ISORAND_API isorand_status isorand_draws_open(isorand_draws **draws, const isorand_study *study, isorand_units *units);
ISORAND_API void isorand_draws_close(isorand_draws *draws);
/* Writes `width` entries for each of replicates [first, first + count). For the bootstrap and ISORAND_INDEPENDENT,
 * entry i is the unit that takes the place of unit i. Otherwise entry c * rows + i is the value that row i of column c
 * takes, numbered in the same way; and one column of ISORAND_SAMPLES has its negative as a second. */
ISORAND_API isorand_status isorand_draws_fill(isorand_device *dev, const isorand_draws *draws, uint64_t first,
                                              uint64_t count, int64_t *entries);

/* The values of a statistic of your own, each a row of `results` numbers. Those that are NaN are invalid.
 * A replicate ties with the observed value by the tolerance rule of docs/statistics.md. */
typedef struct {
    uint64_t results;
    double epsilon; /* of the statistic's type; 0 for integers */
    const double *observed;
    /* For each result, the largest max|x| / sd(x) among the columns behind it that vary. NULL stands for 1. */
    const double *conditions;
    /* For each result, the standard deviation of its finite replicates, or an estimate that all ranges share. With
     * NULL a summary measures it; isorand_own_tally, whose ranges must agree, then ties within 100 * epsilon of the
     * observed value, relatively, which misses ties near 0. */
    const double *spreads;
    uint64_t reserved[2];
} isorand_own_statistic;

/* Adds `count` replicates to one tally for each result. */
ISORAND_API isorand_status isorand_own_tally(const isorand_own_statistic *own, const double *values, uint64_t count,
                                             isorand_tally *tallies);
/* Row u of `jackknife` is the statistic without unit u. Only BCa needs it; without it the acceleration is NaN. */
ISORAND_API isorand_status isorand_own_bootstrap_result(const isorand_draws *draws, const isorand_own_statistic *own,
                                                        const double *values, uint64_t count, const double *jackknife,
                                                        isorand_interval_method method, double confidence_level,
                                                        isorand_alternative alternative, isorand_interval *results);
ISORAND_API isorand_status isorand_own_permutation_result(const isorand_draws *draws, const isorand_own_statistic *own,
                                                          const isorand_tally *tallies, isorand_alternative alternative,
                                                          isorand_test *results);

#ifdef __cplusplus
}
#endif

#endif
