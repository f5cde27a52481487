/* Blocks of a series (../../weights/blocks.h). How many a replicate has depends on their lengths, so it takes two
 * launches. In the first, any work-items divide the number that is expected, and add up their lengths. In the second,
 * one work-item takes blocks back or adds more, about the root of that number, until the length is right.
 *
 * A sink of rows is given the running sums for its table, so a block costs the same at any length. */
#ifndef ISORAND_BACKEND_KERNELS_RULES_BLOCKS_H
#define ISORAND_BACKEND_KERNELS_RULES_BLOCKS_H

#include "../../weights/blocks.h"
#include "../sums.h"

/* It may pass the last unit, and then goes on from the first. */
typedef struct {
    uint32_t start, length;
} unit_run;

ISORAND_INLINE unit_run run_of_word(const study_task *task, uint32_t high, uint32_t low)
{
    ISORAND_GLOBAL const uint32_t *rule = rule_data_of(task);
    unit_run run = {0, rule[BLOCKS_LEAST_LENGTH]};
    uint32_t chance, reach = ~0u;
    isorand_block_start(isorand_join(high, low), task->job->design.units, &run.start, &chance);
    ISORAND_ROLLED
    for (uint32_t k = rule[BLOCKS_POWER_COUNT]; k-- > 0;)
        isorand_block_step(chance, rule[BLOCKS_POWERS + k], k, &reach, &run.length);
    run.length = smaller(run.length, task->job->design.units);
    return run;
}

/* Adds `change` times the sums of the units before one. */
ISORAND_INLINE void add_running_sums(draw_sink *sink, uint32_t unit, uint64_t change)
{
    ISORAND_GLOBAL const uint4 *pairs = row_at(sink->rows, unit, sink->row_bytes);
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 2 * MOST_QUADS; j++) {
        if (j < 2 * sink->quads) {
            const uint4 pair = pairs[j];
            sink->sums[2 * j] += change * isorand_join(pair.y, pair.x);
            sink->sums[2 * j + 1] += change * isorand_join(pair.w, pair.z);
        }
    }
}

/* Changes four weights at a time. Each pass has a part of every run, which bounds the work of a long one. */
ISORAND_INLINE void weigh_run(const study_task *task, unit_run run, uint32_t change, draw_sink *sink)
{
    const uint32_t units = task->job->design.units;
    const place_range all = {run.start, run.start + run.length}, part = part_of(all, task->pass, task->job->run_parts);
    for (uint32_t place = part.first; place < part.end;) {
        const uint32_t unit = place < units ? place : place - units;
        const uint32_t count = smaller(smaller(4 - unit % 4, units - unit), part.end - place);
        fetch_add((ISORAND_GLOBAL uint32_t *)(sink->weights.in_global + (unit & ~3u)),
                  change * (0x01010101u >> 8 * (4 - count) << 8 * (unit % 4)));
        place += count;
    }
}

/* A change of 2^64 - 1 takes the run back. */
ISORAND_INLINE void add_run(const study_task *task, unit_run run, uint64_t change, draw_sink *sink)
{
    const uint32_t units = task->job->design.units, end = run.start + run.length;
    if (sink->kind == SINK_WEIGHTS) {
        weigh_run(task, run, isorand_low(change), sink);
        return;
    }
    add_running_sums(sink, end > units ? end - units : end, change);
    add_running_sums(sink, run.start, 0 - change);
    if (end > units)
        add_running_sums(sink, units, change);
}

ISORAND_INLINE ISORAND_GLOBAL uint64_t *length_so_far(const study_task *task, uint32_t replicate)
{
    return (ISORAND_GLOBAL uint64_t *)(task->weights + task->job->indices_at) + replicate;
}

ISORAND_INLINE void add_expected_runs(const study_task *task, uint32_t replicate, place_range runs, draw_sink *sink)
{
    const uint64_t first_word = (task->job->first_replicate + replicate) * task->job->design.units + runs.first;
    const uint32_t skipped = isorand_low(first_word) % 2, count = runs.end - runs.first;
    uint64_t length = 0;
    ISORAND_ROLLED
    for (uint32_t j = 0; j < count + skipped; j += 2) {
        const isorand_block b = stream_block(task, (first_word + j) / 2, 0);
        ISORAND_UNROLL
        for (uint32_t k = 0; k < 2; k++) {
            unit_run run = run_of_word(task, b.word[2 * k], b.word[2 * k + 1]);
            run.length = j + k - skipped < count ? run.length : 0;
            length += run.length;
            add_run(task, run, 1, sink);
        }
    }
    if (task->pass == 0)
        add_wide(length_so_far(task, replicate), length);
}

ISORAND_INLINE void end_runs(const study_task *task, uint32_t replicate, draw_sink *sink)
{
    const uint64_t units = task->job->design.units;
    uint64_t word = (task->job->first_replicate + replicate) * units + task->job->places;
    uint64_t length = *length_so_far(task, replicate);
    const bool is_long = length > units;
    ISORAND_ROLLED
    for (uint64_t left = is_long ? length - units : units - length; left > 0;) {
        const uint64_t index = is_long ? --word : word++;
        const isorand_block b = stream_block(task, index / 2, 0);
        unit_run run = run_of_word(task, index % 2 ? b.word[2] : b.word[0], index % 2 ? b.word[3] : b.word[1]);
        const uint32_t part = left < run.length ? isorand_low(left) : run.length;
        run.start += is_long ? run.length - part : 0;
        run.start -= run.start >= units ? isorand_low(units) : 0;
        run.length = part;
        left -= part;
        add_run(task, run, is_long ? ~(uint64_t)0 : 1, sink);
    }
}

ISORAND_INLINE void draw_runs(const study_task *task, uint32_t replicate, place_range runs, draw_sink *sink)
{
    if (sink->kind != SINK_WEIGHTS)
        sink->rows += task->pass * sink->quads; /* a running sum is twice as wide as a limb */
    if (runs.first == runs.end)
        return;
    if (task->job->is_second_part)
        end_runs(task, replicate, sink);
    else
        add_expected_runs(task, replicate, runs, sink);
}

#endif
