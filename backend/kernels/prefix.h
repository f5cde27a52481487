/* Running sums over the work-items of a group. */
#ifndef ISORAND_BACKEND_KERNELS_PREFIX_H
#define ISORAND_BACKEND_KERNELS_PREFIX_H

#include "grid.h"

#include "../sort.h"

enum { SCAN_FAN = 16 };

typedef struct {
    uint32_t each[ISORAND_GPU_GROUP], fans[ISORAND_GPU_GROUP / SCAN_FAN];
} scan_space;

/* The sum of `value` over the group's earlier work-items. */
ISORAND_INLINE uint32_t sum_before(ISORAND_LOCAL scan_space *scan, uint32_t value)
{
    const uint32_t me = local_id(), fan_start = me / SCAN_FAN * SCAN_FAN;
    uint32_t sum = 0;
    scan->each[me] = value;
    group_barrier();
    for (uint32_t j = fan_start; j < me; j++)
        sum += scan->each[j];
    if (me % SCAN_FAN == SCAN_FAN - 1)
        scan->fans[me / SCAN_FAN] = sum + value;
    group_barrier();
    for (uint32_t j = 0; j < me / SCAN_FAN; j++)
        sum += scan->fans[j];
    return sum;
}

#endif
