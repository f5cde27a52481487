/* A statistic declares which sums and sorted lists it needs, and finishes its value from a replicate's totals.
 * Each has a file in statistics/, and a row in statistics/table.c. docs/extending.md walks through one. */
#ifndef ISORAND_CORE_STATS_STATISTIC_H
#define ISORAND_CORE_STATS_STATISTIC_H

#include "estimates.h"
#include "studentized.h"

/* A replicate against the observed statistic. */
typedef enum { VERDICT_LESS = -1, VERDICT_TIED, VERDICT_GREATER, VERDICT_INVALID } verdict;

/* Exact, in the encoding's width, with a bottom of 0 or more. 0 / 0 is undefined. */
typedef struct {
    uint64_t top[MAX_WIDTH], bottom[MAX_WIDTH];
} fraction;

/* A statistic of one variable that rests on D = first * S1 + second * S2, where S1 and S2 are the groups' sums.
 * In a test, first > second, and D is 0 where the groups' means are equal. */
typedef struct {
    int64_t first, second;
    uint64_t divisor; /* the statistic is D over this; or it is 0, and the rest holds */
    /* With Q the squares of all N rows about their mean, and Q1 the first group's part of it, the statistic's fraction
     * is top * D |D| over total * Q + own * Q1 - drag * (D / N)^2, and isorand_fraction_root gives its value. */
    isorand_int128 top, total, own, drag;
} sum_contrast;

struct statistic_def {
    const char *name, *about;
    uint32_t roles, tables;
    uint32_t least_paired, most_paired; /* columns; both are 2 if left at 0 */
    uint32_t least_rows;                /* in each group, if more than the scheme needs */
    uint32_t label_columns;
    isorand_alternative usual_alternative; /* of a test */
    uint32_t shared_columns;               /* the first ones, which a test of samples does not swap */
    bool takes_whole_rows; /* its paired columns may be in groups too, and a test of samples swaps two in place */
    const char *parameter; /* the option that it alone takes, and needs; or NULL */
    bool has_coefficients, has_positive_class;

    /* Lists the set's terms and quantiles, and says which tie rules it allows. */
    isorand_status (*declare)(column_set *set, arena *memory);
    /* Writes the results, or NaN where they are undefined. `exact` holds what `fraction` gave, if there is one. */
    void (*values)(const totals *t, const fraction *exact, double *values);

    /* The rest is optional. The decimal and binary tie rules need one of the first two. */

    /* A fraction that orders replicates as the statistic does. */
    void (*fraction)(const totals *t, fraction *exact);
    verdict (*compare)(const totals *t, double value);
    /* The result less the observed one, where subtracting the two doubles would lose too much. */
    double (*change)(const totals *t, const fraction *exact);
    /* For scans, in place of that: adds `sign` times each row's change, when it alone is left out, to one scan's part
     * of the result. `words` are the observed ones. */
    isorand_status (*add_row_changes)(const column_set *set, const scan *s, const uint64_t *words, double sign,
                                      arena *memory, double *changes);
    /* The statistic again, with a derivative, for studentized intervals. */
    dual (*smooth)(const smooth_totals *t);
    /* Whether it divides by something that a resample could bring to 0. */
    bool (*divides)(const settings *s);
    /* What a test's replicates centre on, for groups of these rows, if that is not 0. */
    double (*null_centre)(const uint64_t *rows);
    /* Roughly the standard deviation of a test's replicates, if that does not depend on the data. */
    double null_spread;
    /* The very same values for a batch of a bootstrap's replicates, or NaN for those that it cannot tell. */
    void (*estimate)(const estimated_totals *t, double *values);
    /* The statistic as a contrast, for groups of these sizes. Many columns of it are then a matrix product. */
    sum_contrast (*contrast)(const uint64_t *group_rows);
};

/* statistics/table.c; NULL past the last. */
const statistic_def *isorand_statistic_def(size_t number);
isorand_statistic_info isorand_statistic_info_of(const statistic_def *statistic);

