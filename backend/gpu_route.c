#include "gpu_route.h"

#include <math.h>

#include "sort.h"
#include "weights/blocks.h"
#include "weights/poisson.h"

enum {
#define STUDY(name, ...) INDEX_##name,
#include "studies.def"
    STUDY_KERNELS
};
_Static_assert(ISORAND_FIRST_STUDY_KERNEL + STUDY_KERNELS <= ISORAND_GPU_KERNELS, "a driver's cache has room for each");

_Static_assert(offsetof(isorand_study_job, order_units_at) + 4 == sizeof(isorand_study_job),
               "Mesa refuses a padded argument");

static const struct {
    int step;
    isorand_rule rule;
    int sink;
    uint32_t quads;
    isorand_gpu_kernel kernel;
} kernels[] = {
#define STUDY(name, step, rule, sink, quads)                                                                           \
    {STUDY_##step,                                                                                                     \
     RULE_##rule,                                                                                                      \
     SINK_##sink,                                                                                                      \
     quads,                                                                                                            \
     {"study_" #name, "STUDY_KERNEL(study_" #name "," #step "," #rule "," #sink "," #quads ")",                        \
      ISORAND_FIRST_STUDY_KERNEL + INDEX_##name}},
#include "studies.def"
};

enum {
    SMALL_GROUP = 64,
    SMALL_GROUP_UNITS =
        8192, /* a group with one replicate of fewer is small. Few sizes, since PoCL compiles for each. */
    LEAST_ITEM_PLACES = 128,  /* fewer would not repay a work-item's start */
    LEAST_WHOLE_UNITS = 1024, /* fewer would not repay a group for each replicate */
    PART_UNITS = 64,          /* of a run, that one work-item weighs */
    WALK_DEVIATIONS = 8,      /* further than any replicate's number of runs is from the expected */
    MOST_WHOLE_FOLDS = 64,
    MOST_BAND_KEYS = 2048,
    MOST_ITEM_KEYS = 8192,
    MOST_TALLIED_UNITS = 1 << 16, /* one work-item sums them all */
    MOST_TALLIED_REPLICATES = 1 << 18,
    TALLY_LAUNCHES = 8,           /* for each time that the tallies are read */
    BATCH_RECORD_BYTES = 1 << 25, /* the host holds them too */
    BATCH_WEIGHT_BYTES = 1 << 25, /* they stay in a large card's cache */
    BATCH_INDEX_BYTES = 1 << 28
};

typedef struct {
    isorand_gpu *gpu;
    const isorand_gpu_study *study;
    const isorand_resample_job *design;
    isorand_gpu_route *route;
    isorand_rule rule;
    uint64_t launch_work, local_bytes;
    uint64_t replicates; /* the most in a batch, before its shape is known */
    isorand_status status;
} planner;

static uint32_t power_below(uint64_t x)
{
    return 1u << isorand_top_bit(isorand_min(isorand_max(x, 1), UINT32_MAX));
}

static uint32_t power_above(uint64_t x)
{
    return power_below(2 * isorand_max(x, 1) - 1);
}

static uint64_t place_work_of(const planner *p)
{
    const isorand_product_digit *digits = p->study->design->digits;
    uint64_t limbs = 1;
    for (size_t lane = 0; digits && lane < p->design->lanes; lane++)
        limbs = isorand_max(limbs, digits[lane].limbs);
    return isorand_rule_work(p->study->design, p->rule, limbs);
}

static uint64_t largest_bin(const isorand_design *design)
{
    uint64_t largest = design->bin_ends[0];
    for (size_t bin = 1; bin < design->job.bins; bin++)
        largest = isorand_max(largest, design->bin_ends[bin] - design->bin_ends[bin - 1]);
    return largest;
}

static uint64_t walk_work(const isorand_design *design)
{
    uint64_t longest = 0;
    for (size_t j = 0; j < design->job.orders; j++)
        longest = isorand_max(longest, design->orders[j].length);
    return isorand_min(longest, ISORAND_GPU_WALK) * WALK_WORK;
}

/* Starts a step with the kernel that is described, if there is one, and the largest group up to `wanted` that it takes.
 */
static bool begin_step(planner *p, isorand_gpu_step *step, int kind, int sink, uint32_t quads, uint32_t wanted)
{
    const isorand_rule rule = kind >= STUDY_GATHER && kind <= STUDY_WEIGH ? p->rule : RULE_NONE;
    for (size_t k = 0; k < STUDY_KERNELS && p->status == ISORAND_OK; k++) {
        if (kernels[k].step != kind || kernels[k].rule != rule || kernels[k].sink != sink || kernels[k].quads != quads)
            continue;
        isorand_launch launch = {.kernel = &kernels[k].kernel};
        p->status = isorand_gpu_prepare(p->gpu, &launch);
        wanted = p->gpu->tuning.group_size ? p->gpu->tuning.group_size : wanted;
        const uint32_t group =
            power_below(isorand_min(isorand_min(wanted, launch.group_size), p->local_bytes / ISORAND_FOLD_BYTES));
        *step = (isorand_gpu_step){launch.kernel, {1, 1, 1, 1}, group, group * ISORAND_FOLD_BYTES, 1, 1, 1, 0};
        return p->status == ISORAND_OK;
    }
    return false;
}

static uint32_t group_for_one_replicate(const planner *p)
{
    return p->design->units < SMALL_GROUP_UNITS ? SMALL_GROUP : ISORAND_GPU_GROUP;
}

/* How many work-items share the places of one sum: enough to bound the work of each and of their group, and more while
 * the device is not full. Each replicate has `sums` such sums. */
static uint64_t items_for(const planner *p, const isorand_gpu_step *step, uint64_t places, uint64_t place_work,
                          uint64_t sums)
{
    const uint64_t item_work = isorand_min(p->launch_work / step->group_size, MOST_ITEM_WORK);
    const uint64_t batch =
        isorand_min(p->replicates, isorand_div_up(p->launch_work, isorand_max(places * place_work * sums, 1)));
    const uint64_t full = (uint64_t)p->gpu->facts.compute_units * p->gpu->tuning.items;
    return isorand_max(isorand_div_up(places, isorand_max(item_work / place_work, 1)),
                       power_below(isorand_min(full / (batch * sums), places / LEAST_ITEM_PLACES)));
}

/* Shapes GATHER or WEIGH for a rule whose places any work-items can divide. */
static void divide_places(const planner *p, isorand_gpu_step *step, uint64_t places, uint64_t place_work)
{
    const uint64_t items = items_for(p, step, places, place_work, (uint64_t)step->shape.bins * step->passes);
    const uint32_t team = (uint32_t)isorand_min(power_above(items), step->group_size);
    step->shape.slices = (uint32_t)isorand_div_up(items, team);
    step->shape.abreast = step->tile_replicates = step->group_size / team;
    step->group_work =
        isorand_min(step->tile_replicates, p->replicates) * isorand_div_up(places, step->shape.slices) * place_work +
        (uint64_t)step->group_size * ITEM_WORK;
}

/* Sets a split's band, in the local memory that `others` bytes leave, and adds its work and memory to the step. A band
 * that holds less than a standard deviation on each side would take too many passes. */
static bool fit_split(const planner *p, isorand_gpu_step *step, uint64_t others, uint64_t key_work)
{
    isorand_study_job *job = &p->route->job;
    const double units = p->design->units, chosen = p->design->chosen;
    const double deviation = sqrt(chosen * (1 - chosen / units)), wanted = 1 + deviation * p->gpu->tuning.band / 10;
    const uint64_t left = p->local_bytes - isorand_min(others + ISORAND_BAND_HEAD_BYTES + 16, p->local_bytes);
    const double most_keys = (double)isorand_min(left / ISORAND_BAND_KEY_BYTES, MOST_BAND_KEYS);
    const double room = fmin(2 * wanted + 5 * sqrt(2 * wanted) + 32, most_keys);
    const double half = fmin(wanted, (room - 4 * sqrt(room)) / 2);
    job->band_room = (uint32_t)room;
    job->band_first = (uint32_t)fmax((chosen - half) / units * 0x1p32, 0);
    job->band_width = (uint32_t)fmin(fmax(2 * half, 0) / units * 0x1p32, UINT32_MAX);
    step->local_bytes = (uint32_t)isorand_max(
        step->local_bytes, isorand_div_up(ISORAND_BAND_HEAD_BYTES + ISORAND_BAND_KEY_BYTES * job->band_room, 16) * 16);
    step->group_work += p->design->units * key_work + 4 * (uint64_t)step->group_size * ITEM_WORK;
    return room >= 32 && half >= fmin(wanted, deviation) && p->design->units / step->group_size <= MOST_ITEM_KEYS &&
           p->design->units * key_work <= p->launch_work;
}

static bool needs_weights(const isorand_resample_job *design)
{
    return design->orders > 0 || design->scans > 0;
}

static uint64_t most_table_bytes(const isorand_gpu *gpu)
{
    return isorand_max(isorand_min(4 * gpu->budget_bytes, gpu->facts.max_alloc_bytes), gpu->budget_bytes);
}

static uint64_t running_sum_bytes(const isorand_resample_job *design)
{
    return sizeof(uint64_t) * design->lanes * ((uint64_t)design->units + 1);
}

static bool table_is_whole(const planner *p)
{
    return p->route->tile_units == p->design->units;
}

/* Shapes a step whose work-items have eight replicates each. */
static bool plan_octets(const planner *p, isorand_gpu_step *step, uint64_t units)
{
    enum { OCTET = POISSON_REPLICATES_PER_BLOCK };
    planner of_octets = *p;
    of_octets.replicates = isorand_div_up(p->replicates, OCTET);
    divide_places(&of_octets, step, units, OCTET_WORK + OCTET * ISORAND_QUAD);
    step->group_work += (uint64_t)step->group_size * OCTET * ITEM_WORK;
    step->tile_replicates *= OCTET;
    step->grain = OCTET;
    return true;
}

static bool plan_poisson_sums(planner *p)
{
    isorand_gpu_step *step = &p->route->sum;
    if (needs_weights(p->design) || !table_is_whole(p) ||
        !begin_step(p, step, STUDY_OCTETS, SINK_ROWS, 1, ISORAND_GPU_GROUP))
        return false;
    step->shape.bins = p->design->bins;
    step->passes = p->route->job.used_quads;
    return plan_octets(p, step, largest_bin(p->study->design));
}

/* One work-item ends a replicate's runs. That is within the limit of Mesa's CPU device only up to some length. */
static bool plan_end_runs(planner *p, const isorand_gpu_step *first, uint64_t run_work)
{
    isorand_gpu_step *step = &p->route->end_runs;
    const bool varies = p->study->design->rule_data[BLOCKS_POWER_COUNT] > 0;
    const uint64_t runs = 2 + (varies ? WALK_DEVIATIONS * (uint64_t)sqrt(p->route->job.places) : 0);
    *step = *first;
    step->shape.slices = 1;
    step->shape.abreast = step->tile_replicates = step->group_size;
    step->group_work =
        isorand_min(step->group_size, p->replicates) * runs * run_work + (uint64_t)step->group_size * ITEM_WORK;
    return p->gpu->facts.info.is_gpu || runs * (run_work - RUN_WORK) / ISORAND_QUAD <= MOST_ITEM_WORK;
}

static bool plan_gather(planner *p, int sink)
{
    const isorand_design *design = p->study->design;
    isorand_gpu_step *step = &p->route->sum;
    const uint32_t all_quads = isorand_used_quads(design);
    const uint32_t quads = all_quads > 1 && p->design->lanes % (2 * ISORAND_QUAD) == 0 ? 2 : 1;
    const uint64_t row_bytes = sink == SINK_LOCAL_ROWS ? 16 * (uint64_t)quads * p->design->units : 0;
    const uint64_t place_work = place_work_of(p) + ISORAND_QUAD * quads;
    if (p->rule == RULE_POISSON)
        return sink == SINK_ROWS && plan_poisson_sums(p);
    if (p->rule == RULE_BLOCKS && (!design->running_sums || running_sum_bytes(p->design) > most_table_bytes(p->gpu)))
        return false;
    if (needs_weights(p->design) || row_bytes > p->local_bytes || !(table_is_whole(p) || p->rule == RULE_PERMUTATION) ||
        !begin_step(p, step, STUDY_GATHER, sink, quads,
                    p->rule == RULE_SPLIT ? group_for_one_replicate(p) : ISORAND_GPU_GROUP))
        return false;
    step->shape.bins = p->design->bins;
    step->passes = (uint32_t)isorand_div_up(all_quads, quads);
    step->local_bytes = (uint32_t)isorand_max(step->local_bytes, row_bytes);
    if (p->rule == RULE_SPLIT)
        return fit_split(p, step, 0, place_work);
    divide_places(p, step, isorand_min(largest_bin(design), p->route->job.places), place_work);
    step->group_work += row_bytes / 4;
    return p->rule != RULE_BLOCKS || plan_end_runs(p, step, place_work);
}

static bool plan_pairings(planner *p)
{
    isorand_gpu_step *step = &p->route->sum;
    if (!begin_step(p, step, STUDY_PAIR, SINK_ROWS, 2, ISORAND_GPU_GROUP))
        return false;
    step->passes = (uint32_t)isorand_max(p->study->design->used_lanes / 2, 1);
    divide_places(p, step, p->design->units, place_work_of(p));
    step->group_work += place_work_of(p) / PRODUCT_WORK * step->group_size * ITEM_WORK;
    return true;
}

static bool plan_whole(planner *p)
{
    const isorand_design *design = p->study->design;
    isorand_study_job *job = &p->route->job;
    isorand_gpu_step *step = &p->route->sum;
    if (job->padded_units > p->local_bytes || !table_is_whole(p) ||
        !begin_step(p, step, STUDY_WHOLE, SINK_LOCAL_WEIGHTS, 0, group_for_one_replicate(p)))
        return false;
    step->shape.abreast = (uint32_t)isorand_min(power_above(job->used_quads), step->group_size);
    const uint64_t passes = isorand_div_up(job->used_quads, step->shape.abreast), folds = p->design->bins * passes;
    step->group_work =
        passes * step->shape.abreast * ISORAND_QUAD * p->design->units + folds * step->group_size * ITEM_WORK;
    if (p->rule != RULE_SPLIT)
        step->group_work += job->places * place_work_of(p);
    else if (!fit_split(p, step, job->padded_units, KEY_WORK))
        return false;
    const bool items_are_bounded = step->group_work / step->group_size <= MOST_ITEM_WORK && folds <= MOST_WHOLE_FOLDS &&
                                   p->design->orders <= step->group_size;
    step->group_work += p->design->orders * walk_work(design);
    job->local_weights_at = step->local_bytes;
    step->local_bytes += job->padded_units;
    return items_are_bounded && step->local_bytes <= p->local_bytes && step->group_work <= p->launch_work;
}

static bool plan_weigh(planner *p)
{
    isorand_gpu_step *step = &p->route->weigh;
    if (p->rule == RULE_POISSON)
        return begin_step(p, step, STUDY_OCTETS, SINK_WEIGHTS, 0, ISORAND_GPU_GROUP) &&
               plan_octets(p, step, p->design->units);
    if (!begin_step(p, step, STUDY_WEIGH, SINK_WEIGHTS, 0,
                    p->rule == RULE_SPLIT ? group_for_one_replicate(p) : ISORAND_GPU_GROUP))
        return false;
    if (p->rule == RULE_SPLIT)
        return fit_split(p, step, 0, KEY_WORK);
    const uint32_t places = p->route->job.places;
    const uint64_t run_units = p->rule == RULE_BLOCKS ? isorand_div_up(p->design->units, places) : 1;
    const uint64_t place_work = place_work_of(p) + ISORAND_QUAD * isorand_div_up(isorand_min(run_units, PART_UNITS), 4);
    step->passes = p->route->job.run_parts = (uint32_t)isorand_div_up(run_units, PART_UNITS);
    divide_places(p, step, places, place_work);
    return p->rule != RULE_BLOCKS || plan_end_runs(p, step, place_work);
}

static bool plan_multiply(planner *p)
{
    isorand_gpu_step *step = &p->route->sum;
    const uint64_t units = isorand_min(largest_bin(p->study->design), p->route->tile_units);
    const uint32_t quads = p->route->job.used_quads;
    if (!begin_step(p, step, STUDY_MULTIPLY, SINK_WEIGHTS, 0, group_for_one_replicate(p)))
        return false;
    step->shape.bins = p->design->bins;
    step->shape.abreast = (uint32_t)isorand_min(power_above(quads), step->group_size);
    step->passes = (uint32_t)isorand_div_up(quads, step->shape.abreast);
    const uint64_t items = items_for(p, step, units, ISORAND_QUAD, (uint64_t)quads * p->design->bins);
    step->shape.slices = (uint32_t)isorand_div_up(items, step->group_size / step->shape.abreast);
    step->group_work = isorand_div_up(units, step->shape.slices) * step->shape.abreast * ISORAND_QUAD +
                       (uint64_t)step->group_size * ITEM_WORK;
    return true;
}

/* The table is on the device twice while it is packed. */
static bool plan_product(planner *p)
{
    enum { TURN_WORK = ISORAND_TILE * ISORAND_TILE };
    isorand_gpu_step *step = &p->route->sum, *pack = &p->route->pack;
    const isorand_gpu_screen *screen = p->study->screen;
    const uint64_t lanes = (uint64_t)p->route->job.used_quads * ISORAND_QUAD,
                   turns = p->route->job.padded_units / ISORAND_TILE;
    const bool fits =
        table_is_whole(p) && (p->study->screen || 4 * turns * ISORAND_TILE * p->design->lanes <= p->gpu->budget_bytes);
    if (p->design->bins > 1 || !fits ||
        !begin_step(p, step, p->study->screen ? STUDY_TALLY : STUDY_PRODUCT, SINK_WEIGHTS, 0, SMALL_GROUP) ||
        !begin_step(p, pack, STUDY_PACK, SINK_WEIGHTS, 0, SMALL_GROUP))
        return false;
    const uint64_t item_work = isorand_min(p->launch_work / step->group_size, MOST_ITEM_WORK);
    step->shape.slices = p->study->screen ? 1 : (uint32_t)isorand_div_up(turns, isorand_div_up(item_work, TURN_WORK));
    step->tile_replicates = ISORAND_TILE;
    step->passes = (uint32_t)isorand_div_up(lanes, step->group_size);
    step->group_work = step->group_size * (isorand_div_up(turns, step->shape.slices) * TURN_WORK + ITEM_WORK);
    if (screen) {
        step->passes = (uint32_t)isorand_div_up(screen->columns, step->group_size);
        step->group_work *= screen->first_square ? 2 : 1;
        step->local_bytes = ISORAND_TILE * sizeof(uint32_t);
        p->route->rivals = screen->has_scores ? *step : (isorand_gpu_step){.kernel = NULL};
    }
    pack->passes = (uint32_t)isorand_div_up(lanes, pack->group_size);
    pack->group_work = (uint64_t)pack->group_size * ITEM_WORK;
    return true;
}

static bool plan_select(planner *p)
{
    isorand_gpu_step *step = &p->route->select;
    if (!begin_step(p, step, STUDY_SELECT, SINK_WEIGHTS, 0, SMALL_GROUP))
        return false;
    step->shape.abreast = (uint32_t)isorand_min(power_above(p->design->orders), step->group_size);
    step->tile_replicates = step->group_size / step->shape.abreast;
    step->passes = (uint32_t)isorand_div_up(p->design->orders, step->shape.abreast);
    step->group_work = step->group_size * (walk_work(p->study->design) + ITEM_WORK);
    return true;
}

/* A group has a slice of one scan of one replicate. */
static void divide_scans(const planner *p, isorand_gpu_step *step, uint64_t places, uint64_t place_work)
{
    step->shape.bins = p->design->scans;
    const uint64_t items = items_for(p, step, places, place_work, (uint64_t)step->shape.bins * step->passes);
    step->shape.slices = (uint32_t)isorand_div_up(items, step->group_size);
    step->group_work =
        isorand_div_up(places, step->shape.slices) * place_work + 2 * (uint64_t)step->group_size * ITEM_WORK;
    step->local_bytes = (uint32_t)isorand_max(step->local_bytes, ISORAND_TOTALS_BYTES);
}

static void plan_scans(planner *p)
{
    isorand_gpu_route *route = p->route;
    uint64_t entries = 1, items = 1, sums = 1, item_work = SCAN_ITEM_WORK;
    for (const isorand_scan *s = p->study->design->scans; s < p->study->design->scans + p->design->scans; s++) {
        entries = isorand_max(entries, s->entries);
        items = isorand_max(items, s->items);
        sums = isorand_max(sums, s->kind == SCAN_TRIMMED ? s->item_words : 1);
        item_work = s->kind == SCAN_PRECISIONS ? SCAN_ITEM_WORK + DIVISION_WORK : item_work;
    }
    const uint32_t group = group_for_one_replicate(p);
    if (!begin_step(p, &route->total, STUDY_TOTAL, SINK_WEIGHTS, 0, group) ||
        !begin_step(p, &route->scan, STUDY_SCAN, SINK_WEIGHTS, 2, group))
        return;
    route->scan.passes = (uint32_t)isorand_div_up(sums, ISORAND_SCAN_SUMS);
    divide_scans(p, &route->scan, items, item_work);
    divide_scans(p, &route->total, entries, ENTRY_WORK);
    route->job.scan_room = (uint32_t)entries + 1 + route->total.shape.slices;
    if (route->total.shape.slices > 1 && begin_step(p, &route->count, STUDY_COUNT, SINK_WEIGHTS, 0, group)) {
        route->count.shape = route->total.shape;
        route->count.local_bytes = route->total.local_bytes;
        route->count.group_work = route->total.group_work;
    }
}

static bool plan_way(planner *p, uint32_t way)
{
    isorand_gpu_route *route = p->route;
    route->pack.kernel = route->weigh.kernel = route->select.kernel = NULL;
    if (p->study->screen && way != SUMS_PRODUCT)
        return false;
    switch (way) {
    case SUMS_LOCAL_ROWS: return plan_gather(p, SINK_LOCAL_ROWS);
    case SUMS_ROWS: return plan_gather(p, SINK_ROWS);
    case SUMS_LOCAL_WEIGHTS: return plan_whole(p);
    case SUMS_WEIGHTS:
    case SUMS_PRODUCT:
        return p->design->draw < DRAW_GROUPS && plan_weigh(p) &&
               (way == SUMS_PRODUCT ? plan_product(p) : plan_multiply(p)) && (p->design->orders == 0 || plan_select(p));
    default: return false;
    }
}

/* Tries the ways in the order of their counted cost. A gather makes the draws again for each two quads of a row. */
static bool plan_rule(planner *p, isorand_rule rule)
{
    const uint32_t quads = p->route->job.used_quads;
    const bool narrow = quads <= isorand_most_narrow_quads(rule), one_pass = quads <= 2;
    const bool repays_weights = needs_weights(p->design) ||
                                (rule == RULE_BOOTSTRAP && p->design->units >= LEAST_WHOLE_UNITS) ||
                                (rule == RULE_SPLIT && !one_pass);
    p->rule = rule;
    p->route->sorts = rule == RULE_PERMUTATION || rule == RULE_PAIRINGS;
    p->route->job.places = isorand_places_of(p->study->design, rule);
    if (rule == RULE_PAIRINGS)
        return plan_pairings(p);
    return plan_way(p, p->gpu->tuning.sums) || (one_pass && plan_way(p, SUMS_LOCAL_ROWS)) ||
           (narrow && repays_weights && plan_way(p, SUMS_LOCAL_WEIGHTS)) ||
           (narrow && (plan_way(p, SUMS_LOCAL_ROWS) || plan_way(p, SUMS_ROWS))) ||
           ((quads > MOST_MULTIPLIED_QUADS || p->study->screen) && plan_way(p, SUMS_PRODUCT)) ||
           plan_way(p, SUMS_WEIGHTS) || plan_way(p, SUMS_ROWS);
}

/* A batch is what one launch of its dearest step may do, in the memory that the budget allows. */
static uint32_t batch_of(const planner *p)
{
    const isorand_gpu_route *route = p->route;
    const isorand_gpu_step steps[] = {route->weigh, route->sum};
    const uint64_t budget_bytes = p->gpu->budget_bytes, launches = p->study->screen ? TALLY_LAUNCHES : 1;
    const uint64_t weight_bytes = route->keeps_weights ? route->job.padded_units : 0;
    const uint64_t index_bytes =
        4 * (isorand_gpu_index_words(route) + (uint64_t)p->design->scans * route->job.scan_room);
    uint64_t batch = isorand_min(p->replicates, budget_bytes / isorand_max(2 * (weight_bytes + index_bytes), 1));
    batch =
        isorand_min(batch, isorand_max(BATCH_WEIGHT_BYTES / isorand_max(weight_bytes, 1), route->sum.tile_replicates));
    batch = isorand_min(batch, BATCH_INDEX_BYTES / isorand_max(index_bytes, 1));
    for (size_t j = 0; j < sizeof steps / sizeof *steps; j++) {
        const isorand_gpu_step *step = &steps[j];
        const uint64_t tile_work = step->group_work * step->shape.slices * step->shape.bins * step->passes;
        if (step->kernel)
            batch = isorand_min(batch, isorand_max(launches * p->launch_work / tile_work, 1) * step->tile_replicates);
    }
    return (uint32_t)isorand_max(batch, 1);
}

/* Pairings read two rows at once, so their table must be whole. */
static uint32_t tile_units_of(const isorand_gpu *gpu, const isorand_gpu_study *study)
{
    const isorand_resample_job *design = &study->design->job;
    const uint64_t row_bytes = sizeof(uint32_t) * design->lanes, budget_bytes = gpu->budget_bytes;
    const bool whole =
        design->units * row_bytes <= most_table_bytes(gpu) || design->draw == DRAW_PAIRINGS || study->screen;
    return whole ? design->units : (uint32_t)isorand_max(budget_bytes / row_bytes, 1);
}

isorand_status isorand_gpu_plan_route(isorand_gpu *gpu, const isorand_gpu_study *study, isorand_gpu_route *route)
{
    const isorand_resample_job *design = &study->design->job;
    const uint64_t words = isorand_record_words(design);
    if (words > INT32_MAX / 2 || design->units > UINT32_MAX / 2)
        return fail(ISORAND_EUNSUPPORTED,
                    "a replicate of %u units and %" PRIu64 " sums is too large for a GPU; the cpu device can run it",
                    design->units, words);
    *route = (isorand_gpu_route){
        .job = {*design, .row_bytes = 4 * design->lanes, .used_quads = isorand_used_quads(study->design),
                .padded_units = (uint32_t)isorand_div_up(design->units, ISORAND_TILE) * ISORAND_TILE},
        .tile_units = tile_units_of(gpu, study)};
    const uint32_t *rule = study->design->rule_data;
    const uint64_t key = design->draw == DRAW_POISSON ? isorand_join(rule[POISSON_KEY_HIGH], rule[POISSON_KEY_LOW])
                                                      : design->stream.seed;
    route->job.summed_units = study->screen ? study->screen->rows : design->units;
    for (uint32_t round = 0; round < ISORAND_PHILOX_ROUNDS; round++) {
        route->job.low_keys[round] = isorand_low(key) + round * ISORAND_PHILOX_STEP_0;
        route->job.high_keys[round] = isorand_high(key) + round * ISORAND_PHILOX_STEP_1;
    }
    const uint64_t room = study->screen ? isorand_min(INT32_MAX / design->lanes, MOST_TALLIED_REPLICATES)
                                        : isorand_min(gpu->budget_bytes, BATCH_RECORD_BYTES) / (8 * words);
    planner p = {gpu,
                 study,
                 design,
                 route,
                 .launch_work = ISORAND_ELEMENT_WORK * study->chunk,
                 .local_bytes = isorand_min(gpu->facts.local_bytes, gpu->tuning.local_bytes),
                 .replicates = isorand_max(isorand_min(study->replicates, room), 1)};
    const bool splits = design->draw == DRAW_SPLIT;
    const bool planned = ((!splits || gpu->tuning.band > 0) && plan_rule(&p, isorand_rule_of(design))) ||
                         (splits && plan_rule(&p, RULE_PERMUTATION));
    TRY(p.status);
    if (!planned)
        return fail(ISORAND_EUNSUPPORTED, "%s has no kernel for this study; the cpu device can run it",
                    gpu->facts.info.name);
    if (design->scans > 0)
        plan_scans(&p);
    route->keeps_weights = route->weigh.kernel || design->scans > 0;
    route->has_running_sums = route->end_runs.kernel && !route->weigh.kernel;
    route->job.row_bytes *= route->has_running_sums ? 2 : 1;
    route->batch = batch_of(&p);
    route->job.joins = route->sum.shape.slices > 1 || p.rule == RULE_PAIRINGS || design->scans > 0 ||
                       route->has_running_sums || route->tile_units < design->units;
    if (route->job.joins || route->weigh.kernel || route->job.used_quads < design->lanes / ISORAND_QUAD) {
        begin_step(&p, &route->clear, STUDY_CLEAR, SINK_WEIGHTS, 0, SMALL_GROUP);
        route->clear.group_work = (uint64_t)route->clear.group_size * ITEM_WORK;
    }
    return p.status;
}

bool isorand_can_tally(const isorand_resample_job *job)
{
    return job->draw < DRAW_GROUPS && job->bins == 1 && !needs_weights(job) && job->units <= MOST_TALLIED_UNITS;
}

bool isorand_gpu_can_tally(const isorand_gpu *gpu, const isorand_resample_job *job, uint64_t chunk)
{
    return gpu->tuning.tallies && isorand_can_tally(job) &&
           (uint64_t)job->units * SMALL_GROUP * ISORAND_TILE <= ISORAND_ELEMENT_WORK * isorand_gpu_chunk(gpu, chunk);
}
