/* The restricted wild cluster bootstrap of one coefficient's t. docs/wild-bootstrap.md defines it.
 *
 *   sample.c, fit.c   regress once, on the host, and sum each cluster's scores (fit.h)
 *   terms.c           turns the scores into a row of integers for each cluster and each weight that it may take
 *   run.c             has a device draw a weight for each cluster and add those rows
 *   curve.c           turns a replicate's sums into its t, as a function of the null, and judges it
 *   interval.c        finds the furthest nulls that the test accepts
 *
 * Let q be the tested column less its fit on the other regressors, at length 1, and e the residual, scaled so that the
 * standard error is 1. A null whose observed t is d has the restricted residual e + d q. A replicate multiplies each
 * cluster of that by a weight. Its estimate and its clusters' scores are linear in both the weights and d (Roodman,
 * MacKinnon, Nielsen and Webb, 2019), so five numbers give its t at every null. Here a t has no small-sample factor. */
#ifndef ISORAND_CORE_STATS_WILD_WILD_H
#define ISORAND_CORE_STATS_WILD_WILD_H

#include "core/stats/run.h"
#include "cpu/choices.h"

enum { WILD_RADEMACHER, WILD_WEBB };

/* The weights that a cluster may take. */
static inline uint32_t wild_choices(const settings *s)
{
    return s->distribution == WILD_WEBB ? 6 : 2;
}

/* At a null whose observed t is d, a replicate's is (top[0] + top[1] d) / sqrt(bottom[0] + 2 bottom[1] d + bottom[2]
 * d^2). These are the analysis's extras. */
typedef struct {
    double top[2], bottom[3];
} curve;

enum { LEFT_CONSTANT, LEFT_SLOPE, RIGHT_CONSTANT, RIGHT_SLOPE }; /* the lists of factors */

/* A row has the terms of a curve's five numbers, and then the factors of what the refit changes in its bottom. */
enum { TERM_TOP = 0, TERM_BOTTOM = 2, TERM_FACTORS = 5 };

/* It is constant once prepared. */
typedef struct wild_model {
    uint64_t rows;
    uint32_t clusters, levels, tested; /* `tested` is a column of the table */
    uint32_t dropped;                  /* the other predictors that add nothing */
    bool is_undefined;                 /* a value is missing, and nothing below is set */

    double estimate, error; /* in the data's units */
    double observed;        /* the t of the null that was asked for */
    double correction;      /* from a t here to the one that is reported */
    double concentration;   /* the sum of the squares of the clusters' shares of q */

    /* The factors are four lists of this length: a constant part and a slope in d, of a left and a right vector.
     * The bottom gains their product. If `has_square_factors`, the two vectors are one, and there are two lists. */
    uint32_t factor_length;
    bool has_square_factors;
    uint32_t terms;
    double *units; /* what 1 stands for in each term */
    isorand_choices design;

    double tolerance; /* how far apart two t of size 1 or less can be and still tie */
    double vanishing; /* a bottom that is no more than this share of its usual size is 0 */
} wild_model;

/* terms.c */

/* Fits the table for the model's `tested` column, and fills in the default distribution. `has_gaps` says that some
 * value is missing. */
isorand_status isorand_prepare_wild(wild_model *m, arena *memory, settings *s, const isorand_table *table,
                                    bool has_gaps);

/* curve.c */

/* Widens the tolerances to what rounding does to the replicate whose weights are all 1, which must tie. */
void isorand_calibrate_wild(wild_model *m, const uint64_t *sums);
curve isorand_curve_of(const wild_model *m, const uint64_t *sums);
/* Compares the sizes of a replicate's t and the observed one. `value` may be NULL, or takes the reported t. */
verdict isorand_judge_curve(const wild_model *m, const curve *c, double *value);

static inline double bottom_at(const curve *c, double d)
{
    return c->bottom[0] + d * (2 * c->bottom[1] + d * c->bottom[2]);
}

/* The bottom, or square of the top, at or below which only rounding is left. */
static inline double vanishing_at(const wild_model *m, double d)
{
    return m->vanishing * (1 + d * d * m->concentration);
}

/* run.c */

typedef struct {
    const wild_model *model;
    uint64_t first, count;
    double *values; /* these two may be NULL */
    curve *curves;
    isorand_tally *tally;
    watch *w;
} wild_request;

/* `gpu` is NULL unless it is to draw and add. */
isorand_status isorand_run_wild(isorand_device *dev, isorand_device *gpu, const wild_request *request);

/* interval.c */

/* The largest size of an observed t, with the sign of `side`, that at least `needed` replicates reach; it may be
 * infinite. `order` is space for `count` numbers. */
double isorand_furthest_accepted(const wild_model *m, const curve *curves, uint32_t count, uint32_t needed, double side,
                                 uint32_t *order);

#endif
