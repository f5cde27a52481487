/* For statistics of ranks and of many classes, which a device finds by scans (backend/scans.h) and not by sums. */
#ifndef ISORAND_CORE_STATS_SCANS_H
#define ISORAND_CORE_STATS_SCANS_H

#include "statistic.h"

/* A variable's rows by rising value. */
typedef struct {
    uint32_t *rows;
    double *values;
} sorted_rows;

/* sorted_lists.c: sorts rows [first, first + count). Equal values keep the order of their rows. */
isorand_status isorand_sort_rows(const double *x, uint32_t first, uint32_t count, arena *memory, sorted_rows *sorted);

/* Where the run of equal values that starts at `place` ends. */
static inline uint32_t end_of_run(const double *values, uint32_t place, uint32_t count)
{
    const double value = values[place];
    while (++place < count && values[place] == value)
        continue;
    return place;
}

/* scans.c */

/* Replaces a variable by twice its mean ranks, less 1, which are whole numbers. */
isorand_status isorand_rank_variable(column_set *set, arena *memory, uint32_t variable);
/* Adds a scan whose entries are given as rows, and finds its observed words. A set has at most two. */
isorand_status isorand_declare_scan(column_set *set, arena *memory, scan s, uint32_t *entry_rows);
/* As isorand_jackknife, for every unit. */
isorand_status isorand_jackknife_of_scans(const column_set *set, totals *t, watch *w, double *changes);

/* A classifier's columns are the truth and the output of one model or two. Of two, the second is another variable, or
 * in a test of samples the second group. */
static inline uint32_t models_of(const column_set *set)
{
    return set->draws->frame.copies == 2 || set->variable_count == 3 ? 2 : 1;
}

static inline uint32_t variable_of_model(const column_set *set, uint32_t model)
{
    return set->draws->frame.copies == 2 ? 1 : 1 + model;
}

static inline uint32_t group_of_model(const column_set *set, uint32_t model)
{
    return set->draws->frame.copies == 2 ? model : 0;
}

static inline const uint64_t *words_of_scan(const totals *t, size_t number)
{
    return t->scanned + (number > 0 ? t->set->scans[0].device.words : 0);
}

#define OF_CLASSIFIERS                                                                                                 \
    .roles = FOR_BOOTSTRAP | FOR_SAMPLES, .tables = ISORAND_PAIRED, .most_paired = 3, .shared_columns = 1

/* Fails unless a variable holds only 0 and 1, or with `any_whole` only whole numbers. */
isorand_status isorand_check_classes(const column_set *set, uint32_t variable, bool any_whole);

#endif
