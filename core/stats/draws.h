/* The handle behind isorand_draws. */
#ifndef ISORAND_CORE_STATS_DRAWS_H
#define ISORAND_CORE_STATS_DRAWS_H

#include "model.h"

struct isorand_draws {
    model m; /* with units and segments, and no values */
    uint32_t columns;
    uint64_t width;
    /* Pairings reorder each column but the first, and more than two samples reorder each row: `parts` permutations. */
    uint32_t parts;
    model part;
};

#endif
