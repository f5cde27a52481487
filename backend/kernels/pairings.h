/* Pairings: each place multiplies its own number by that of the unit that stands there, and the sums are the digits of
 * those products. Their limbs are multiplied four by four, so that two doubles take one turn. */
#ifndef ISORAND_BACKEND_KERNELS_PAIRINGS_H
#define ISORAND_BACKEND_KERNELS_PAIRINGS_H

#include "rules/permutation.h"
#include "sums.h"

/* Up to four consecutive lanes of a row. */
typedef struct {
    uint32_t first, count;
} limb_run;

ISORAND_INLINE void read_limbs(const study_task *task, uint32_t unit, limb_run run, uint32_t *limbs)
{
    ISORAND_GLOBAL const uint32_t *row =
        (ISORAND_GLOBAL const uint32_t *)row_at(task->table, unit, task->job->row_bytes) + run.first;
    ISORAND_UNROLL
    for (uint32_t j = 0; j < ISORAND_QUAD; j++)
        limbs[j] = j < run.count ? row[j] : 0;
}

ISORAND_INLINE void add_products(const study_task *task, place_range places, limb_run x, limb_run y, uint64_t *digits)
{
    ISORAND_GLOBAL const uint32_t *partners = permutation_of(task, own_replicate(task));
    ISORAND_ROLLED
    for (uint32_t place = places.first; place < places.end; place++) {
        uint32_t own[ISORAND_QUAD], other[ISORAND_QUAD];
        read_limbs(task, place, x, own);
        read_limbs(task, partners[place], y, other);
        ISORAND_UNROLL
        for (uint32_t j = 0; j < ISORAND_QUAD * ISORAND_QUAD; j++) {
            const uint32_t a = j / ISORAND_QUAD, b = j % ISORAND_QUAD;
            uint32_t high, low;
            isorand_mul_wide(own[a], other[b], &high, &low);
            digits[a + b] += low;
            digits[a + b + 1] += high;
        }
    }
}

/* There is a pass for every second lane. That of a product's digit 2a has its limbs from a on, if a is a multiple of 4,
 * and the others have nothing to do. */
ISORAND_INLINE void pair_rows(const study_task *task)
{
    ISORAND_GLOBAL const isorand_product_digit *d =
        (ISORAND_GLOBAL const isorand_product_digit *)(task->lists + task->job->digits_at) + 2 * task->pass;
    const uint32_t a = d->digit / 2, limbs = a % ISORAND_QUAD == 0 ? d->limbs : 0,
                   first_lane = 2 * task->pass - d->digit;
    const place_range all = {0, task->job->places}, places = own_places(RULE_PAIRINGS, task, all);
    const bool has_sums = local_id() < task->job->shape.abreast && own_replicate(task) < task->job->replicates;
    for (uint32_t b = 0; b < limbs; b += ISORAND_QUAD) {
        const limb_run x = {d->x + a, limbs - a}, y = {d->y + b, limbs - b};
        uint64_t digits[2 * ISORAND_QUAD] = {0, 0, 0, 0, 0, 0, 0, 0};
        add_products(task, places, x, y, digits);
        fold_quad(task, digits);
        fold_quad(task, digits + ISORAND_QUAD);
        ISORAND_UNROLL
        for (uint32_t j = 0; j < 2 * ISORAND_QUAD; j++)
            if (has_sums && a + b + j < 2 * limbs)
                put_sum(task, record_of(task, own_replicate(task)) + first_lane + a + b + j, digits[j]);
    }
}

#endif
