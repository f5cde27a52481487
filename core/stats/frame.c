#include "frame.h"

#include <isorand/element/xoshiro.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static isorand_status choose_rows(frame *f, arena *memory, uint32_t rows, const double *const *gappy,
                                  size_t gappy_count)
{
    uint32_t *order;
    ARENA_ALLOC(memory, order, rows + 1);
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rows; row++) {
        bool is_complete = true;
        for (size_t c = 0; c < gappy_count; c++)
            is_complete &= !isnan(gappy[c][row]);
        order[kept] = row;
        kept += is_complete;
    }
    f->order = order;
    f->rows = kept;
    return ISORAND_OK;
}

isorand_status isorand_rank_labels(const frame *f, arena *memory, const uint32_t *labels, uint64_t table_rows,
                                   const char *what, uint32_t **ranks, uint32_t *count)
{
    uint32_t *seen;
    ARENA_ALLOC(memory, seen, table_rows);
    ARENA_ALLOC(memory, *ranks, table_rows);
    *count = 0;
    for (uint32_t place = 0; place < f->rows; place++) {
        const uint32_t row = f->order ? f->order[place] : place, label = labels[row];
        if (label >= table_rows)
            return fail(ISORAND_EINVAL, "row %u has %s label %u; labels must be below the number of rows, %" PRIu64,
                        row + 1, what, label, table_rows);
        seen[label] = seen[label] ? seen[label] : ++*count;
        (*ranks)[row] = seen[label] - 1;
    }
    return ISORAND_OK;
}

/* A stable counting sort. */
static isorand_status sort_by(frame *f, arena *memory, const uint32_t *keys, size_t key_count)
{
    uint32_t *starts, *sorted, place = 1;
    while (place < f->rows && keys[f->order[place - 1]] <= keys[f->order[place]])
        place++;
    if (place >= f->rows)
        return ISORAND_OK;
    ARENA_ALLOC(memory, starts, key_count + 1);
    ARENA_ALLOC(memory, sorted, f->rows);
    for (uint32_t i = 0; i < f->rows; i++)
        starts[keys[f->order[i]] + 1]++;
    for (size_t key = 1; key < key_count; key++)
        starts[key] += starts[key - 1];
    for (uint32_t i = 0; i < f->rows; i++)
        sorted[starts[keys[f->order[i]]]++] = f->order[i];
    f->order = sorted;
    return ISORAND_OK;
}

static bool differ_at(const frame *f, const uint32_t *labels, uint32_t one_place, uint32_t other_place)
{
    return labels && labels[f->order[one_place]] != labels[f->order[other_place]];
}

static bool changes_at(const frame *f, const uint32_t *labels, uint32_t place)
{
    return differ_at(f, labels, place - 1, place);
}

/* The rows must lie cluster by cluster. */
static isorand_status check_clusters(const frame *f, const isorand_table *table)
{
    for (uint32_t i = 1; i < f->rows; i++) {
        if (changes_at(f, table->cluster, i))
            continue;
        if (changes_at(f, table->strata, i))
            return fail(ISORAND_EINVAL,
                        "rows %u and %u are in one cluster but in different strata; a cluster is drawn whole, so it "
                        "must lie within one",
                        f->order[i - 1] + 1, f->order[i] + 1);
    }
    return ISORAND_OK;
}

static isorand_status count_groups(frame *f, const isorand_table *table)
{
    uint32_t last = 0;
    for (uint64_t row = 0; table->group && row < table->rows; row++)
        last = table->group[row] > last ? table->group[row] : last;
    for (uint64_t row = 0; last >= MAX_GROUPS; row++)
        if (table->group[row] >= MAX_GROUPS)
            return fail(ISORAND_EINVAL, "row %" PRIu64 " is in group %u; a study takes at most %d groups", row + 1,
                        table->group[row] + 1, MAX_GROUPS);
    f->groups = last + 1;
    return ISORAND_OK;
}

static isorand_status order_rows(frame *f, arena *memory, const isorand_table *table)
{
    uint32_t *clusters, *strata, cluster_count;
    TRY(count_groups(f, table));
    if (table->cluster) {
        TRY(isorand_rank_labels(f, memory, table->cluster, table->rows, "cluster", &clusters, &cluster_count));
        TRY(sort_by(f, memory, clusters, cluster_count));
        TRY(check_clusters(f, table));
    }
    if (table->strata) {
        TRY(isorand_rank_labels(f, memory, table->strata, table->rows, "stratum", &strata, &f->strata));
        TRY(sort_by(f, memory, strata, f->strata));
    }
    return table->group ? sort_by(f, memory, table->group, f->groups) : ISORAND_OK;
}

/* The rows lie by group and then by stratum, so a segment's end is found by doubling the step and then halving it. */
static uint32_t end_of_segment(const frame *f, const isorand_table *table, uint32_t start)
{
    uint32_t last = start, step = 1;
    for (bool is_growing = true; step > 0; step = is_growing ? 2 * step : step / 2) {
        const bool is_inside = last + step < f->rows && !differ_at(f, table->group, start, last + step) &&
                               !differ_at(f, table->strata, start, last + step);
        last += is_inside ? step : 0;
        is_growing &= is_inside;
    }
    return last + 1;
}

