/* From a piece of the rows to its sums. */
#include <isorand/element/xoshiro.h>
#include <stdio.h>
#include <stdlib.h>

#include "partial.h"
#include "platform/float_mode.h"

typedef struct {
    isorand_analysis analysis;
    row_sums sums;
    group_sums *of_frame[PARTIAL_GROUPS]; /* where each of the frame's groups goes */
    const char *device;                   /* NULL if nothing was drawn */
} piece;

static isorand_status check_piece(const settings *s, const isorand_table *t)
{
    if (t->flags & ISORAND_EACH && t->column_count > 1)
        return fail(ISORAND_EINVAL, "a partial result has one statistic; open one for each column");
    if (t->cluster && !t->cluster_keys && t->rows > 0)
        return fail(ISORAND_EINVAL, "a piece's clusters need cluster_keys, by which other pieces know them");
    if (s->formula && t->group && t->group_names && !t->column_names)
        return fail(ISORAND_EINVAL, "a formula of pieces names columns, and not groups; give column_names");
    for (uint64_t row = 0; t->group && row < t->rows; row++)
        if (t->group[row] >= PARTIAL_GROUPS)
            return fail(ISORAND_EINVAL, "rows that come in pieces have two groups at most; select the groups wanted");
    return ISORAND_OK;
}

static isorand_status place_rows(row_sums *sums, const isorand_table *t)
{
    if (t->cluster || t->rows == 0)
        return ISORAND_OK;
    uint64_t least = UINT64_MAX, most = 0;
    for (uint32_t row = 0; row < t->rows; row++) {
        least = isorand_min(least, key_of_row(t, row));
        most = isorand_max(most, key_of_row(t, row));
    }
    if (most == UINT64_MAX || least < t->first_row)
        return fail(ISORAND_EINVAL, "the rows' numbers from %" PRIu64 " pass 2^64 - 2", t->first_row);
    sums->first_row = least;
    sums->end_row = most + 1;
    sums->numbered_rows = t->rows;
    return ISORAND_OK;
}

static isorand_status digest_rows(row_sums *sums, const settings *s, isorand_table t)
{
    uint32_t *swapped;
    TRY(isorand_digest_table(s, &t, &sums->digests[0]));
    if (!t.group)
        return ISORAND_OK;
    ARENA_ALLOC(&sums->memory, swapped, t.rows);
    for (uint64_t row = 0; row < t.rows; row++)
        swapped[row] = !t.group[row];
    t.group = swapped;
    return isorand_digest_table(s, &t, &sums->digests[1]);
}

/* A device has no empty bin. */
static void drop_empty_group(piece *p, frame *f)
{
    const size_t first = f->groups == 2 && f->group_rows[0] == 0;
    p->of_frame[0] = &p->sums.groups[first];
    p->of_frame[1] = &p->sums.groups[1];
    if (f->groups == 2 && (f->group_rows[0] == 0 || f->group_rows[1] == 0)) {
        f->groups = 1;
        f->group_rows[0] = f->rows;
        f->group_ends[0] = f->units;
    }
}

