/* What a device does for a statistic. Compiles as C, CUDA and OpenCL C.
 *
 * The host has split each unit's numbers into lanes of 32 bits. For each replicate a device draws, and adds the lanes
 * of the units drawn into 64-bit sums, bin by bin; so order cannot matter. A replicate's record is those sums, followed
 * by a word for each sorted list, and the words of the scans (scans.h). */
#ifndef ISORAND_BACKEND_RESAMPLE_H
#define ISORAND_BACKEND_RESAMPLE_H

#include <isorand/element/v1.h>

typedef enum {
    /* Each unit gets a weight, and a bin is a range of units. */
    DRAW_COUNTS,       /* the bootstrap, segment by segment */
    DRAW_BLOCKS,       /* weights/blocks.h */
    DRAW_POISSON,      /* weights/poisson.h */
    DRAW_SWAPS,        /* 1 for either unit i or unit n + i */
    DRAW_SPLIT,        /* 1 for the first `chosen` of a permutation */
    DRAW_CHOICES,      /* 1 for one of units p, chosen + p, 2 chosen + p, ..., for each place p below `chosen` */
    DRAW_STRATA_SPLIT, /* weights/strata.h */
    /* A permutation itself, and a bin is a range of it. */
    DRAW_GROUPS,
    DRAW_STRATA_GROUPS,
    DRAW_PAIRINGS /* each sum is a digit of the products of unit i's lanes and its partner's */
} isorand_draw;

/* A replicate's weights, a byte for each unit. Counts average 1, and the chance of 256 is below 2^-1400. */
#if defined(ISORAND_OPENCL_C) || defined(__CUDACC__)
#include "kernels/grid.h"
typedef struct { /* OpenCL 1.2 has no pointer that reaches both kinds of memory */
    bool is_local;
    ISORAND_LOCAL uint8_t *in_local;
    ISORAND_GLOBAL uint8_t *in_global;
} isorand_weight_place;
typedef const isorand_weight_place *isorand_weights;
#define isorand_weight_of(weights, unit) ((weights)->is_local ? (weights)->in_local[unit] : (weights)->in_global[unit])
#else
typedef const uint8_t *isorand_weights;
#define isorand_weight_of(weights, unit) ((weights)[unit])
#endif

/* A sorted list of rows, from which the two order statistics around a quantile are wanted. Lane `lane` is 1 for rows
 * before the pivot, so its sum says how far from the pivot to walk. */
typedef struct {
    uint32_t first, length, pivot; /* `first` is its start among the units of all lists */
    uint32_t bin, lane;
    uint32_t weight;                /* the list's total; 0 if that varies, and is the sum of lane 0 */
    uint32_t complement;            /* for the rows of weight 0 */
    uint32_t level_low, level_high; /* the halves of the quantile's level, times 2^64 */
} isorand_order;

/* For DRAW_PAIRINGS, sum `lane` is a digit of the product of two numbers of `limbs` lanes, at x and at y. */
typedef struct {
    uint32_t x, y, limbs, digit;
} isorand_product_digit;

/* Passed to kernels by value, so it has no padding. */
typedef struct {
    isorand_v1 stream;
    uint32_t draw, refuses_words;
    uint32_t units, chosen, segments, bins, orders, scans, scan_words;
    uint32_t lanes; /* of a unit, and of a bin's sums; a multiple of 4 */
} isorand_resample_job;

ISORAND_INLINE uint64_t isorand_record_words(const isorand_resample_job *job)
{
    return (uint64_t)job->bins * job->lanes + job->orders + job->scan_words;
}

/* The first of the words whose bits say which pairs a replicate swaps. */
ISORAND_INLINE uint64_t isorand_first_swap_word(const isorand_resample_job *job, uint64_t replicate)
{
    return replicate * ((job->units / 2 + 31) / 32);
}

/* A walk is usually as long as the root of its list, but a large cluster can make it cross the whole. A GPU, where one
 * work-item takes it, gives up after this many steps and leaves the order to the host. */
enum { ISORAND_GPU_WALK = 8192 };
#define ISORAND_UNSELECTED (~(uint64_t)0)

/* Where in its list the order statistic floor((total - 1) * level) lies, in the low half; and the next, in the high. */
ISORAND_INLINE uint64_t isorand_select(isorand_order order, ISORAND_TABLE uint32_t *units, isorand_weights weights,
                                       uint64_t lane_0, uint64_t before_pivot, bool may_give_up)
{
    const uint64_t total = order.weight ? order.weight : order.complement ? order.length - lane_0 : lane_0;
    const uint64_t rank = isorand_mul_high(total - 1, isorand_join(order.level_high, order.level_low));
    uint64_t before = order.complement ? order.pivot - before_pivot : before_pivot, places = 0;
    uint32_t place = order.pivot, steps = 0;
    units += order.first;
    while (before > rank) {
        if (may_give_up && ++steps > ISORAND_GPU_WALK)
            return ISORAND_UNSELECTED;
        place--;
        before -= isorand_weight_of(weights, units[place]) ^ order.complement;
    }
    for (uint32_t j = 0; j < 2; j++) {
        while (before + (isorand_weight_of(weights, units[place]) ^ order.complement) <=
               (rank + j < total ? rank + j : rank)) {
            if (may_give_up && ++steps > ISORAND_GPU_WALK)
                return ISORAND_UNSELECTED;
            before += isorand_weight_of(weights, units[place]) ^ order.complement;
            place++;
        }
        places |= (uint64_t)place << 32 * j;
    }
    return places;
}

#endif
