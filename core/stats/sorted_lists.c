/* Order statistics come from lists that are sorted once. A replicate only counts its way along them. */
#include <stdlib.h>
#include <string.h>

#include "scans.h"

typedef struct {
    uint64_t key;
    uint32_t row;
} entry;

/* Orders doubles as unsigned integers. Adding 0 makes -0 the same as 0. */
static uint64_t key_of(double x)
{
    const uint64_t bits = isorand_f64_bits(x + 0.0);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* A radix sort from the top byte that differs. */
static void sort_entries(entry *entries, entry *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 1; i < count && count > 24; i++)
        differing |= entries[i].key ^ entries[0].key;
    if (differing == 0) {
        for (size_t i = 1, j; i < count; i++) {
            const entry moving = entries[i];
            for (j = i; j > 0 && entries[j - 1].key > moving.key; j--)
                entries[j] = entries[j - 1];
            entries[j] = moving;
        }
        return;
    }
    const uint32_t shift = (uint32_t)isorand_max(bits_of(differing), 8) - 8;
    uint32_t ends[257] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(entries[i].key >> shift & 255) + 1]++;
    for (size_t digit = 1; digit < 256; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[entries[i].key >> shift & 255]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t digit = 0; digit < 256; digit++)
        if (ends[digit] - start_of(ends, digit) > 1)
            sort_entries(entries + start_of(ends, digit), spare, ends[digit] - start_of(ends, digit));
}

isorand_status isorand_sort_rows(const double *x, uint32_t first, uint32_t count, arena *memory, sorted_rows *sorted)
{
    ARENA_ALLOC(memory, sorted->values, count);
    ARENA_ALLOC(memory, sorted->rows, count);
    entry *entries = malloc((2 * (size_t)count + 1) * sizeof *entries);
    if (!entries)
        return fail(ISORAND_ENOMEM, "out of memory for sorting %u values", count);
    isorand_advise_huge(entries, 2 * (size_t)count * sizeof *entries);
    for (uint32_t i = 0; i < count; i++)
        entries[i] = (entry){key_of(x[first + i]), first + i};
    sort_entries(entries, entries + count, count);
    for (size_t i = 0; i < count; i++) {
        sorted->values[i] = isorand_f64_from_bits(entries[i].key >> 63 ? entries[i].key << 1 >> 1 : ~entries[i].key);
        sorted->rows[i] = entries[i].row;
    }
    free(entries);
    return ISORAND_OK;
}

static isorand_status sort_list(const column_set *set, arena *memory, sorted_list *list, uint32_t first_unit)
{
    sorted_rows sorted;
    TRY(isorand_sort_rows(set->x[list->variable], first_row_of(frame_of(set), first_unit), list->length, memory,
                          &sorted));
    list->values = sorted.values;
    list->units = sorted.rows;
    return isorand_rows_to_units(frame_of(set), sorted.rows, list->length);
}

static bracket observe_list(const frame *f, const sorted_list *list)
{
    const uint64_t total = f->group_rows[list->group], rank = rank_of(list, total);
    const uint32_t first_unit = start_of(f->group_ends, list->group), units = size_of(f->group_ends, list->group);
    double found[2] = {0, 0};
    for (size_t i = 0, seen = 0; i < list->length && seen <= rank + 1; i++)
        if (list->units[i] - first_unit < units)
            found[seen++ > rank] = list->values[i];
    return bracket_of(list, total, found[0], found[total > 1]);
}

isorand_status isorand_declare_quantile(column_set *set, arena *memory, uint32_t variable, double level)
{
    const frame *f = frame_of(set);
    const bool is_pooled = scheme_of(set)->is_test;
    sorted_list *lists;
    ARENA_ALLOC(memory, lists, set->list_count + f->groups);
    for (size_t j = 0; j < set->list_count; j++)
        lists[j] = set->lists[j];
    set->lists = lists;
    for (uint32_t group = 0; group < f->groups; group++) {
        sorted_list *list = &lists[set->list_count++], *twin = lists;
        *list = (sorted_list){variable, group, is_pooled ? f->rows : (uint32_t)f->group_rows[group], .level = level,
                              .level_bits = level == 1 ? UINT64_MAX : (uint64_t)(level * 0x1p64)};
        while (twin->variable != variable || (!is_pooled && twin->group != group))
            twin++;
        list->values = twin->values;
        list->units = twin->units;
        if (twin == list)
            TRY(sort_list(set, memory, list, is_pooled ? 0 : start_of(f->group_ends, group)));
        list->observed = observe_list(f, list);
    }
    return ISORAND_OK;
}

double isorand_bracket_value(bracket b)
{
    if (b.share == 0 || b.share == 0.5)
        return isfinite(b.low + b.high) ? (b.low + b.high) / 2 : b.low / 2 + b.high / 2;
    return isfinite(b.high - b.low) ? b.low + b.share * (b.high - b.low) : (1 - b.share) * b.low + b.share * b.high;
}
