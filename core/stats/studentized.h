/* A statistic's standard error by the delta method, which the studentized interval needs for every replicate. */
#ifndef ISORAND_CORE_STATS_STUDENTIZED_H
#define ISORAND_CORE_STATS_STUDENTIZED_H

#include "dual.h"
#include "panel.h"

/* What a smooth statistic is a function of. The means are of terms whose variables had a centre taken away. */
typedef struct {
    const column_set *set;
    const dual *rows;      /* of each group */
    const dual *means;     /* group by group, term by term */
    const double *centres; /* group by group, variable by variable */
} smooth_totals;

dual isorand_smooth_mean(const smooth_totals *t, size_t group, uint32_t variable);
/* It divides by n - 1. The set must have the variables and their product as terms. */
dual isorand_smooth_covariance(const smooth_totals *t, size_t group, uint32_t a, uint32_t b);
dual isorand_smooth_correlation(const smooth_totals *t, size_t group, uint32_t a, uint32_t b);

/* The mean of the first, or the second, of two groups or two paired variables. */
static inline dual smooth_side(const smooth_totals *t, uint32_t side)
{
    return t->set->variable_count == 1 ? isorand_smooth_mean(t, side, 0) : isorand_smooth_mean(t, 0, side);
}

/* Gives a set its second_order. */
isorand_status isorand_add_second_order(column_set *set, arena *memory);
/* From the totals of the set's second_order. */
double isorand_standard_error(const column_set *set, const totals *second_order);

#endif
