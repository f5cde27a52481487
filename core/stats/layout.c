/* Puts a study's rows in the order that the draws refer to, and finds its units, segments and samples. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

void *isorand_grab(model *m, uint64_t count, size_t size)
{
    enum { ALIGNMENT = 64 };
    const size_t alignment = count * size >= 4096 ? ALIGNMENT : 16;
    char *block = count < (SIZE_MAX / 2) / size ? calloc(1, count * size + alignment + sizeof(void *)) : NULL;
    if (!block) {
        isorand_set_error("out of memory for %" PRIu64 " items of %zu bytes", count, size);
        return NULL;
    }
    isorand_advise_huge(block, count * size);
    memcpy(block, &m->allocations, sizeof(void *));
    m->allocations = block;
    return block + alignment - (uintptr_t)block % alignment;
}

void isorand_release_model(model *m)
{
    while (m->allocations) {
        void *block = m->allocations;
        memcpy(&m->allocations, block, sizeof(void *));
        free(block);
    }
}

/* Lists the rows that are used, or leaves `order` NULL if that is all of them, as they stand. */
static isorand_status choose_rows(model *m, uint32_t **order)
{
    const isorand_study *s = &m->study;
    uint64_t first_missing = s->rows, column = 0;
    bool *omitted = NULL;
    for (uint32_t c = 0; c < s->column_count; c++) {
        for (uint64_t row = 0; row < s->rows; row++) {
            if (isfinite(s->columns[c][row]))
                continue;
            if (isinf(s->columns[c][row]))
                return fail(ISORAND_EINVAL, "column %u, row %" PRIu64 " is infinite; values must be finite", c + 1,
                            row + 1);
            if (row < first_missing)
                first_missing = row, column = c;
            if (!omitted && s->nan_policy == ISORAND_NAN_OMIT)
                GRAB(m, omitted, s->rows);
            if (omitted)
                omitted[row] = true;
            else
                m->outcomes[s->flags & ISORAND_EACH ? c : 0].missing = true;
        }
    }
    if (first_missing < s->rows && s->nan_policy == ISORAND_NAN_RAISE)
        return fail(ISORAND_EINVAL,
                    "column %" PRIu64 ", row %" PRIu64 " is missing; a nan policy of omit drops such rows", column + 1,
                    first_missing + 1);
    m->rows = (uint32_t)s->rows;
    if (!omitted && !s->group && !s->cluster && !s->strata)
        return ISORAND_OK;
    GRAB(m, *order, s->rows);
    m->rows = 0;
    for (uint32_t row = 0; row < s->rows; row++)
        if (!omitted || !omitted[row])
            (*order)[m->rows++] = row;
    return ISORAND_OK;
}

/* For each row, where its label stands in order of first appearance. */
static isorand_status rank_labels(model *m, const uint32_t *labels, const char *what, const uint32_t *order,
                                  uint32_t **ranks)
{
    uint32_t *seen, count = 0;
    GRAB(m, seen, m->study.rows);
    GRAB(m, *ranks, m->study.rows);
    for (uint32_t i = 0; i < m->rows; i++) {
        const uint32_t label = labels[order[i]];
        if (label >= m->study.rows)
            return fail(ISORAND_EINVAL, "row %u has %s label %u; labels must be below the number of rows, %" PRIu64,
                        order[i] + 1, what, label, m->study.rows);
        seen[label] = seen[label] ? seen[label] : ++count;
        (*ranks)[order[i]] = seen[label] - 1;
    }
    return ISORAND_OK;
}

/* A stable counting sort. */
static isorand_status sort_by(model *m, const uint32_t *keys, size_t key_count, uint32_t **order)
{
    uint32_t *starts, *sorted;
    GRAB(m, starts, key_count + 1);
    GRAB(m, sorted, m->rows);
    for (uint32_t i = 0; i < m->rows; i++)
        starts[keys[(*order)[i]] + 1]++;
    for (size_t key = 1; key < key_count; key++)
        starts[key] += starts[key - 1];
    for (uint32_t i = 0; i < m->rows; i++)
        sorted[starts[keys[(*order)[i]]]++] = (*order)[i];
    *order = sorted;
    return ISORAND_OK;
}

static isorand_status order_rows(model *m, uint32_t **order)
{
    const isorand_study *s = &m->study;
    uint32_t *clusters = NULL, *strata = NULL;
    for (uint64_t row = 0; s->group && row < s->rows; row++) {
        if (s->group[row] >= MAX_GROUPS)
            return fail(ISORAND_EINVAL, "row %" PRIu64 " is in group %u; a study takes at most %d groups", row + 1,
                        s->group[row] + 1, MAX_GROUPS);
        m->samples = (uint32_t)isorand_max(m->samples, s->group[row] + 1);
    }
    if (s->strata)
        TRY(rank_labels(m, s->strata, "stratum", *order, &strata));
    if (s->cluster) {
        TRY(rank_labels(m, s->cluster, "cluster", *order, &clusters));
        TRY(sort_by(m, clusters, m->rows, order));
    }
    for (uint32_t i = 1; clusters && i < m->rows; i++) {
        const uint32_t a = (*order)[i - 1], b = (*order)[i];
        if (clusters[a] == clusters[b] &&
            ((strata && strata[a] != strata[b]) || (s->group && s->group[a] != s->group[b])))
            return fail(ISORAND_EINVAL,
                        "rows %u and %u are in one cluster but not in one group and stratum; a cluster is drawn whole, "
                        "so it must lie within one",
                        a + 1, b + 1);
    }
    if (strata)
        TRY(sort_by(m, strata, m->rows, order));
    return s->group ? sort_by(m, s->group, m->samples, order) : ISORAND_OK;
}

