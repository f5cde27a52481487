/* The scans of ../scans.h, in three steps. A group has a slice of one scan, its `bin`, of one replicate, its `tile`.
 * COUNT adds up each slice's weights, unless there is one slice; TOTAL writes the running totals; SCAN adds the items.
 */
#ifndef ISORAND_BACKEND_KERNELS_SCANS_H
#define ISORAND_BACKEND_KERNELS_SCANS_H

#include "prefix.h"
#include "sums.h"

enum { TURN_ENTRIES = 8 }; /* of a work-item */

/* ISORAND_TOTALS_BYTES at most. */
typedef struct {
    scan_space scan;
    uint32_t total;
} totals_space;

ISORAND_INLINE isorand_scan own_scan(const study_task *task)
{
    ISORAND_GLOBAL const isorand_scan *s =
        (ISORAND_GLOBAL const isorand_scan *)(task->lists + task->job->scans_at) + task->bin;
    const isorand_scan scan = {s->kind,     s->complement, s->first_entry, s->entries, s->first_item,
                               s->items,    s->item_words, s->first_word,  s->words,   s->positives,
                               s->trim_low, s->trim_high,  s->trim_shift};
    return scan;
}

ISORAND_INLINE ISORAND_GLOBAL uint32_t *own_totals(const study_task *task)
{
    const isorand_study_job *job = task->job;
    return task->weights + job->totals_at + ((uint64_t)task->tile * job->design.scans + task->bin) * job->scan_room;
}

ISORAND_INLINE ISORAND_GLOBAL uint32_t *slice_weights(const study_task *task)
{
    return own_totals(task) + task->job->scan_room - task->job->shape.slices;
}

ISORAND_INLINE place_range own_slice(const study_task *task, uint32_t count)
{
    const place_range all = {0, count};
    return part_of(all, task->slice, task->job->shape.slices);
}

ISORAND_INLINE uint32_t weight_of_entry(const study_task *task, const isorand_scan *scan, uint32_t entry)
{
    return weights_of(task, task->tile)[task->lists[(uint64_t)task->job->scan_data_at + scan->first_entry + entry]] ^
           scan->complement;
}

/* Adds the group's values to `*total`, and gives what it was before this work-item's. All must call it. */
ISORAND_INLINE uint32_t add_to_total(const study_task *task, uint32_t value, uint32_t *total)
{
    ISORAND_LOCAL totals_space *space = (ISORAND_LOCAL totals_space *)task->memory;
    const uint32_t before = *total + sum_before(&space->scan, value);
    if (local_id() == group_size() - 1)
        space->total = before + value;
    group_barrier();
    *total = space->total;
    return before;
}

ISORAND_INLINE void count_slice(const study_task *task)
{
    const isorand_scan scan = own_scan(task);
    const place_range entries = own_slice(task, scan.entries);
    uint32_t sum = 0, total = 0;
    for (uint32_t entry = entries.first + local_id(); entry < entries.end; entry += group_size())
        sum += weight_of_entry(task, &scan, entry);
    add_to_total(task, sum, &total);
    if (local_id() == 0)
        slice_weights(task)[task->slice] = total;
}

ISORAND_INLINE void write_totals(const study_task *task)
{
    const isorand_scan scan = own_scan(task);
    const place_range entries = own_slice(task, scan.entries);
    ISORAND_GLOBAL uint32_t *totals = own_totals(task);
    uint32_t earlier = 0, total = 0;
    for (uint32_t slice = local_id(); slice < task->slice; slice += group_size())
        earlier += slice_weights(task)[slice];
    add_to_total(task, earlier, &total);
    if (task->slice == 0 && local_id() == 0)
        totals[0] = 0;
    for (uint32_t turn = entries.first; turn < entries.end; turn += TURN_ENTRIES * group_size()) {
        const uint32_t first = turn + TURN_ENTRIES * local_id();
        uint32_t through[TURN_ENTRIES], sum = 0;
        ISORAND_UNROLL
        for (uint32_t j = 0; j < TURN_ENTRIES; j++)
            through[j] = sum += first + j < entries.end ? weight_of_entry(task, &scan, first + j) : 0;
        const uint32_t before = add_to_total(task, sum, &total);
        ISORAND_UNROLL
        for (uint32_t j = 0; j < TURN_ENTRIES; j++)
            if (first + j < entries.end)
                totals[first + j + 1] = before + through[j];
    }
}

/* A trimmed sum has ISORAND_SCAN_SUMS limbs in each pass. */
ISORAND_INLINE void add_kept(const isorand_scan *scan, ISORAND_GLOBAL const uint32_t *limbs, uint32_t first_limb,
                             uint64_t weight, uint64_t *sums)
{
    ISORAND_UNROLL
    for (uint32_t j = 0; j < ISORAND_SCAN_SUMS; j++)
        if (first_limb + j < scan->item_words)
            sums[j] += weight * limbs[first_limb + j];
}

ISORAND_INLINE void add_scan_items(const study_task *task)
{
    const isorand_scan scan = own_scan(task);
    const place_range items = own_slice(task, task->pass == 0 || scan.kind == SCAN_TRIMMED ? scan.items : 0);
    ISORAND_GLOBAL const uint32_t *totals = own_totals(task);
    ISORAND_GLOBAL uint64_t *words = record_of(task, task->tile) + scan.first_word;
    const uint32_t head_words = isorand_head_words(scan.kind),
                   head = head_words > 0 ? isorand_head_word(scan, totals, 0) : 0;
    const uint32_t first_sum = task->pass * ISORAND_SCAN_SUMS, cut = (totals[scan.entries] - head) / 2;
    uint64_t sums[ISORAND_SCAN_SUMS] = {0, 0, 0, 0, 0, 0, 0, 0};
    ISORAND_ROLLED
    for (uint32_t i = items.first + local_id(); i < items.end; i += group_size()) {
        ISORAND_GLOBAL const uint32_t *item =
            task->lists + task->job->scan_data_at + scan.first_item + (uint64_t)i * scan.item_words;
        switch (scan.kind) {
        case SCAN_PAIRS: isorand_add_pairs(item, totals, head, sums); break;
        case SCAN_PRECISIONS: isorand_add_precisions(item, totals, head, sums); break;
        case SCAN_RANKS: isorand_add_ranks(item, totals, totals[i + 1] - totals[i], head, sums); break;
        case SCAN_TRIMMED:
            add_kept(&scan, item, first_sum, isorand_weight_kept(totals[i], totals[i + 1], cut, cut + head), sums);
            break;
        default: words[i] = totals[item[1]] - totals[item[0]];
        }
    }
    fold_quad(task, sums);
    fold_quad(task, sums + ISORAND_QUAD);
    for (uint32_t word = local_id(); task->slice + task->pass == 0 && word < head_words; word += group_size())
        words[word] = isorand_head_word(scan, totals, word);
    ISORAND_UNROLL
    for (uint32_t j = 0; j < ISORAND_SCAN_SUMS; j++)
        if (local_id() == 0 && scan.kind != SCAN_RUNS && head_words + first_sum + j < scan.words)
            put_sum(task, words + head_words + first_sum + j, sums[j]);
}

#endif
