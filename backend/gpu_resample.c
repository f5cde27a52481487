#include "gpu_resample.h"

enum { LISTS, LIMBS, WEIGHTS, RECORDS };
enum { CLEAR, WEIGH, ADD, SELECT, STEPS };
enum {
    PLACES_PER_ITEM = 128,
    MAX_PLACES_PER_ITEM = 1024, /* in the largest of unequal bins */
    ELEMENT_WORK = 16,          /* work is counted in lanes added; making an element takes about this many */
    STEP_WORK = 4,              /* and a step of a walk this many */
    BATCH_UNITS = 1 << 23,      /* the weights of a batch stay in a large card's cache */
    BATCH_RECORD_WORDS = 1 << 22,
    MAX_BATCH = 65535
};

#define STEP(name, index)                                                                                              \
    {                                                                                                                  \
        "run_" #name, "RESAMPLE_KERNEL(" #name ")", ISORAND_GPU_KERNELS - STEPS + (index)                              \
    }
static const isorand_gpu_kernel kernels[STEPS] = {STEP(resample_clear, CLEAR), STEP(resample_weigh, WEIGH),
                                                  STEP(resample_add, ADD), STEP(resample_select, SELECT)};

static isorand_status upload(const isorand_gpu *gpu, void *buffer, size_t offset_bytes, const void *from,
                             size_t size_bytes)
{
    const isorand_mem view = {gpu->driver->space, buffer, offset_bytes, size_bytes};
    return size_bytes > 0 ? gpu->driver->write(gpu->context, from, view) : ISORAND_OK;
}

static isorand_status upload_tile(isorand_gpu_design *loaded, uint32_t first_unit)
{
    isorand_resample_job *job = &loaded->job;
    job->first_unit = first_unit;
    job->held_units = (uint32_t)isorand_min(job->units - first_unit, loaded->tile_units);
    return upload(loaded->gpu, loaded->buffers[LIMBS], 0, loaded->design->limbs + (size_t)first_unit * job->lanes,
                  sizeof(uint32_t) * job->held_units * job->lanes);
}

static uint64_t add_items(const isorand_resample_job *job)
{
    return (uint64_t)job->bins * job->slices * (job->lanes / 4);
}

/* The places that the step ADD visits for one tile. */
static uint64_t add_places(const isorand_gpu_design *loaded)
{
    return loaded->job.draw < DRAW_GROUPS ? loaded->tile_units : loaded->job.units;
}

/* For each lane of a place. */
static uint64_t lane_work(const isorand_design *design)
{
    uint64_t work = 1;
    for (size_t lane = 0; design->digits && lane < design->job.lanes; lane++)
        work = isorand_max(work, 2 * (uint64_t)design->digits[lane].limbs);
    return work;
}

static void shape_steps(isorand_gpu_design *loaded)
{
    const isorand_design *design = loaded->design;
    isorand_resample_job *job = &loaded->job;
    uint64_t largest_bin = design->bin_ends[0], longest_list = 0;
    for (size_t bin = 1; bin < job->bins; bin++)
        largest_bin = isorand_max(largest_bin, design->bin_ends[bin] - design->bin_ends[bin - 1]);
    for (size_t j = 0; j < job->orders; j++)
        longest_list = isorand_max(longest_list, design->orders[j].length);
    largest_bin = isorand_min(largest_bin, add_places(loaded));
    job->slices = (uint32_t)isorand_max(isorand_div_up(add_places(loaded), (uint64_t)job->bins * PLACES_PER_ITEM),
                                        largest_bin / MAX_PLACES_PER_ITEM + 1);
    loaded->add_work = isorand_div_up(largest_bin, job->slices) * 4 * lane_work(design) + ELEMENT_WORK;
    loaded->walk_work = isorand_min(longest_list, ISORAND_GPU_WALK) * STEP_WORK + ELEMENT_WORK;
}

