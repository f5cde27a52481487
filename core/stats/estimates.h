/* A short cut from the records of a bootstrap to its values, which pays where a replicate has few rows.
 *
 * A batch of replicates is finished in vectors, in pairs of doubles. A number stands only if it rounds the same way at
 * both ends of its error bound, so it has the very bits that exact integers would give. Any other is NaN, and its
 * replicate is then finished exactly. */
#ifndef ISORAND_CORE_STATS_ESTIMATES_H
#define ISORAND_CORE_STATS_ESTIMATES_H

#include "panel.h"

typedef struct {
    const column_set *set;
    const isorand_estimate_loops *loops;
    const uint64_t *records;
    size_t count; /* up to ISORAND_ESTIMATED */
    size_t record_words, group_words;
} estimated_totals;

/* The terms of two variables, and of their products. */
typedef struct {
    uint32_t a, b, aa, ab, bb;
} moment_terms;

bool isorand_can_estimate(const column_set *set, const isorand_isa *isa);

/* A term's sum, as an integer. */
void isorand_estimate_sum(const estimated_totals *t, size_t group, size_t term_number, isorand_estimates *sum);
/* What makes such an integer a value. */
double isorand_scale_of_term(const column_set *set, size_t term_number);

/* Each of these is rounded once: a term's sum over `divisor`; and n * sum(ab) - sum(a) * sum(b) over it. */
void isorand_estimate_quotients(const estimated_totals *t, size_t group, size_t term_number, double divisor,
                                double *values);
void isorand_estimate_centred(const estimated_totals *t, size_t group, moment_terms terms, double divisor,
                              double *values);
/* As far_correlation. */
void isorand_estimate_correlations(const estimated_totals *t, size_t group, moment_terms terms, double *values);

static inline double group_size(const estimated_totals *t, size_t group)
{
    return (double)frame_of(t->set)->group_rows[group];
}

static inline double pairs_in_group(const estimated_totals *t, size_t group)
{
    return group_size(t, group) * (group_size(t, group) - 1);
}

#endif
