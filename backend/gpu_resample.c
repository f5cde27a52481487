#include "gpu_resample.h"

enum { LISTS, LIMBS, WEIGHTS, RECORDS };
enum { CLEAR, WEIGH, ADD, SELECT, STEPS };
enum {
    PLACES_PER_ITEM = 128,
    BATCH_UNITS = 1 << 23, /* the weights of a batch stay in a large card's cache */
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

static uint64_t add_items(const isorand_resample_job *job)
{
    return (uint64_t)job->bins * job->slices * (job->lanes / 4);
}

isorand_status isorand_gpu_load_design(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                       uint64_t replicates, uint64_t chunk)
{
    *loaded = (isorand_gpu_design){gpu, design->job, 0, {NULL}};
    isorand_resample_job *job = &loaded->job;
    const uint64_t units = job->units, words = isorand_record_words(job);
    job->slices = (uint32_t)isorand_div_up(units, (uint64_t)job->bins * PLACES_PER_ITEM);
    if (add_items(job) > INT32_MAX || words > INT32_MAX / 2)
        return fail(ISORAND_EUNSUPPORTED,
                    "a replicate of %" PRIu64 " sums is too large for a GPU; the cpu device can run it", words);
    const uint64_t room = isorand_min(isorand_min(chunk, BATCH_UNITS) / units,
                                      isorand_min(BATCH_RECORD_WORDS / words, 16 * chunk / (units * job->lanes)));
    loaded->batch = (uint32_t)isorand_min(isorand_max(room, 1), isorand_min(replicates, MAX_BATCH));
    job->indices_at = job->draw == DRAW_SPLIT ? loaded->batch * job->units : 0;

    const struct {
        const void *from;
        size_t size_bytes;
    } lists[] = {{design->segment_ends, job->segments * sizeof(uint32_t)},
                 {design->bin_ends, job->bins * sizeof(uint32_t)},
                 {design->orders, job->orders * sizeof(isorand_order)},
                 {design->digits, design->digits ? job->lanes * sizeof(isorand_product_digit) : 0},
                 {design->order_units, design->order_unit_count * sizeof(uint32_t)}};
    size_t sizes[ISORAND_MAX_BUFFERS] = {0, 4 * units * job->lanes, 4 * (job->indices_at + loaded->batch * units),
                                         8 * words * loaded->batch};
    for (size_t j = 0; j < sizeof lists / sizeof *lists; j++)
        sizes[LISTS] += lists[j].size_bytes;
    for (int j = 0; j < ISORAND_MAX_BUFFERS; j++)
        TRY(gpu->driver->alloc(gpu->context, sizes[j], false, &loaded->buffers[j]));
    for (size_t j = 0, at = 0; j < sizeof lists / sizeof *lists; at += lists[j++].size_bytes)
        TRY(upload(gpu, loaded->buffers[LISTS], at, lists[j].from, lists[j].size_bytes));
    return upload(gpu, loaded->buffers[LIMBS], 0, design->limbs, sizes[LIMBS]);
}

void isorand_gpu_release_design(isorand_gpu_design *loaded)
{
    for (int j = 0; j < ISORAND_MAX_BUFFERS && loaded->buffers[j]; j++)
        loaded->gpu->driver->release(loaded->gpu->context, loaded->buffers[j], false);
}

static isorand_status run_step(isorand_gpu_design *loaded, int step, uint64_t items, uint32_t replicates)
{
    void *const *b = loaded->buffers;
    isorand_launch launch = {.kernel = &kernels[step],
                             .groups_y = replicates,
                             .parameters = &loaded->job,
                             .parameter_bytes = sizeof loaded->job,
                             .buffers = {b[0], b[1], b[2], b[3]},
                             .buffer_count = 4};
    TRY(isorand_gpu_prepare(loaded->gpu, &launch));
    /* A small replicate would leave most of a full group idle. Few sizes, since PoCL compiles for each. */
    launch.group_size = (uint32_t)isorand_min(launch.group_size, items <= 128 ? 32 : UINT32_MAX);
    launch.groups_x = (uint32_t)isorand_div_up(items, launch.group_size);
    return loaded->gpu->driver->launch(loaded->gpu->context, &launch);
}

isorand_status isorand_gpu_resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t chunk,
                                    uint64_t *records)
{
    isorand_gpu *gpu = loaded->gpu;
    isorand_resample_job *job = &loaded->job;
    const uint64_t words = isorand_record_words(job);
    job->first_replicate = first;
    if (job->draw >= DRAW_SPLIT) {
        const isorand_plan plan = isorand_permutation_plan(job, first, count);
        const isorand_mem indices = {gpu->driver->space, loaded->buffers[WEIGHTS], 4 * (size_t)job->indices_at,
                                     4 * plan.job.count};
        TRY(isorand_gpu_sort(gpu, &plan, chunk, indices));
    }
    TRY(run_step(loaded, CLEAR, isorand_max(job->units, 2 * words), count));
    if (job->draw < DRAW_GROUPS)
        TRY(run_step(loaded, WEIGH, job->units, count));
    TRY(run_step(loaded, ADD, add_items(job), count));
    if (job->orders > 0)
        TRY(run_step(loaded, SELECT, job->orders, count));
    return gpu->driver->read(gpu->context,
                             isorand_mem_in(gpu->driver->space, loaded->buffers[RECORDS], 8 * words * count), records);
}
