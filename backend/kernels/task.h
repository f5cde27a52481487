/* What a work-item of a statistic knows: the buffers, and its group's part of the batch. */
#ifndef ISORAND_BACKEND_KERNELS_TASK_H
#define ISORAND_BACKEND_KERNELS_TASK_H

#include "grid.h"

#include "../study_job.h"

typedef struct {
    const isorand_study_job *job;
    ISORAND_GLOBAL const uint32_t *lists;
    ISORAND_GLOBAL const uint4 *table;
    ISORAND_GLOBAL uint32_t *weights;
    ISORAND_GLOBAL uint64_t *records;
    ISORAND_LOCAL uint4 *memory;
    uint32_t tile, slice, bin, pass; /* a pass covers some of the lanes */
} study_task;

typedef struct {
    uint32_t first, end;
} place_range;

ISORAND_INLINE uint32_t step_group(const study_task *task)
{
    return task->job->first_group + group_x();
}

/* The tile changes fastest, so that groups that run together read the same part of the table. */
ISORAND_INLINE void locate_group(study_task *task)
{
    const isorand_study_job *job = task->job;
    const uint32_t slices = step_group(task) / job->shape.tiles, bins = slices / job->shape.slices;
    task->tile = step_group(task) - slices * job->shape.tiles;
    task->slice = slices - bins * job->shape.slices;
    task->pass = bins / job->shape.bins;
    task->bin = bins - task->pass * job->shape.bins;
}

ISORAND_INLINE place_range range_of_bin(const study_task *task, uint32_t bin)
{
    ISORAND_GLOBAL const uint32_t *ends = task->lists + task->job->bin_ends_at;
    const place_range range = {bin > 0 ? ends[bin - 1] : 0, ends[bin]};
    return range;
}

/* One of `parts` nearly equal parts of a range, which must not run backwards. The last ones may be empty. */
ISORAND_INLINE place_range part_of(place_range whole, uint32_t part, uint32_t parts)
{
    const uint32_t length = whole.end - whole.first, share = (length + parts - 1) / parts;
    const uint32_t before = smaller(part * share, length);
    const place_range range = {whole.first + before, whole.first + before + smaller(share, length - before)};
    return range;
}

ISORAND_INLINE ISORAND_GLOBAL const uint32_t *rule_data_of(const study_task *task)
{
    return task->lists + task->job->rule_data_at;
}

/* Philox under the job's key. Round keys that a kernel works out for itself would take 18 of a work-item's registers.
 */
ISORAND_INLINE isorand_block keyed_block(const study_task *task, uint64_t first, uint64_t second)
{
    isorand_block block = {{isorand_low(first), isorand_high(first), isorand_low(second), isorand_high(second)}};
    ISORAND_UNROLL
    for (int round = 0; round < ISORAND_PHILOX_ROUNDS; round++)
        isorand_philox4x32_round(block.word, task->job->low_keys[round], task->job->high_keys[round]);
    return block;
}

/* As isorand_v1_block. */
ISORAND_INLINE isorand_block stream_block(const study_task *task, uint64_t index, uint32_t attempt)
{
    return keyed_block(task, index, task->job->design.stream.substream | isorand_join(attempt << 24, 0));
}

/* One of `parts` parts of some places. They meet where a block of the bootstrap ends, or a word of swaps, since two
 * work-items would each have to make one that they shared. */
ISORAND_INLINE place_range part_for_rule(int rule, const study_task *task, uint32_t replicate, place_range whole,
                                         uint32_t part, uint32_t parts)
{
    const uint32_t grain = rule == RULE_BOOTSTRAP ? 4 : rule == RULE_SWAPS ? 32 : 1;
    const uint32_t first_word =
        (isorand_low(task->job->first_replicate) + replicate) * task->job->design.units + whole.first;
    const uint32_t skew = rule == RULE_BOOTSTRAP ? first_word % 4 : 0, length = whole.end - whole.first + skew;
    const place_range all = {0, (length + grain - 1) / grain}, grains = part_of(all, part, parts);
    const uint32_t first = grains.first > 0 ? smaller(grains.first * grain, length) - skew : 0;
    const uint32_t end = grains.end > 0 ? smaller(grains.end * grain, length) - skew : 0;
    const place_range range = {whole.first + first, whole.first + end};
    return range;
}

/* In GATHER, PAIR and WEIGH a group has `abreast` replicates, and the work-items of each divide a slice of some places.
 */
ISORAND_INLINE uint32_t own_replicate(const study_task *task)
{
    return task->tile * task->job->shape.abreast + (local_id() & (task->job->shape.abreast - 1));
}

ISORAND_INLINE place_range own_places(int rule, const study_task *task, place_range places)
{
    const uint32_t shift = isorand_top_bit(task->job->shape.abreast), team = group_size() >> shift;
    places.end = own_replicate(task) < task->job->replicates ? smaller(places.end, task->job->places) : places.first;
    return part_for_rule(rule, task, own_replicate(task), places, task->slice * team + (local_id() >> shift),
                         task->job->shape.slices * team);
}

/* `replicate` counts from the batch's first, here and wherever a task is given one. */
ISORAND_INLINE ISORAND_GLOBAL uint64_t *record_of(const study_task *task, uint32_t replicate)
{
    return task->records + replicate * isorand_record_words(&task->job->design);
}

ISORAND_INLINE ISORAND_GLOBAL uint8_t *weights_of(const study_task *task, uint32_t replicate)
{
    return (ISORAND_GLOBAL uint8_t *)task->weights + (uint64_t)replicate * task->job->padded_units;
}

#endif
