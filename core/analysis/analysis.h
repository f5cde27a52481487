/* The handle behind isorand_analysis. An analysis goes through this folder and the engine in core/stats in this order:
 *
 *   settings.c                        reads the options, which choose a statistic and a scheme
 *   cohorts.c, stats/frame.c          check the table, and put its rows in the order of the draws
 *   stats/panel.c, stats/encoding.c   turn columns into exact integers, and find the observed results
 *   stats/design.c, stats/run.c       hand a device the weight rule and the limbs
 *   stats/records.c, stats/judge.c    turn its sums into values, and tally them by the rules of stats/ties.c
 *   summary.c, fields.c               give intervals and p-values, and name them
 *
 * receipt.c and digest.c record what defines a result.
 * wild.c takes the place of all but the first for a wild cluster bootstrap, which fits a regression.
 * partial.h describes the files for rows that come in pieces.
 * study.c has the calls that keep no state, and own.c those for a statistic that the caller computes. */
#ifndef ISORAND_CORE_ANALYSIS_ANALYSIS_H
#define ISORAND_CORE_ANALYSIS_ANALYSIS_H

#include "core/stats/results.h"
#include "core/stats/run.h"

enum { MAX_FIELDS = 48 };

/* What stands for the rows in the summary of a partial result, whose table has none. */
typedef struct {
    uint64_t rows, omitted, units;
    bool are_units_estimated;
    double *values; /* of the replicates */
} census;

/* Of a table's rows. Each member is a sum modulo 2^64, so the digests of a Poisson bootstrap's partitions add. */
typedef struct {
    uint64_t rows, values, labels;
} isorand_digest;

struct isorand_analysis {
    arena memory;
    settings settings;
    isorand_table table;
    isorand_analysis_size size;
    cohort *cohorts; /* the first has every row that any has */
    uint32_t cohort_count;
    const isorand_draws *longest; /* those with the most replicates */
    panel kept;                   /* the only one, where it is prepared at the opening */
    struct wild_model *wild;      /* in place of cohorts and panels; NULL for other kinds */
    const census *whole;          /* NULL unless it is the summary of a partial result */

    /* The last summary. */
    arena summary_memory;
    result *results;
    uint64_t result_count, *group_sizes;
    isorand_field fields[MAX_FIELDS];
    const char *texts[MAX_FIELDS]; /* where a field of text points */
    size_t field_count;

    isorand_digest digest; /* of the table, once a receipt has needed it */
    bool has_digest;
    char *receipt; /* the last */
};

/* cohorts.c: checks the table against the settings, and sorts its columns into cohorts. */
isorand_status isorand_lay_out(isorand_analysis *a);
/* Whether a frame's groups are as many and as large as the statistic needs. */
isorand_status isorand_check_groups(const isorand_draws *draws);
/* Only checks the table's size and its values, as the nan policy asks. */
isorand_status isorand_check_values(isorand_analysis *a, bool *has_gaps);

/* wild.c */
isorand_status isorand_open_wild(isorand_analysis *a);
/* The GPU that draws and adds when `dev` is asked to, or NULL for the CPU. */
isorand_device *isorand_gpu_for_wild(const isorand_analysis *a, isorand_device *dev);
/* Runs a range unless `dev` is NULL, and summarises it unless `summarised` is. */
isorand_status isorand_visit_wild(const isorand_analysis *a, isorand_device *dev, isorand_analysis *summarised,
                                  isorand_replicates given, arena *scratch);

/* analysis.c */
void isorand_release_analysis(isorand_analysis *a);
isorand_status isorand_check_range(const isorand_draws *draws, uint64_t first, uint64_t count);
isorand_status isorand_check_joined(const isorand_analysis *a, const isorand_replicates *joined);

/* summary.c */

/* Makes room for a summary's results, in place of the last. */
isorand_status isorand_begin_summary(isorand_analysis *a, uint64_t result_count);
/* Starts result number `place`, with the design of its draws and NaN for every figure but the observed one. */
result *isorand_begin_result(isorand_analysis *a, uint64_t place, const isorand_draws *draws, double observed,
                             isorand_tie_rule rule);
/* `tallies` are the panel's, or NULL to judge the values by tolerance. */
isorand_status isorand_summarise_panel(isorand_analysis *a, const isorand_cpu *cpu, const panel *p,
                                       const value_buffer *values, uint64_t count, const isorand_tally *tallies,
                                       watch *w);
/* Tallies `count` replicates, of which those that are not NaN have been copied. */
isorand_tally isorand_tally_by_tolerance(const double *valid, size_t valid_count, uint64_t count, double observed,
                                         double tolerance);

/* adjust.c */

void isorand_find_own_maxima(isorand_analysis *a, const isorand_own_statistic *own, const isorand_replicates *joined,
                             double *maxima);
/* Gives the results their adjusted p-values, if that was asked for. Only max-T needs the maxima. */
isorand_status isorand_adjust(isorand_analysis *a, const double *maxima, uint64_t count);

/* digest.c */

/* Adds the table's rows to `sum`. */
isorand_status isorand_digest_table(const settings *s, const isorand_table *t, isorand_digest *sum);
/* Of the figures of the last summary. */
uint64_t isorand_digest_result(const isorand_analysis *a);

/* fields.c: lists the fields of the results. */
isorand_status isorand_end_summary(isorand_analysis *a);

static inline uint64_t replicates_of(const isorand_draws *draws)
{
    return draws->is_exact ? draws->arrangements : draws->settings->n_resamples;
}

static inline bool is_all_zero(const uint64_t *reserved, size_t count)
{
    return count == 0 || (reserved[0] == 0 && is_all_zero(reserved + 1, count - 1));
}

#endif
