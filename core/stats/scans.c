#include "scans.h"

#include <string.h>

#include "core/profile.h"
#include "judge.h"

/* A jackknife scans again for each of this many clusters. Past that, each is so small a part of the data that its
 * change is, to first order, the sum of its rows' changes. */
enum { MOST_RESCANS = 2000 };

isorand_status isorand_check_classes(const column_set *set, uint32_t variable, bool any_whole)
{
    for (const double *x = set->x[variable], *end = x + frame_of(set)->rows; x < end; x++)
        if (any_whole ? *x != floor(*x) : *x != 0 && *x != 1)
            return fail(ISORAND_EINVAL, "%s needs %s in its %s, which holds %s%s", statistic_of(set)->name,
                        any_whole ? "classes" : "the classes 0 and 1", variable ? "guess" : "first column, the truth",
                        isorand_show(*x).text,
                        variable && *x != floor(*x) ? "; turn scores into classes first"
                        : any_whole                 ? ""
                                                    : "; say which class is the positive label");
    return ISORAND_OK;
}

isorand_status isorand_rank_variable(column_set *set, arena *memory, uint32_t variable)
{
    const uint32_t rows = frame_of(set)->rows;
    arena scratch = {NULL, NULL, 0};
    sorted_rows sorted;
    double *ranks;
    ARENA_ALLOC(memory, ranks, rows);
    const isorand_status status = isorand_sort_rows(set->x[variable], 0, rows, &scratch, &sorted);
    for (uint32_t start = 0, end; status == ISORAND_OK && start < rows; start = end)
        for (uint32_t place = (end = end_of_run(sorted.values, start, rows), start); place < end; place++)
            ranks[sorted.rows[place]] = (double)start + end;
    set->x[variable] = ranks;
    isorand_arena_release(&scratch);
    return status;
}

/* The space for scanning on the host, with the weights of the data itself. */
typedef struct {
    uint8_t *weights;
    uint32_t *totals;
} scanner;

static isorand_status open_scanner(scanner *own, const column_set *set, arena *memory)
{
    ARENA_ALLOC(memory, own->weights, frame_of(set)->units);
    ARENA_ALLOC(memory, own->totals,
                isorand_max(set->scans[0].device.entries, set->scans[set->scan_count - 1].device.entries) + 1);
    memset(own->weights, 1, frame_of(set)->group_ends[0]);
    return ISORAND_OK;
}

static void scan_all(const scanner *own, const column_set *set, uint64_t *words)
{
    for (const scan *s = set->scans; s < set->scans + set->scan_count; words += s++->device.words)
        isorand_cpu_scan(s->device, s->entries, s->items, own->weights, own->totals, words);
}

isorand_status isorand_declare_scan(column_set *set, arena *memory, scan s, uint32_t *entry_rows)
{
    const frame *f = frame_of(set);
    if ((uint64_t)f->units * f->largest_unit > INT32_MAX)
        return fail(ISORAND_EINVAL, "%s takes replicates of fewer than 2^31 rows, and these clusters could give more",
                    statistic_of(set)->name);
    if (!set->scans)
        ARENA_ALLOC(memory, set->scans, 2);
    TRY(isorand_rows_to_units(f, entry_rows, s.device.entries));
    s.entries = entry_rows;
    s.device.complement = s.group;
    set->scans[set->scan_count++] = s;
    set->scan_words += s.device.words;
    ARENA_ALLOC(memory, set->observed_words, set->scan_words);
    arena scratch = {NULL, NULL, 0};
    scanner own;
    const isorand_status status = open_scanner(&own, set, &scratch);
    if (status == ISORAND_OK)
        scan_all(&own, set, set->observed_words);
    isorand_arena_release(&scratch);
    return status;
}

static isorand_status rescan_without_each(const column_set *set, arena *memory, totals *t, watch *w, double *changes)
{
    const frame *f = frame_of(set);
    scanner own;
    uint64_t *words, work = 0;
    TRY(open_scanner(&own, set, memory));
    ARENA_ALLOC(memory, words, set->scan_words);
    isorand_observed_totals(t, set, &set->binary);
    t->scanned = words;
    for (uint32_t unit = 0; unit < f->units; own.weights[unit++] = 1) {
        own.weights[unit] = 0;
        scan_all(&own, set, words);
        statistic_of(set)->values(t, NULL, &changes[unit]);
        changes[unit] -= set->observed[0];
        TRY(report_at_times(w, &work, 2 * (uint64_t)f->rows));
    }
    return ISORAND_OK;
}

static isorand_status add_up_rows(const column_set *set, arena *memory, double *changes)
{
    const frame *f = frame_of(set);
    double *of_rows = memset(changes, 0, f->units * sizeof *changes);
    if (f->unit_starts)
        ARENA_ALLOC(memory, of_rows, f->rows);
    for (uint32_t number = 0; number < set->scan_count; number++)
        TRY(statistic_of(set)->add_row_changes(set, &set->scans[number],
                                               set->observed_words + (number ? set->scans[0].device.words : 0),
                                               number ? -1 : 1, memory, of_rows));
    for (uint32_t unit = 0; f->unit_starts && unit < f->units; unit++)
        for (uint32_t row = f->unit_starts[unit]; row < f->unit_starts[unit + 1]; row++)
            changes[unit] += of_rows[row];
    return ISORAND_OK;
}

isorand_status isorand_jackknife_of_scans(const column_set *set, totals *t, watch *w, double *changes)
{
    arena memory = {NULL, NULL, 0};
    const isorand_status status = frame_of(set)->unit_starts && frame_of(set)->units <= MOST_RESCANS
                                      ? rescan_without_each(set, &memory, t, w, changes)
                                      : add_up_rows(set, &memory, changes);
    isorand_arena_release(&memory);
    return status;
}
