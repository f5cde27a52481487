/* Designs of random limbs, and their records worked out plainly from the public streams. */
#ifndef ISORAND_TESTS_CARD_DESIGNS_H
#define ISORAND_TESTS_CARD_DESIGNS_H

#include <isorand/isorand.h>

#include "backend/design.h"

enum { DESIGN_SEED = 42, DESIGN_SUBSTREAM = 7 };

typedef struct {
    uint32_t draw, units;
    uint32_t lanes, unused_lanes;
    uint32_t bins, strata; /* 0 is 1; strata are of each bin, but a permutation's are scattered over all */
    uint32_t chosen;       /* 0 is a third */
    uint32_t orders, paired_limbs;
    uint32_t scans;            /* their kinds take turns */
    uint32_t run, is_circular; /* the mean length of blocks */
} design_recipe;

/* These end the program if memory is short or a stream fails. */
void *zeroed(size_t count, size_t size);
void fill_words(isorand_array array, uint64_t first, uint64_t count, void *out);
isorand_design make_design(design_recipe recipe);
void free_design(isorand_design *design);
void plain_record(const isorand_design *design, uint64_t replicate, uint64_t *record);

#endif
