/* What a design asks of any GPU: its rule, and the work of that. Routes are planned, and `auto` chooses, by these. */
#ifndef ISORAND_BACKEND_GPU_WORK_H
#define ISORAND_BACKEND_GPU_WORK_H

#include "design.h"
#include "study_job.h"

/* Work is counted in lanes added. An element of an ordinary fill, the unit of a chunk, is about this many. */
enum { ISORAND_ELEMENT_WORK = 16 };

/* Work, from counts of NVIDIA's instructions at some 1.3 to a lane. */
enum {
    DRAW_WORK = 12,
    RUN_WORK = 40,
    POWER_WORK = 5,   /* for each step of the search for a run's length */
    OCTET_WORK = 128, /* for a unit's Poisson weights in eight replicates */
    PAIR_WORK = 4,
    KEY_WORK = 24,
    INDEX_WORK = 4,
    ENTRY_WORK = 16, /* of a scan */
    SCAN_ITEM_WORK = 48,
    DIVISION_WORK = 160, /* for the two of a precision */
    PRODUCT_WORK = 48,   /* of four limbs by four */
    SORTED_KEY_WORK = 160,
    SEGMENT_WORK = 64,       /* for starting one */
    WALK_WORK = 4,           /* for each step */
    ITEM_WORK = 128,         /* for a work-item's start and end */
    MOST_ITEM_WORK = 1 << 16 /* Mesa ends a work-item's loops after 65,535 turns */
};

enum { MOST_MULTIPLIED_QUADS = 16 }; /* a wider row fills a group of the byte product */

isorand_rule isorand_rule_of(const isorand_resample_job *design);
uint32_t isorand_places_of(const isorand_design *whole, isorand_rule rule);
uint32_t isorand_used_quads(const isorand_design *design);

/* For each place, without the adding of rows. Pairings multiply numbers of `limbs` limbs. */
uint64_t isorand_rule_work(const isorand_design *design, isorand_rule rule, uint64_t limbs);

/* A wider row is worth keeping the weights for. Poisson weights are dear, and a pass sums only one quad. */
uint32_t isorand_most_narrow_quads(isorand_rule rule);

/* The work of one replicate, on the route that a large GPU would take. */
double isorand_gpu_replicate_work(const isorand_design *design);

/* The runs of units that a replicate of blocks is expected to have, rounded down; at least 1. */
uint32_t isorand_expected_runs(const isorand_design *design);

#endif
