/* The rules that read a replicate's whole permutation, which the argsort has made. */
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

/* Each place multiplies its own row by that of the unit that stands there. The sums are digits of those products. */
ISORAND_INLINE void draw_pairings(const study_task *task, uint32_t replicate, place_range places, draw_sink *sink)
{
    ISORAND_GLOBAL const uint32_t *units = permutation_of(task, replicate),
                                  *table = (ISORAND_GLOBAL const uint32_t *)task->table;
    ISORAND_GLOBAL const isorand_product_digit *digits =
        (ISORAND_GLOBAL const isorand_product_digit *)(task->lists + task->job->digits_at) + task->pass * ISORAND_QUAD;
    const uint64_t lanes = task->job->design.lanes;
    for (uint32_t place = places.first; place < places.end; place++) {
        ISORAND_UNROLL
        for (uint32_t j = 0; j < ISORAND_QUAD; j++) {
            const isorand_product_digit digit = {digits[j].x, digits[j].y, digits[j].limbs, digits[j].digit};
            sink->sums[j] += isorand_digit_of_product(digit, table + place * lanes, table + units[place] * lanes);
        }
    }
}

#endif
