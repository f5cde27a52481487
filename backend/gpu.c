/* Fills on a GPU: launch shapes, chunks, and staging for host memory. */
#include "gpu.h"

#include <string.h>

#include "jump.h"
#include "sort.h"

static const isorand_gpu_kernel kernels[KERNEL_COUNT] = {
#define KERNEL(name, layout, draw_bytes, stage, finish, type)                                                          \
    [KERNEL_##name] = {"fill_" #name,                                                                                  \
                       "FILL_KERNEL(fill_" #name "," #layout "," #draw_bytes "," #stage "," #finish "," #type ")",     \
                       KERNEL_##name},
#define CPU_KERNEL(...)
#include "ops.def"
};

enum {
    MAX_LAUNCH = 1 << 30,
    LAUNCH_PER_UNIT = 1 << 22, /* elements for each compute unit: tens of milliseconds on an integrated GPU */
    STAGING_BYTES = 64 << 20,
    FULL_GROUPS_PER_UNIT = 8,
    MAX_TURNS = 8, /* of a work-item's loop, once the device is full */
    MAX_GROUPS_Y = 65535,
    XOSHIRO_LAUNCH = ISORAND_XOSHIRO_RUN * ISORAND_XOSHIRO_JUMPS * ISORAND_XOSHIRO_JUMPS
};

isorand_status isorand_gpu_prepare(isorand_gpu *gpu, isorand_launch *launch)
{
    uint32_t largest;
    TRY(gpu->driver->prepare(gpu->context, launch->kernel, &largest));
    launch->group_size = (uint32_t)isorand_min(largest, ISORAND_GPU_GROUP);
    return ISORAND_OK;
}

/* How many of `wanted` groups to launch, beside `others` in the other dimension. Those left out become loop turns,
 * which share a work-item's set-up. */
static uint32_t thin_out(const isorand_gpu *gpu, uint64_t wanted, uint64_t others)
{
    const uint64_t full = (uint64_t)gpu->facts.compute_units * FULL_GROUPS_PER_UNIT;
    const uint64_t turns = isorand_min(isorand_max(wanted * others / (4 * full), 1), MAX_TURNS);
    return (uint32_t)isorand_div_up(wanted, turns);
}

static void shape_launch(const isorand_gpu *gpu, isorand_recipe recipe, isorand_job *job, isorand_launch *launch)
{
    launch->groups_y = 1;
    if (recipe.layout == LAYOUT_XOSHIRO) {
        launch->groups_x = (uint32_t)isorand_div_up(job->count, (uint64_t)ISORAND_XOSHIRO_RUN * launch->group_size);
    } else if (isorand_is_strided(recipe.layout)) {
        isorand_cover_window(recipe, job);
        launch->groups_y = (uint32_t)isorand_min(job->rows, MAX_GROUPS_Y);
        launch->groups_x = thin_out(gpu, isorand_div_up(job->columns, launch->group_size), job->rows);
    } else {
        const uint64_t per_item = isorand_item_draws(recipe);
        launch->groups_x =
            thin_out(gpu, isorand_div_up(job->first % per_item + job->count, per_item * launch->group_size), 1);
    }
}

/* Drops the first `count` draws from a job's window. */
static void advance(isorand_recipe recipe, isorand_job *job, uint64_t count)
{
    job->first += count;
    job->count -= count;
    if (recipe.layout == LAYOUT_XOSHIRO && job->count > 0)
        memcpy(job->counter, isorand_xoshiro_skip(isorand_xoshiro_from(job->counter), count).s, sizeof job->counter);
}

static isorand_status fill(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out)
{
    const isorand_recipe recipe = isorand_recipes[plan->kernel];
    isorand_job rest = plan->job, part;
    isorand_launch launch = {.kernel = &kernels[plan->kernel],
                             .parameters = &part,
                             .parameter_bytes = sizeof part,
                             .buffers = {gpu->tables, out.handle},
                             .buffer_count = 2};
    TRY(isorand_gpu_prepare(gpu, &launch));
    if (recipe.layout == LAYOUT_XOSHIRO)
        chunk = isorand_min(chunk, XOSHIRO_LAUNCH);
    chunk /= isorand_draw_cost(recipe);
    for (rest.out_offset_bytes = out.offset_bytes; rest.count > 0; advance(recipe, &rest, part.count)) {
        part = rest;
        part.count = isorand_min(isorand_min(rest.count, chunk), (UINT64_C(1) << 32) - isorand_low(rest.first));
        shape_launch(gpu, recipe, &part, &launch);
        TRY(gpu->driver->launch(gpu->context, &launch));
        rest.out_offset_bytes += part.count * plan->element_bytes;
    }
    return ISORAND_OK;
}

static isorand_status run_on_device(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out)
{
    return plan->sort_rounds > 0 ? isorand_gpu_sort(gpu, plan, chunk, NULL, out) : fill(gpu, plan, chunk, out);
}

static isorand_status run_through_staging(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, char *out)
{
    const uint64_t unit = plan->sort_rounds > 0 ? plan->sample_size : 1;
    if (unit * plan->element_bytes > gpu->budget_bytes)
        return isorand_gpu_sort_to_host(gpu, plan, chunk, out);
    const uint64_t room = isorand_min(isorand_min(STAGING_BYTES, gpu->budget_bytes) / plan->element_bytes, 4 * chunk);
    const uint64_t step = isorand_min(isorand_max(room / unit, 1) * unit, plan->job.count);
    void *staging;
    TRY(gpu->driver->alloc(gpu->context, step * plan->element_bytes, true, &staging));
    isorand_status status = ISORAND_OK;
    for (isorand_plan rest = *plan; rest.job.count > 0 && status == ISORAND_OK;) {
        isorand_plan part = rest;
        part.job.count = isorand_min(rest.job.count, step);
        const isorand_mem view = isorand_mem_in(gpu->driver->space, staging, part.job.count * plan->element_bytes);
        status = run_on_device(gpu, &part, chunk, view);
        if (status == ISORAND_OK)
            status = gpu->driver->read(gpu->context, view, out);
        out += view.size_bytes;
        advance(isorand_recipes[plan->kernel], &rest.job, part.job.count);
    }
    gpu->driver->release(gpu->context, staging, true);
    return status;
}

uint64_t isorand_gpu_chunk(const isorand_gpu *gpu, uint64_t chunk)
{
    const uint64_t safe = isorand_min(isorand_max(gpu->facts.compute_units, 1) * LAUNCH_PER_UNIT, MAX_LAUNCH);
    return chunk ? isorand_min(chunk, safe) : safe;
}

isorand_status isorand_gpu_run(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out)
{
    isorand_status status;
    chunk = isorand_gpu_chunk(gpu, chunk);
    if (out.space != ISORAND_HOST)
        TRY(gpu->driver->check_view(gpu->context, out));
    do
        status = out.space == ISORAND_HOST
                     ? run_through_staging(gpu, plan, chunk, (char *)out.handle + out.offset_bytes)
                     : run_on_device(gpu, plan, chunk, out);
    while (isorand_gpu_cut_budget(gpu, status));
    return status;
}

isorand_status isorand_gpu_run_packed(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_runs runs,
                                      isorand_mem out)
{
    /* No fill has this place in a driver's cache. */
    static const isorand_gpu_kernel pack = {"pack_runs", "PACK_KERNEL(pack_runs)", KERNEL_NONE};
    isorand_launch launch = {.kernel = &pack,
                             .groups_y = 1,
                             .parameters = &runs,
                             .parameter_bytes = sizeof runs,
                             .buffers = {NULL, out.handle},
                             .buffer_count = 2};
    const size_t span_bytes = plan->job.count * plan->element_bytes;
    TRY(gpu->driver->check_view(gpu->context, out));
    TRY(isorand_gpu_prepare(gpu, &launch));
    TRY(gpu->driver->alloc(gpu->context, span_bytes, true, &launch.buffers[0]));
    runs.out_offset_bytes = out.offset_bytes;
    launch.groups_x = thin_out(gpu, isorand_div_up((uint64_t)runs.runs * runs.length, launch.group_size), 1);
    isorand_status status =
        fill(gpu, plan, isorand_gpu_chunk(gpu, chunk), isorand_mem_in(out.space, launch.buffers[0], span_bytes));
    if (status == ISORAND_OK)
        status = gpu->driver->launch(gpu->context, &launch);
    gpu->driver->release(gpu->context, launch.buffers[0], true);
    return status;
}
