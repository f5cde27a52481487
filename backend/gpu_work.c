#include "gpu_work.h"

#include <math.h>

#include "weights/blocks.h"
#include "weights/poisson.h"

enum { USUAL_LIMBS = 3 }; /* of a double */

uint32_t isorand_used_quads(const isorand_design *design)
{
    return (uint32_t)isorand_div_up(isorand_max(design->used_lanes, 1), ISORAND_QUAD);
}

/* With no default, a new draw does not compile without a warning; and no kernel serves RULE_NONE. */
isorand_rule isorand_rule_of(const isorand_resample_job *design)
{
    switch ((isorand_draw)design->draw) {
    case DRAW_COUNTS: return RULE_BOOTSTRAP;
    case DRAW_BLOCKS: return RULE_BLOCKS;
    case DRAW_POISSON: return RULE_POISSON;
    case DRAW_SWAPS: return RULE_SWAPS;
    case DRAW_SPLIT: return RULE_SPLIT;
    case DRAW_CHOICES: return RULE_CHOICES;
    case DRAW_STRATA_SPLIT:
    case DRAW_GROUPS:
    case DRAW_STRATA_GROUPS: return RULE_PERMUTATION;
    case DRAW_PAIRINGS: return RULE_PAIRINGS;
    }
    return RULE_NONE;
}

uint32_t isorand_expected_runs(const isorand_design *design)
{
    const uint32_t *rule = design->rule_data, units = design->job.units;
    return (uint32_t)isorand_max(rule[BLOCKS_POWER_COUNT] ? isorand_high((uint64_t)units * (0 - rule[BLOCKS_POWERS]))
                                                          : units / rule[BLOCKS_LEAST_LENGTH],
                                 1);
}

uint32_t isorand_places_of(const isorand_design *whole, isorand_rule rule)
{
    const isorand_resample_job *design = &whole->job;
    if (rule == RULE_BLOCKS)
        return isorand_expected_runs(whole);
    if (rule == RULE_SWAPS)
        return design->units / 2;
    if (rule == RULE_CHOICES)
        return design->chosen;
    return rule == RULE_PERMUTATION && design->draw < DRAW_GROUPS ? design->chosen : design->units;
}

uint64_t isorand_rule_work(const isorand_design *design, isorand_rule rule, uint64_t limbs)
{
    switch (rule) {
    case RULE_BOOTSTRAP:
        return DRAW_WORK + SEGMENT_WORK * (uint64_t)design->job.segments / isorand_max(design->job.units, 1);
    case RULE_BLOCKS: return RUN_WORK + POWER_WORK * (uint64_t)design->rule_data[BLOCKS_POWER_COUNT];
    case RULE_POISSON: return OCTET_WORK / POISSON_REPLICATES_PER_BLOCK;
    case RULE_SWAPS: return PAIR_WORK;
    case RULE_CHOICES: return 2 * DRAW_WORK;
    case RULE_SPLIT: return KEY_WORK;
    case RULE_PERMUTATION: return INDEX_WORK;
    default: return isorand_div_up(limbs, ISORAND_QUAD) * PRODUCT_WORK;
    }
}

uint32_t isorand_most_narrow_quads(isorand_rule rule)
{
    return rule == RULE_BLOCKS ? UINT32_MAX : rule == RULE_POISSON ? 2 : MOST_MULTIPLIED_QUADS;
}

double isorand_gpu_replicate_work(const isorand_design *design)
{
    const isorand_resample_job *job = &design->job;
    const isorand_rule rule = isorand_rule_of(job);
    const double quads = isorand_used_quads(design), places = isorand_places_of(design, rule);
    const double sorting = rule >= RULE_PERMUTATION ? (double)job->units * SORTED_KEY_WORK : 0;
    const bool keeps_weights = quads > isorand_most_narrow_quads(rule) && job->draw < DRAW_GROUPS;
    const double passes = keeps_weights ? 1 : rule == RULE_POISSON ? quads : ceil(quads / 2);
    const double rows = keeps_weights ? job->units : places;
    return sorting + places * passes * (double)isorand_rule_work(design, rule, USUAL_LIMBS) +
           quads * (rows * ISORAND_QUAD + (keeps_weights ? 0 : ITEM_WORK * job->bins));
}
