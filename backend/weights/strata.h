/* DRAW_STRATA_SPLIT and DRAW_STRATA_GROUPS: a permutation that moves units only inside their strata.
 * Compiles as C, CUDA and OpenCL C.
 *
 * Each unit has the key that it has in the plain permutation. In the order of their keys, a stratum's units take its
 * places, in rising order. */
#ifndef ISORAND_BACKEND_WEIGHTS_STRATA_H
#define ISORAND_BACKEND_WEIGHTS_STRATA_H

#include <isorand/element/port.h>

/* The rule's data has the number of strata, and then three lists. */
typedef struct {
    uint32_t count;
    ISORAND_TABLE uint32_t *of_unit;
    ISORAND_TABLE uint32_t *places; /* stratum by stratum; they are also its units */
    ISORAND_TABLE uint32_t *starts; /* in `places`, with the end */
} isorand_strata;

ISORAND_INLINE isorand_strata isorand_strata_of(ISORAND_TABLE uint32_t *data, uint32_t units)
{
    const isorand_strata strata = {data[0], data + 1, data + 1 + units, data + 1 + 2 * (uint64_t)units};
    return strata;
}

#endif
