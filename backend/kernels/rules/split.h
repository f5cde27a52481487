/* Two groups: the first is the `chosen` units with the smallest keys, and a whole work-group finds them with no sort.
 *
 * Keys are uniform, so the threshold lies in a narrow band around chosen / units. One pass over the keys takes the
 * units below the band at once, and notes those inside it in local memory. A histogram of those finds the bucket that
 * holds the threshold, and that bucket's few keys are ranked. If the threshold is not in the band, the pass is made
 * again with the next band on that side; if the band's keys did not fit, with half of it. */
#ifndef ISORAND_BACKEND_KERNELS_RULES_SPLIT_H
#define ISORAND_BACKEND_KERNELS_RULES_SPLIT_H

#include "../sink.h"

/* ISORAND_BAND_HEAD_BYTES at the start of local memory. */
typedef struct {
    uint32_t below, inside, finalists;
    uint32_t boundary, wanted; /* the threshold's bucket, and how many of its keys belong to the first group */
    uint32_t unused[3], buckets[ISORAND_BAND_BUCKETS];
} band_head;

typedef struct {
    uint64_t first_key;
    uint32_t first, width; /* it has the keys whose high halves are from `first` to `first + width` */
    ISORAND_LOCAL band_head *head;
    ISORAND_LOCAL uint64_t *items;     /* a key's high half above its unit */
    ISORAND_LOCAL uint16_t *finalists; /* the items of the threshold's bucket */
} key_band;

/* Takes a unit whose key is below the band, and says whether it is inside. A block's other key may be no unit's. */
ISORAND_INLINE bool weigh_key(const key_band *band, uint32_t high, uint32_t unit, uint32_t units, uint32_t *below,
                              draw_sink *sink)
{
    const bool taken = (unit < units) & (high < band->first);
    if (taken)
        set_weight(sink, unit, 1);
    else if (unit < units)
        set_weight(sink, unit, 0);
    *below += taken;
    return (unit < units) & (high - band->first <= band->width);
}

ISORAND_INLINE void pass_over_keys(const study_task *task, const key_band *band, draw_sink *sink)
{
    const isorand_study_job *job = task->job;
    const uint32_t skipped = (uint32_t)(band->first_key % 2), units = job->design.units;
    uint32_t below = 0;
    uint64_t block = band->first_key / 2 + local_id();
    ISORAND_ROLLED
    for (uint32_t place = 2 * local_id(); place < units + skipped; place += 2 * group_size(), block += group_size()) {
        const isorand_block b = stream_block(task, block, 0);
        const uint32_t unit = place - skipped;
        const bool first_inside = weigh_key(band, b.word[0], unit, units, &below, sink);
        const bool second_inside = weigh_key(band, b.word[2], unit + 1, units, &below, sink);
        if (first_inside | second_inside) {
            const uint32_t slot = fetch_add(&band->head->inside, first_inside && second_inside ? 2u : 1u);
            if (slot < job->band_room)
                band->items[slot] = first_inside ? isorand_join(b.word[0], unit) : isorand_join(b.word[2], unit + 1);
            if (first_inside && second_inside && slot + 1 < job->band_room)
                band->items[slot + 1] = isorand_join(b.word[2], unit + 1);
        }
    }
    fetch_add(&band->head->below, below);
}

/* Passes over the keys until the band holds the threshold. Every work-item reads the same counts, so all leave
 * together. A band of one value would overflow only if dozens of keys shared their high half. */
