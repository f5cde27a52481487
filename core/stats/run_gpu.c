/* The host's side of a run on a GPU. It judges one batch while the device makes the next. */
#include "backend/gpu_resample.h"
#include "matrix/screen.h"
#include "run.h"

isorand_device *isorand_gpu_for(isorand_device *dev, const isorand_draws *draws, uint64_t lanes, uint64_t results,
                                uint64_t replicates)
{
    if (draws->is_exact || dev->kind != DEVICE_AUTO)
        return dev->kind == DEVICE_GPU && !draws->is_exact ? dev : NULL;
    const frame *f = &draws->frame;
    const settings *s = draws->settings;
    isorand_design outline = {
        .job = {.units = f->units, .chosen = f->group_ends[0], .segments = f->segments, .bins = f->groups},
        .rule_data = draws->rule_data,
        .used_lanes = (uint32_t)isorand_min(lanes, INT32_MAX)};
    s->scheme->plan(draws, &outline.job);
    matrix_plan plan;
    if (results < LEAST_COLUMNS || !s->definition ||
        !isorand_plan_matrix(&plan, &(panel){.draws = draws}, &outline.job, NULL))
        return isorand_faster_gpu_for_study(dev, &outline, 0, replicates);
    /* The CPU's matrix product gives a bootstrap's values in less time than it takes to finish a GPU's records. */
    if (!s->scheme->is_test || !isorand_can_tally(&outline.job))
        return NULL;
    outline.used_lanes = (uint32_t)isorand_min(results * (plan.is_curved ? 2 : 1), INT32_MAX);
    return isorand_faster_gpu_for_study(dev, &outline, s->adjust == ADJUST_MAX_T ? 2 : 1, replicates);
}

static uint32_t batch_from(const run_request *request, const isorand_gpu_design *loaded, uint64_t done)
{
    return (uint32_t)isorand_min(request->count - done, loaded->batch);
}

static isorand_status run_batches(run *r, isorand_gpu_design *loaded)
{
    const run_request *request = &r->request;
    ARENA_ALLOC(&r->memory, r->gpu_records, loaded->batch * isorand_record_words(&r->design.job));
    TRY(isorand_gpu_start(loaded, request->first, batch_from(request, loaded, 0)));
    for (uint64_t done = 0, end; done < request->count; done = end) {
        end = done + batch_from(request, loaded, done);
        r->gpu_first = request->first + done;
        request->w->done = done;
        TRY(isorand_report(request->w));
        TRY(isorand_gpu_collect(loaded, r->gpu_records));
        if (end < request->count)
            TRY(isorand_gpu_start(loaded, request->first + end, batch_from(request, loaded, end)));
        TRY(isorand_run_round(r, r->gpu_first, request->first + end));
    }
    return ISORAND_OK;
}

isorand_status isorand_run_on_gpu(run *r)
{
    isorand_gpu_design loaded;
    isorand_status status =
        isorand_gpu_load_design(&loaded, &r->request.gpu->gpu, &r->design, r->request.count, r->cpu.chunk);
    if (status == ISORAND_OK)
        status = run_batches(r, &loaded);
    isorand_gpu_release_design(&loaded);
    return status;
}