static void find_units(frame *f, const isorand_table *table)
{
    for (uint32_t start = 0, end; start < f->rows; start = end) {
        const uint32_t group = table->group ? table->group[f->order[start]] : 0;
        end = end_of_segment(f, table, start);
        f->units += table->cluster ? 0 : end - start;
        for (uint32_t i = start; table->cluster && i < end; i++) {
            f->units += i == start || changes_at(f, table->cluster, i);
            f->unit_starts[f->units] = i + 1;
            f->largest_unit = (uint32_t)isorand_max(f->largest_unit, rows_of(f, f->units - 1));
        }
        f->segment_ends[f->segments++] = f->group_ends[group] = f->units;
        f->group_rows[group] += end - start;
    }
    for (uint32_t group = 1; group < f->groups; group++) /* an empty one */
        f->group_ends[group] = (uint32_t)isorand_max(f->group_ends[group], f->group_ends[group - 1]);
}

static bool is_as_they_stand(const frame *f)
{
    uint32_t moved = 0;
    for (uint32_t i = 0; i < f->rows; i++)
        moved |= f->order[i] ^ i;
    return moved == 0;
}

isorand_status isorand_build_frame(frame *f, arena *memory, const isorand_table *table, const double *const *gappy,
                                   size_t gappy_count)
{
    *f = (frame){.rows = (uint32_t)table->rows, .groups = 1, .strata = 1, .largest_unit = 1, .copies = 1};
    if (gappy_count > 0 || table->group || table->cluster || table->strata) {
        TRY(choose_rows(f, memory, f->rows, gappy, gappy_count));
        TRY(order_rows(f, memory, table));
    }
    /* One more group leaves room for stacking. */
    ARENA_ALLOC(memory, f->group_ends, f->groups + 1);
    ARENA_ALLOC(memory, f->group_rows, f->groups + 1);
    ARENA_ALLOC(memory, f->segment_ends, isorand_min((uint64_t)f->groups * f->strata, f->rows) + 1);
    if (table->cluster)
        ARENA_ALLOC(memory, f->unit_starts, 2 * (size_t)f->rows + 1);
    if (f->order) {
        find_units(f, table);
        f->order = !f->unit_starts && is_as_they_stand(f) ? NULL : f->order;
    } else {
        f->group_rows[0] = f->units = f->group_ends[0] = f->segment_ends[0] = f->rows;
        f->segments = 1;
    }
    return ISORAND_OK;
}

isorand_status isorand_check_groups_apart(const frame *f, arena *memory, const isorand_table *table)
{
    uint32_t *seen_at; /* for each label, 1 + a row */
    ARENA_ALLOC(memory, seen_at, table->group ? table->rows : 0);
    for (uint32_t unit = 0; table->group && unit < f->units; unit++) {
        const uint32_t row = table_row_of(f, unit);
        if (seen_at[table->cluster[row]])
            return fail(ISORAND_EINVAL,
                        "rows %u and %u are in one cluster but in different groups, so the groups are not independent. "
                        "If the rows go together, pair them; if the clusters only share labels, label them apart",
                        seen_at[table->cluster[row]], row + 1);
        seen_at[table->cluster[row]] = row + 1;
    }
    return ISORAND_OK;
}

void isorand_stack_frame(frame *f)
{
    f->copies = f->groups = 2;
    f->group_rows[1] = f->rows;
    for (uint32_t unit = 1; f->unit_starts && unit <= f->units; unit++)
        f->unit_starts[f->units + unit] = f->rows + f->unit_starts[unit];
    f->rows *= 2;
    f->units = f->group_ends[1] = f->segment_ends[0] = 2 * f->units;
}

isorand_status isorand_rows_to_units(const frame *f, uint32_t *rows, size_t count)
{
    if (!f->unit_starts)
        return ISORAND_OK;
    uint32_t *unit_of_row = malloc(((size_t)f->rows + 1) * sizeof *unit_of_row);
    if (!unit_of_row)
        return fail(ISORAND_ENOMEM, "out of memory for the clusters of %u rows", f->rows);
    for (uint32_t unit = 0; unit < f->units; unit++)
        for (uint32_t row = f->unit_starts[unit]; row < f->unit_starts[unit + 1]; row++)
            unit_of_row[row] = unit;
    for (size_t j = 0; j < count; j++)
        rows[j] = unit_of_row[rows[j]];
    free(unit_of_row);
    return ISORAND_OK;
}

bool isorand_same_shape(const frame *a, const frame *b)
{
    return a->units == b->units && a->segments == b->segments && a->strata == b->strata &&
           memcmp(a->group_ends, b->group_ends, a->groups * sizeof(uint32_t)) == 0 &&
           memcmp(a->segment_ends, b->segment_ends, a->segments * sizeof(uint32_t)) == 0 &&
           (!a->unit_starts || memcmp(a->unit_starts, b->unit_starts, (a->units + 1) * sizeof(uint32_t)) == 0);
}

static uint64_t hash_list(uint64_t hash, const uint32_t *list, size_t count)
{
    for (size_t j = 0; j < count; j++) {
        hash ^= list[j];
        hash = isorand_splitmix64(&hash);
    }
    return hash;
}

uint64_t isorand_hash_shape(const frame *f, const uint32_t *more, size_t more_count)
{
    return hash_list(hash_list(hash_list(0, more, more_count), f->segment_ends, f->segments), f->unit_starts,
                     f->unit_starts ? f->units + 1 : 0);
}