/* Chooses the tile and the batch for the budget. A table stays whole on the device if it is within `table_bytes`;
 * pairings read two rows at once, so theirs must. */
static void divide(isorand_gpu_design *loaded, uint64_t replicates, uint64_t table_bytes)
{
    isorand_resample_job *job = &loaded->job;
    const uint64_t units = job->units, words = isorand_record_words(job), row_bytes = sizeof(uint32_t) * job->lanes;
    const uint64_t budget_bytes = loaded->gpu->budget_bytes, launch_work = ELEMENT_WORK * loaded->chunk;
    const bool whole = units * row_bytes <= table_bytes || job->draw == DRAW_PAIRINGS;
    loaded->tile_units = (uint32_t)(whole ? units : isorand_max(budget_bytes / row_bytes, 1));
    shape_steps(loaded);
    const uint64_t limits[] = {isorand_min(loaded->chunk, BATCH_UNITS) / units, BATCH_RECORD_WORDS / words,
                               budget_bytes / (8 * isorand_max(units, words)),
                               launch_work / (add_places(loaded) * job->lanes * lane_work(loaded->design)),
                               launch_work / isorand_max(loaded->add_work, loaded->walk_work)};
    uint64_t batch = isorand_min(replicates, MAX_BATCH);
    for (size_t j = 0; j < sizeof limits / sizeof *limits; j++)
        batch = isorand_min(batch, limits[j]);
    loaded->batch = (uint32_t)isorand_max(batch, 1);
    job->indices_at = job->draw == DRAW_SPLIT ? loaded->batch * job->units : 0;
}

static isorand_status load(isorand_gpu_design *loaded)
{
    const isorand_gpu *gpu = loaded->gpu;
    const isorand_design *design = loaded->design;
    const isorand_resample_job *job = &loaded->job;
    const uint64_t units = job->units, words = isorand_record_words(job);
    if (add_items(job) > INT32_MAX || words > INT32_MAX / 2)
        return fail(ISORAND_EUNSUPPORTED,
                    "a replicate of %" PRIu64 " sums is too large for a GPU; the cpu device can run it", words);
    const struct {
        const void *from;
        size_t size_bytes;
    } lists[] = {{design->segment_ends, job->segments * sizeof(uint32_t)},
                 {design->bin_ends, job->bins * sizeof(uint32_t)},
                 {design->orders, job->orders * sizeof(isorand_order)},
                 {design->digits, design->digits ? job->lanes * sizeof(isorand_product_digit) : 0},
                 {design->order_units, design->order_unit_count * sizeof(uint32_t)}};
    size_t sizes[ISORAND_MAX_BUFFERS] = {0, 4 * (size_t)loaded->tile_units * job->lanes,
                                         4 * (job->indices_at + loaded->batch * units), 8 * words * loaded->batch};
    for (size_t j = 0; j < sizeof lists / sizeof *lists; j++)
        sizes[LISTS] += lists[j].size_bytes;
    for (int j = 0; j < ISORAND_MAX_BUFFERS; j++)
        TRY(gpu->driver->alloc(gpu->context, sizes[j], true, &loaded->buffers[j]));
    for (size_t j = 0, at = 0; j < sizeof lists / sizeof *lists; at += lists[j++].size_bytes)
        TRY(upload(gpu, loaded->buffers[LISTS], at, lists[j].from, lists[j].size_bytes));
    return upload_tile(loaded, 0);
}

