/* A study as the devices see it (resample.h). */
#ifndef ISORAND_BACKEND_DESIGN_H
#define ISORAND_BACKEND_DESIGN_H

#include "plan.h"
#include "scans.h"

typedef struct {
    isorand_resample_job job;
    const uint32_t *segment_ends, *bin_ends;
    const isorand_order *orders;
    const uint32_t *order_units;
    uint64_t order_unit_count;
    const isorand_scan *scans;
    const uint32_t *scan_data;
    uint64_t scan_data_count;
    const isorand_product_digit *digits;
    const uint32_t *rule_data; /* as the rule's header in weights/ says; or NULL */
    uint64_t rule_data_count;
    const uint64_t *running_sums; /* for blocks: of each lane, before each unit and after the last; or NULL */
    /* Lane l of unit u is limbs[u * unit_step + l * lane_step]. ISORAND_LIMB_PADDING more can be read past the end. */
    const uint32_t *limbs;
    size_t unit_step, lane_step;
    uint32_t used_lanes; /* the rest of a row is zero */
} isorand_design;

enum { ISORAND_LIMB_PADDING = 32 };

/* The permutations of `count` replicates, as 32-bit indices. */
static inline isorand_plan isorand_permutation_plan(const isorand_resample_job *job, uint64_t first, uint64_t count)
{
    return (isorand_plan){.kernel = KERNEL_v1_bits_64,
                          .job = {.key = job->stream.seed,
                                  .counter = {0, job->stream.substream},
                                  .first = ISORAND_FIRST_SORT_KEY + first * job->units,
                                  .count = count * job->units},
                          .element_bytes = 4,
                          .sample_size = job->units,
                          .sort_rounds = 1,
                          .round_keys = {job->stream.seed}};
}

#endif