static bool changes_at(const uint32_t *labels, const uint32_t *order, uint32_t i)
{
    return labels && labels[order[i]] != labels[order[i - 1]];
}

static isorand_status find_units(model *m, const uint32_t *order)
{
    const isorand_study *s = &m->study;
    GRAB(m, m->sample_ends, m->samples + 1);
    GRAB(m, m->sample_rows, m->samples + 1);
    GRAB(m, m->segment_ends, s->strata ? m->rows + 1 : m->samples + 1);
    if (s->cluster)
        GRAB(m, m->unit_starts, m->rows + 1);
    if (!order) {
        m->units = m->sample_ends[0] = m->segment_ends[0] = m->rows;
        m->sample_rows[0] = m->rows;
        m->segments = m->largest_unit = 1;
    }
    for (uint32_t i = 0; order && i < m->rows; i++) {
        const uint32_t sample = s->group ? s->group[order[i]] : 0;
        m->segments += i == 0 || changes_at(s->group, order, i) || changes_at(s->strata, order, i);
        m->units += i == 0 || !s->cluster || changes_at(s->cluster, order, i);
        m->segment_ends[m->segments - 1] = m->sample_ends[sample] = m->units;
        m->sample_rows[sample]++;
        if (s->cluster)
            m->unit_starts[m->units] = i + 1;
        m->largest_unit = (uint32_t)isorand_max(m->largest_unit, i + 1 - first_row_of(m, m->units - 1));
    }
    for (uint32_t sample = 1; sample < m->samples; sample++)
        m->sample_ends[sample] = (uint32_t)isorand_max(m->sample_ends[sample], m->sample_ends[sample - 1]);
    return ISORAND_OK;
}

/* Swapping within pairs is choosing one of each pair's two rows; a change of sign is a swap with the negative. */
static isorand_status gather_values(model *m, const uint32_t *order)
{
    const isorand_study *s = &m->study;
    const bool stacked = s->scheme == ISORAND_SAMPLES, signs = stacked && s->statistic == ISORAND_MEAN;
    const size_t rows = m->rows, count = (size_t)m->outcome_count * m->variables;
    const double **columns;
    double *values = NULL;
    GRAB(m, columns, count);
    if (order || stacked)
        GRAB(m, values, count * rows * (1 + stacked));
    for (size_t c = 0; c < count; c++) {
        columns[c] = values ? values : s->columns[c];
        for (size_t half = 0; values && half <= stacked; half++)
            for (size_t i = 0; i < rows; i++)
                *values++ = (signs && half ? -1 : 1) * s->columns[signs ? c : c + half][order ? order[i] : i];
    }
    for (size_t j = 0; j < m->outcome_count; j++)
        m->outcomes[j].x = columns + j * m->variables;
    if (stacked) {
        m->samples = 2;
        m->sample_rows[1] = rows;
        m->rows = m->units = m->sample_ends[1] = m->segment_ends[0] = 2 * (uint32_t)rows;
    }
    return ISORAND_OK;
}

static void describe_statistic(model *m)
{
    const isorand_study *s = &m->study;
    const isorand_statistic t = s->statistic;
    const bool products = t == ISORAND_VAR || t == ISORAND_STD || t >= ISORAND_PEARSON;
    m->outcome_count = s->flags & ISORAND_EACH ? s->column_count : 1;
    m->variables = s->flags & ISORAND_EACH || s->scheme == ISORAND_SAMPLES ? 1 : s->column_count;
    m->per_outcome = t == ISORAND_OLS ? m->variables : 1;
    m->lists = t == ISORAND_MEDIAN_DIFF ? 2 : t >= ISORAND_MEDIAN && t <= ISORAND_MAX;
    m->terms = m->lists ? 0 : m->variables + (products ? m->variables * (m->variables + 1) / 2 : 0);
    m->level = t == ISORAND_QUANTILE ? s->q : t == ISORAND_MIN ? 0 : t == ISORAND_MAX ? 1 : 0.5;
    m->fixed_level = m->level == 1 ? UINT64_MAX : (uint64_t)(m->level * 0x1p64);
}

isorand_status isorand_find_units(model *m, uint32_t **order)
{
    TRY(choose_rows(m, order));
    if (*order)
        TRY(order_rows(m, order));
    return find_units(m, *order);
}

isorand_status isorand_lay_out(model *m, const isorand_study *study)
{
    *m = (model){.samples = 1};
    TRY(isorand_check_study(study));
    m->study = *study;
    describe_statistic(m);
    uint32_t *order = NULL;
    GRAB(m, m->outcomes, m->outcome_count);
    TRY(isorand_find_units(m, &order));
    TRY(gather_values(m, order));
    TRY(isorand_check_samples(m));
    double log10_count = 0;
    m->arrangements = is_bootstrap(m) ? 0 : isorand_count_arrangements(m, &log10_count);
    return isorand_check_arrangements(m, log10_count);
}

isorand_status isorand_check_arrangements(const model *m, double log10_count)
{
    if (!(m->study.flags & ISORAND_ENUMERATE) || m->arrangements <= ISORAND_MAX_ARRANGEMENTS)
        return ISORAND_OK;
    char count[64];
    if (m->arrangements < UINT64_MAX)
        snprintf(count, sizeof count, "%" PRIu64, m->arrangements);
    else
        snprintf(count, sizeof count, "about %.2fe%.0f", pow(10, log10_count - floor(log10_count)), floor(log10_count));
    return fail(ISORAND_EINVAL,
                "an exact test would visit %s arrangements, and the limit is %" PRIu64
                "; draw a number of resamples instead",
                count, ISORAND_MAX_ARRANGEMENTS);
}