isorand_status isorand_gpu_load_design(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                       uint64_t replicates, uint64_t chunk)
{
    *loaded = (isorand_gpu_design){gpu, gpu->stream, design, design->job, .chunk = isorand_gpu_chunk(gpu, chunk)};
    TRY(isorand_gpu_enter(gpu, loaded->stream, true));
    isorand_status status;
    do {
        for (int j = 0; j < ISORAND_MAX_BUFFERS && loaded->buffers[j]; loaded->buffers[j++] = NULL)
            gpu->driver->release(gpu->context, loaded->buffers[j], true);
        divide(loaded, replicates,
               isorand_max(isorand_min(4 * gpu->budget_bytes, gpu->facts.max_alloc_bytes), gpu->budget_bytes));
        status = load(loaded);
    } while (isorand_gpu_cut_budget(gpu, status));
    if (status == ISORAND_ENOMEM)
        isorand_set_error("%s has no room for the part of this study that cannot be split, and the cpu device gives "
                          "the same bits: %s",
                          gpu->facts.info.name, isorand_last_error());
    return isorand_gpu_leave(gpu, status);
}

void isorand_gpu_release_design(isorand_gpu_design *loaded)
{
    isorand_gpu_free(loaded->gpu, loaded->stream, loaded->buffers, ISORAND_MAX_BUFFERS, true);
}

/* Launches a step's work-items, none of which does more than `item_work`, in as many parts as their work needs. */
static isorand_status run_step(isorand_gpu_design *loaded, int step, uint64_t items, uint64_t item_work,
                               uint32_t replicates)
{
    void *const *b = loaded->buffers;
    isorand_resample_job *job = &loaded->job;
    isorand_launch launch = {.kernel = &kernels[step],
                             .groups_y = replicates,
                             .parameters = job,
                             .parameter_bytes = sizeof *job,
                             .buffers = {b[0], b[1], b[2], b[3]},
                             .buffer_count = 4};
    TRY(isorand_gpu_prepare(loaded->gpu, &launch));
    /* A small replicate would leave most of a full group idle. Few sizes, since PoCL compiles for each. */
    launch.group_size = (uint32_t)isorand_min(launch.group_size, items <= 128 ? 32 : UINT32_MAX);
    const uint64_t most = isorand_div_up(ELEMENT_WORK * loaded->chunk, item_work * replicates);
    for (job->first_item = 0; job->first_item < items; job->first_item = job->end_item) {
        job->end_item = (uint32_t)isorand_min(job->first_item + most, items);
        launch.groups_x = (uint32_t)isorand_div_up(job->end_item - job->first_item, launch.group_size);
        TRY(loaded->gpu->driver->launch(loaded->gpu->context, &launch));
    }
    return ISORAND_OK;
}

static isorand_status resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t *records)
{
    isorand_gpu *gpu = loaded->gpu;
    isorand_resample_job *job = &loaded->job;
    const uint64_t words = isorand_record_words(job);
    job->first_replicate = first;
    if (job->draw >= DRAW_SPLIT) {
        const isorand_plan plan = isorand_permutation_plan(job, first, count);
        const isorand_mem indices = {gpu->driver->space, loaded->buffers[WEIGHTS], 4 * (size_t)job->indices_at,
                                     4 * plan.job.count};
        TRY(isorand_gpu_sort(gpu, &plan, loaded->chunk, indices));
    }
    TRY(run_step(loaded, CLEAR, isorand_max(job->units, 2 * words), 1, count));
    if (job->draw < DRAW_GROUPS)
        TRY(run_step(loaded, WEIGH, job->units, ELEMENT_WORK + isorand_top_bit(job->segments), count));
    for (uint32_t unit = 0; unit < job->units; unit += loaded->tile_units) {
        if (loaded->tile_units < job->units)
            TRY(upload_tile(loaded, unit));
        TRY(run_step(loaded, ADD, add_items(job), loaded->add_work, count));
    }
    if (job->orders > 0)
        TRY(run_step(loaded, SELECT, job->orders, loaded->walk_work, count));
    return gpu->driver->read(gpu->context,
                             isorand_mem_in(gpu->driver->space, loaded->buffers[RECORDS], 8 * words * count), records);
}

isorand_status isorand_gpu_resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t *records)
{
    isorand_status status;
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    do
        status = resample(loaded, first, count, records);
    while (isorand_gpu_cut_budget(loaded->gpu, status));
    return isorand_gpu_leave(loaded->gpu, status);
}