static int compare_hashes(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Hashes are uniform, so only those under a bound are sorted. Should too few be distinct, the bound is doubled. */
static isorand_status sketch_clusters(piece *p, const frame *f, uint32_t group)
{
    const uint32_t first = start_of(f->group_ends, group), units = size_of(f->group_ends, group);
    uint64_t *hashes;
    size_t distinct = 0;
    ARENA_ALLOC(&p->sums.memory, hashes, units);
    for (uint64_t parts = units / (2 * SKETCHED_KEYS) + 1; parts > 0 && distinct < SKETCHED_KEYS; parts /= 2) {
        const uint64_t bound = UINT64_MAX / parts;
        size_t count = 0;
        for (uint32_t unit = first; unit < first + units; unit++) {
            uint64_t key = key_of_row(&p->analysis.table, table_row_of(f, unit));
            hashes[count] = isorand_splitmix_next(&key);
            count += hashes[count] <= bound;
        }
        qsort(hashes, count, sizeof *hashes, compare_hashes);
        distinct = 0;
        for (size_t j = 0; j < count; j++)
            if (distinct == 0 || hashes[j] != hashes[distinct - 1])
                hashes[distinct++] = hashes[j];
    }
    p->of_frame[group]->sketch = hashes;
    p->of_frame[group]->sketch_count = (uint32_t)isorand_min(distinct, SKETCHED_KEYS);
    return ISORAND_OK;
}

static void keep_record(const piece *p, uint64_t record, const uint64_t *rows, const uint64_t *sums)
{
    const size_t words = record_words(&p->sums);
    for (size_t group = 0; group < p->analysis.cohorts->draws.frame.groups; group++) {
        uint64_t *kept = p->of_frame[group]->records + record * words;
        kept[0] = rows[group];
        if (words > 1)
            memcpy(kept + 1, sums + group * (words - 1), (words - 1) * sizeof *kept);
    }
}

static void keep_totals(const void *context, const totals *t)
{
    keep_record(context, 1 + t->replicate, t->rows, t->sums);
}

static isorand_status describe_terms(row_sums *sums, const column_set *set)
{
    sums->has_gaps = set->is_undefined;
    if (sums->has_gaps)
        return ISORAND_OK;
    sums->variable_count = set->variable_count;
    sums->term_count = set->term_count;
    sums->terms = set->terms;
    sums->width = set->binary.width;
    ARENA_ALLOC(&sums->memory, sums->ranges, set->variable_count);
    for (size_t v = 0; v < set->variable_count; v++)
        sums->ranges[v] =
            (bit_range){set->binary.exponents[v], set->binary.exponents[v] + (int)set->binary.bits[v] - 1};
    return ISORAND_OK;
}

static isorand_status run_piece(piece *p, isorand_device *dev)
{
    const isorand_analysis *a = &p->analysis;
    const uint64_t count = a->settings.n_resamples;
    isorand_tally unused[MAX_VARIABLES];
    p->device = isorand_analysis_device(a, dev);
    a->kept.sets->sink = keep_totals;
    a->kept.sets->sink_context = p;
    return isorand_run_panel(dev, &(run_request){.p = &a->kept,
                                                 .count = count,
                                                 .tallies = memset(unused, 0, sizeof unused),
                                                 .w = &(watch){.count = count},
                                                 .gpu = isorand_gpu_for(dev, a->kept.draws, a->kept.lanes, 1, count)});
}

static isorand_status sum_piece(piece *p, const isorand_partial *partial, isorand_device *dev, const isorand_table *t)
{
    isorand_analysis *a = &p->analysis;
    row_sums *sums = &p->sums;
    TRY(isorand_check_usable(dev));
    TRY(check_piece(&partial->settings, t));
    TRY(isorand_lay_out_piece(a, partial, t, t->group ? PARTIAL_GROUPS : 1));
    frame *f = &a->cohorts->draws.frame;
    sums->shape = (piece_shape){t->column_count, t->column_names, t->group != NULL, t->group && t->group_names,
                                t->cluster != NULL};
    sums->group_count = t->rows > 0 ? f->groups : 0;
    sums->omitted = t->omitted + t->rows - f->rows;
    sums->is_from_f32 = a->settings.is_from_f32;
    TRY(place_rows(sums, t));
    TRY(digest_rows(sums, &a->settings, *t));
    drop_empty_group(p, f);
    const isorand_cpu cpu = isorand_host_of(dev);
    TRY(isorand_prepare_panel(&a->kept, dev->kind == DEVICE_ORACLE ? NULL : &cpu, &a->table, a->cohorts, 0, 1));
    TRY(describe_terms(sums, a->kept.sets));
    for (size_t group = 0; group < sums->group_count; group++) {
        sums->groups[group].name = sums->shape.has_group_names ? t->group_names[group] : "";
        if (!sums->groups[group].name)
            return fail(ISORAND_EINVAL, "the name of group %zu is NULL", group + 1);
        ARENA_ALLOC(&sums->memory, sums->groups[group].records, (1 + a->settings.n_resamples) * record_words(sums));
    }
    if (f->rows == 0)
        return ISORAND_OK;
    for (uint32_t group = 0; t->cluster && group < f->groups; group++)
        TRY(sketch_clusters(p, f, group));
    keep_record(p, 0, f->group_rows, a->kept.sets->binary.observed_sums);
    return sums->has_gaps || partial->sums.has_gaps ? ISORAND_OK : run_piece(p, dev);
}

static ISORAND_NOINLINE isorand_status add_piece(isorand_partial *partial, isorand_device *dev, const isorand_table *t)
{
    piece p = {.sums.width = 0};
    isorand_status status = sum_piece(&p, partial, dev, t);
    if (status == ISORAND_OK)
        status = isorand_add_sums(partial, &p.sums);
    if (status == ISORAND_OK && p.device)
        snprintf(partial->device, sizeof partial->device, "%s", p.device);
    isorand_arena_release(&p.sums.memory);
    isorand_release_analysis(&p.analysis);
    return status;
}

isorand_status isorand_partial_add(isorand_partial *partial, isorand_device *dev, const isorand_table *table)
{
    if (!partial || !dev || !table)
        return fail(ISORAND_EINVAL, "isorand_partial_add was given NULL");
    RETURN_IN_DEFAULT_MODE(add_piece(partial, dev, table));
}

const char *isorand_partial_device(const isorand_partial *partial)
{
    return partial && *partial->device ? partial->device : NULL;
}
