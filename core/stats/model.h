/* A study, checked and laid out. The files of this folder each do one step of its life:
 * layout.c orders the rows; numbers.c reads them as integers; moments.c and orders.c define the statistics;
 * lanes.c writes the design that devices run; run.c runs it; verdicts.c judges what they return; enumerate.c and slow.c
 * stand in for a device; jackknife.c and results.c finish. draws.c serves a statistic that the caller computes. */
#ifndef ISORAND_CORE_STATS_MODEL_H
#define ISORAND_CORE_STATS_MODEL_H

#include "cpu/resample.h"
#include "wide.h"

enum { MAX_VARIABLES = 33, MAX_GROUPS = 4096, VERDICT_INVALID = 2 };

/* One way to read an outcome's values as integers: as the doubles that they are, or as the decimals that were written.
 * Its terms are the sums of each variable and then, if the statistic needs them, of each product (a <= b). */
typedef struct {
    bool decimal;
    int *exponents; /* binary: of 2, for each variable; decimal: the one count of decimal places */
    uint32_t *bits; /* of each variable, with its sign */
    uint32_t width, first_lane;
    uint16_t *limbs;    /* lanes for each term */
    uint64_t *observed; /* the terms of each sample */
    uint64_t *fraction; /* the observed numerator and denominator */
    uint64_t *weights;  /* f_oneway: the sizes' least common multiple, then that over each size */
    uint64_t *identity; /* pairings: the lanes' sum of products in the observed order */
} reading;

/* The two order statistics around a quantile, and how far from the first to the second it lies. */
typedef struct {
    double low, high, share;
} bracket;

/* The variables behind one result (or one regression). */
typedef struct {
    const double **x;
    bool missing; /* it holds a NaN, to be propagated */
    isorand_tie_rule rule;
    reading binary, decimal; /* the second has width 0 unless ties need it */
    double largest;          /* |value| */
    double *observed;
    const double *sorted[2];
    const uint32_t *sorted_units[2];
    bracket brackets[2];
} outcome;

typedef struct {
    isorand_study study;
    /* Rows lie sample by sample, stratum by stratum, cluster by cluster. ISORAND_SAMPLES makes two samples of its
     * columns. Segments and samples are ranges of units. */
    uint32_t rows, units, samples, segments, largest_unit;
    uint32_t *unit_starts; /* NULL if each row is a unit */
    uint32_t *segment_ends, *sample_ends;
    uint64_t *sample_rows;
    uint64_t arrangements;
    uint32_t outcome_count, variables, terms, per_outcome, lists, max_width;
    double level;
    uint64_t fixed_level; /* times 2^64 */
    outcome *outcomes;
    isorand_design design;
    void *allocations;
} model;

/* One thread's space for judging a replicate. */
typedef struct workspace {
    uint64_t *moments, *counts;
    double *scratch;
    uint64_t replicate; /* the one being judged */
    /* Its weights, for a near tie; NULL if they cannot be had. */
    const uint8_t *(*weights)(struct workspace *space);
} workspace;

static inline uint32_t first_row_of(const model *m, uint32_t unit)
{
    return m->unit_starts ? m->unit_starts[unit] : unit;
}

static inline uint32_t start_of(const uint32_t *ends, size_t j)
{
    return j > 0 ? ends[j - 1] : 0;
}

static inline bool is_bootstrap(const model *m)
{
    return m->study.scheme == ISORAND_RESAMPLE;
}

static inline size_t product_term(const model *m, size_t a, size_t b)
{
    return m->variables + a * m->variables - a * (a + 1) / 2 + b;
}

static inline uint32_t bits_of(uint64_t x)
{
    return x ? isorand_top_bit(x) + 1 : 0;
}

/* Rule 3, SciPy's tolerance. */
static inline int by_tolerance_of(double epsilon, double value, double observed)
{
    if (value != value || observed != observed)
        return VERDICT_INVALID;
    const bool is_near = isfinite(observed) && fabs(value - observed) <= 100 * epsilon * fabs(observed);
    return is_near ? 0 : (value > observed) - (value < observed);
}

static inline int by_tolerance(double value, double observed)
{
    return by_tolerance_of(0x1p-52, value, observed);
}

static inline double tie_epsilon(const model *m)
{
    return m->study.flags & ISORAND_FROM_F32 ? 0x1p-23 : 0x1p-52;
}

static inline void count_verdict(isorand_tally *tally, int verdict)
{
    tally->less += verdict == -1;
    tally->tied += verdict == 0;
    tally->greater += verdict == 1;
    tally->invalid += verdict == VERDICT_INVALID;
}

static inline isorand_status check_range(uint64_t first, uint64_t count, uint64_t limit)
{
    if (first > limit || count > limit - first)
        return fail(ISORAND_EINVAL,
                    "%" PRIu64 " replicates from number %" PRIu64 " pass the end: this study has %" PRIu64, count,
                    first, limit);
    return ISORAND_OK;
}

/* layout.c. After a failure too, the model must be released. */
isorand_status isorand_lay_out(model *m, const isorand_study *study);
/* Its step that orders the rows and finds the units. `order` stays NULL if the rows are used as they stand. */
isorand_status isorand_find_units(model *m, uint32_t **order);
/* Refuses an exact test of too many arrangements. */
isorand_status isorand_check_arrangements(const model *m, double log10_count);
void isorand_release_model(model *m);
/* Zeroed memory that lasts as long as the model; NULL, with the error set, if there is none. */
void *isorand_grab(model *m, uint64_t count, size_t size);
#define GRAB(m, pointer, count)                                                                                        \
    do {                                                                                                               \
        if (!((pointer) = isorand_grab(m, count, sizeof *(pointer))))                                                  \
            return ISORAND_ENOMEM;                                                                                     \
    } while (0)