/* ---- For `declare` ---- */

/* The terms are each variable and then, for degree 2, each product of two: see product_term. The statistic's largest
 * integer is at most a product of `degree` values and `row_factors` counts of rows. */
isorand_status isorand_declare_moments(column_set *set, arena *memory, uint32_t degree, uint32_t row_factors);
/* Adds a sorted list of the variable for each group. The totals get a bracket for each list. */
isorand_status isorand_declare_quantile(column_set *set, arena *memory, uint32_t variable, double level);

static inline size_t product_term(const column_set *set, size_t a, size_t b) /* a <= b */
{
    return set->variable_count * (a + 1) - a * (a + 1) / 2 + b;
}

/* ---- For the rest, which take the width `w` from BY_WIDTH so that the usual ones become straight code ---- */

/* Makes the function `name` from `name_in`, which also takes the width. */
#define FRACTION_BY_WIDTH(name)                                                                                        \
    static void name(const totals *t, fraction *exact)                                                                 \
    {                                                                                                                  \
        BY_WIDTH(t->encoding->width, name##_in, t, exact);                                                             \
    }

ISORAND_INLINE uint64_t *sum_of(size_t w, const totals *t, size_t group, size_t term_number)
{
    return t->sums + (group * t->set->term_count + term_number) * w;
}

/* n * sum(ab) - sum(a) * sum(b), which is n^2 times a covariance. */
ISORAND_INLINE void centred_sum(size_t w, uint64_t *r, const uint64_t *ab, const uint64_t *a, const uint64_t *b,
                                uint64_t n)
{
    uint64_t product[MAX_WIDTH];
    wide_mul(w, product, a, b);
    wide_scale(w, r, ab, n);
    wide_sub(w, r, r, product);
}

/* The same for variables a <= b of declared moments, in one group. */
ISORAND_INLINE void centred(size_t w, uint64_t *r, const totals *t, size_t group, size_t a, size_t b)
{
    centred_sum(w, r, sum_of(w, t, group, product_term(t->set, a, b)), sum_of(w, t, group, a), sum_of(w, t, group, b),
                t->rows[group]);
}

/* The first sum and the second, of two groups or of two paired variables, brought over one count of rows. */
ISORAND_INLINE uint128 over_common_rows(size_t w, const totals *t, uint64_t *first, uint64_t *second)
{
    const bool has_groups = t->set->variable_count == 1;
    wide_scale(w, first, sum_of(w, t, 0, 0), has_groups ? t->rows[1] : 1);
    wide_scale(w, second, sum_of(w, t, has_groups, !has_groups), has_groups ? t->rows[0] : 1);
    return (uint128)t->rows[0] * (has_groups ? t->rows[1] : 1);
}

/* From three centred sums. */
ISORAND_INLINE double far_correlation(far_double xy, far_double xx, far_double yy)
{
    const int exponent = xx.exponent + yy.exponent;
    const double r = far_value(xy.fraction / sqrt(xx.fraction * yy.fraction * (exponent & 1 ? 2 : 1)),
                               xy.exponent - (exponent >> 1));
    return r > 1 ? 1 : r < -1 ? -1 : r;
}

/* statistics/pearson.c: from the moments of two variables. */
double isorand_correlation(const totals *t);

/* fractions.c. A binary encoding's fraction is off by a power of 2, which `exponent` puts right. */

/* Rounded once if the bottom is below 2^63, and otherwise as isorand_fraction_quotient. */
double isorand_fraction_value(const totals *t, const fraction *exact, int exponent);
/* The quotient of the rounded top and bottom, and its signed root. */
double isorand_fraction_quotient(const totals *t, const fraction *exact, int exponent);
double isorand_fraction_root(const totals *t, const fraction *exact, int exponent);
/* The fraction less the observed one. Its sign is exact. */
far_double isorand_fraction_change(const totals *t, const fraction *exact);

#endif
