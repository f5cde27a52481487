/* The rule that reads a replicate's whole permutation, which the argsort has made. */
#ifndef ISORAND_BACKEND_KERNELS_RULES_PERMUTATION_H
#define ISORAND_BACKEND_KERNELS_RULES_PERMUTATION_H

#include "../sink.h"

ISORAND_INLINE ISORAND_GLOBAL const uint32_t *permutation_of(const study_task *task, uint32_t replicate)
{
    return task->weights + task->job->indices_at + (uint64_t)replicate * task->job->design.units;
}

/* Each place draws the unit that stands there. A sink of rows takes only the part of the table that the device holds.
 */
ISORAND_INLINE void draw_permutation(const study_task *task, uint32_t replicate, place_range places, draw_sink *sink)
{
    ISORAND_GLOBAL const uint32_t *units = permutation_of(task, replicate);
    const uint32_t first_held = sink->quads ? task->job->first_unit : 0;
    const uint32_t held = sink->quads ? task->job->held_units : task->job->design.units;
    for (uint32_t place = places.first; place < places.end; place++)
        if (units[place] - first_held < held)
            add_draw(sink, units[place] - first_held);
}

#endif