/* rules.c: whether the statistic, the scheme and the table suit each other. */
isorand_status isorand_check_study(const isorand_study *study);
isorand_status isorand_check_drawing(const isorand_study *study); /* the part that needs no statistic */
isorand_status isorand_check_scheme(const isorand_study *study, bool bootstrap);
isorand_status isorand_check_samples(const model *m);

/* numbers.c */
isorand_status isorand_read_numbers(model *m, outcome *o);
isorand_int128 isorand_decimal_of(const model *m, double x, int places);

/* x / 2^exponent, which is a whole number. It has no branch, since signs and sizes follow no pattern. */
static inline isorand_scaled binary_integer(double x, int exponent)
{
    const uint64_t bits = isorand_f64_bits(x), biased = bits >> 52 & 0x7ff, negative = 0 - (bits >> 63);
    const uint64_t size = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(biased > 0) << 52;
    const int shift = (int)isorand_max(biased, 1) - 1075 - exponent, down = shift & shift >> 31;
    return (isorand_scaled){(int64_t)((size >> (-down & 63) ^ negative) - negative),
                            (uint32_t)(shift - down) & (0 - (uint32_t)(size != 0))};
}

static inline isorand_scaled isorand_integer_of(const model *m, const reading *r, size_t variable, double x)
{
    return r->decimal ? (isorand_scaled){isorand_decimal_of(m, x, r->exponents[0]), 0}
                      : binary_integer(x, r->exponents[variable]);
}

/* observe.c: lays the study out, and computes each outcome's observed statistic. */
isorand_status isorand_observe(model *m, const isorand_study *study);
isorand_status isorand_make_workspace(model *m, workspace *space);

/* moments.c */

/* Judges one reading of a replicate: from its record, or with NULL from the moments and counts in the workspace.
 * A binary reading writes `values` unless that is NULL. Returns -1, 0 or 1 against the observed, or VERDICT_INVALID;
 * by rule 3 the caller compares the values itself. */
int isorand_judge_moments(const model *m, const outcome *o, const reading *r, const uint64_t *record, workspace *space,
                          double *values);
/* Sets a reading's observed fraction, and `values`, from the workspace. */
void isorand_observe_moments(const model *m, const outcome *o, reading *r, workspace *space, double *values);
/* The statistic of the workspace's binary moments less the observed one, with no cancellation where it is a fraction.
 */
void isorand_change_of_moments(const model *m, const outcome *o, workspace *space, double *changes);

/* verdicts.c */

/* The records of consecutive replicates, and where their values (or NULL) and tallies go. */
typedef struct {
    uint64_t first, count;
    const uint64_t *records;
    double *values;
    isorand_tally *tallies;
} record_batch;

void isorand_judge_records(const model *m, const isorand_isa *isa, record_batch batch, workspace *space);

/* ols.c */
void isorand_solve_ols(const model *m, const reading *r, const uint64_t *terms, uint64_t count, double *sums,
                       double *coefficients);

/* orders.c */
isorand_status isorand_sort_lists(model *m, outcome *o);
/* The size of a list's own sample, and the rows of its sorted copy. */
uint64_t isorand_list_weight(const model *m, size_t list);
uint64_t isorand_list_length(const model *m, size_t list);
/* The bracket of `total` rows, from order statistic isorand_rank_of(total) and the next. */
bracket isorand_bracket(const model *m, uint64_t total, double low, double high);
double isorand_order_value(const model *m, const bracket *brackets);
int isorand_judge_order(const model *m, const outcome *o, const bracket *brackets, double value);

static inline uint64_t isorand_rank_of(const model *m, uint64_t total)
{
    return isorand_mul_high(total - 1, m->fixed_level);
}

/* lanes.c: completes the model's design, with limbs lane by lane if the CPU is to multiply them by weights. */
isorand_status isorand_write_design(model *m, bool for_cpu_draws);

/* enumerate.c */
uint64_t isorand_count_arrangements(const model *m, double *log10_count);
/* The unit that each place takes in an arrangement, in the form of isorand_oracle_indices. */
void isorand_arrangement(const model *m, uint64_t rank, uint32_t *indices);
/* The records of consecutive arrangements. `indices` has room for one. */
void isorand_enumerate(const model *m, isorand_resampler *resampler, uint64_t first, uint32_t count, uint32_t *indices,
                       uint64_t *records);

/* slow.c: a whole run on the oracle. */
isorand_status isorand_run_slowly(model *m, uint64_t first, uint64_t count, double *values, isorand_tally *tallies);

/* jackknife.c: BCa's acceleration for each of an outcome's results; NaN if a value is undefined. */
isorand_status isorand_accelerations(model *m, const outcome *o, workspace *space, double *changes,
                                     double *accelerations, bool *flat);
/* The same from one result's changes, which lie `per_outcome` apart. */
double isorand_acceleration_of(const model *m, const double *changes, bool *flat);

/* normal.c: the same bits everywhere, which libm's would not give. */
double isorand_normal_cdf(double z);
double isorand_normal_quantile(double p);

#endif