ISORAND_INLINE void find_band(const study_task *task, key_band *band, draw_sink *sink)
{
    const isorand_study_job *job = task->job;
    bool found;
    band->first = job->band_first;
    band->width = job->band_width;
    do {
        band->width = smaller(band->width, ~band->first);
        forget_sums(sink);
        for (uint32_t word = local_id(); word < sizeof(band_head) / 4; word += group_size())
            ((ISORAND_LOCAL uint32_t *)band->head)[word] = 0;
        group_barrier();
        pass_over_keys(task, band, sink);
        global_barrier();
        const uint32_t below = band->head->below, inside = band->head->inside, chosen = job->design.chosen;
        found = below <= chosen && chosen <= below + inside && inside <= job->band_room;
        if (chosen < below)
            band->first -= smaller(band->width, band->first - 1) + 1;
        else if (chosen > below + inside)
            band->first += band->width + 1;
        else if (!found)
            band->width /= 2;
        group_barrier();
    } while (!found);
}

ISORAND_INLINE uint32_t bucket_in_band(const key_band *band, uint64_t item)
{
    const uint32_t shift =
        isorand_top_bit(band->width | (ISORAND_BAND_BUCKETS - 1)) + 1 - isorand_top_bit(ISORAND_BAND_BUCKETS);
    return (isorand_high(item) - band->first) >> shift;
}

ISORAND_INLINE uint64_t whole_key(const study_task *task, uint64_t index)
{
    const isorand_block b = stream_block(task, index / 2, 0);
    return index % 2 ? isorand_join(b.word[2], b.word[3]) : isorand_join(b.word[0], b.word[1]);
}

/* By the whole key, and then by the unit, as the argsort has it. */
ISORAND_INLINE bool item_precedes(const study_task *task, const key_band *band, uint64_t a, uint64_t b)
{
    if (isorand_high(a) != isorand_high(b) || a == b)
        return a < b;
    const uint64_t key_a = whole_key(task, band->first_key + isorand_low(a));
    const uint64_t key_b = whole_key(task, band->first_key + isorand_low(b));
    return key_a != key_b ? key_a < key_b : a < b;
}

ISORAND_INLINE void take_from_band(const study_task *task, const key_band *band, draw_sink *sink)
{
    ISORAND_LOCAL band_head *head = band->head;
    for (uint32_t slot = local_id(); slot < head->inside; slot += group_size())
        fetch_add(&head->buckets[bucket_in_band(band, band->items[slot])], 1u);
    group_barrier();
    if (local_id() == 0) {
        uint32_t bucket = 0, wanted = task->job->design.chosen - head->below;
        while (head->buckets[bucket] < wanted)
            wanted -= head->buckets[bucket++];
        head->boundary = bucket;
        head->wanted = wanted;
    }
    group_barrier();
    for (uint32_t slot = local_id(); slot < head->inside; slot += group_size()) {
        const uint32_t bucket = bucket_in_band(band, band->items[slot]);
        if (bucket < head->boundary)
            set_weight(sink, isorand_low(band->items[slot]), 1);
        else if (bucket == head->boundary)
            band->finalists[fetch_add(&head->finalists, 1u)] = (uint16_t)slot;
    }
    group_barrier();
    for (uint32_t j = local_id(); j < head->finalists; j += group_size()) {
        const uint64_t item = band->items[band->finalists[j]];
        uint32_t rank = 0;
        ISORAND_ROLLED
        for (uint32_t other = 0; other < head->finalists; other++)
            rank += item_precedes(task, band, band->items[band->finalists[other]], item) ? 1 : 0;
        if (rank < head->wanted)
            set_weight(sink, isorand_low(item), 1);
    }
}

/* The whole group must call this, with one replicate. */
ISORAND_INLINE void draw_split(const study_task *task, uint32_t replicate, draw_sink *sink)
{
    const isorand_study_job *job = task->job;
    key_band band;
    band.first_key = job->first_key + (uint64_t)replicate * job->design.units;
    band.head = (ISORAND_LOCAL band_head *)task->memory;
    band.items = (ISORAND_LOCAL uint64_t *)(band.head + 1);
    band.finalists = (ISORAND_LOCAL uint16_t *)(band.items + job->band_room);
    find_band(task, &band, sink);
    take_from_band(task, &band, sink);
}

#endif
