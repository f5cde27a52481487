/* The host's side of a run on a GPU. */
#include "backend/gpu_resample.h"
#include "run.h"

isorand_device *isorand_gpu_for(isorand_device *dev, const isorand_draws *draws)
{
    return dev->kind == DEVICE_GPU && !draws->is_exact ? dev : NULL;
}

static isorand_status run_batches(run *r, isorand_gpu_design *loaded)
{
    const run_request *request = &r->request;
    ARENA_ALLOC(&r->memory, r->gpu_records, loaded->batch * isorand_record_words(&r->design.job));
    for (uint64_t done = 0; done < request->count; done += loaded->batch) {
        const uint32_t count = (uint32_t)isorand_min(request->count - done, loaded->batch);
        r->gpu_first = request->first + done;
        request->w->done = done;
        TRY(isorand_report(request->w));
        TRY(isorand_gpu_resample(loaded, r->gpu_first, count, r->gpu_records));
        TRY(isorand_run_round(r, r->gpu_first, r->gpu_first + count));
    }
    return ISORAND_OK;
}

isorand_status isorand_run_on_gpu(isorand_device *gpu, run *r)
{
    isorand_gpu_design loaded;
    isorand_status status = isorand_gpu_load_design(&loaded, &gpu->gpu, &r->design, r->request.count, r->cpu.chunk);
    if (status == ISORAND_OK)
        status = run_batches(r, &loaded);
    isorand_gpu_release_design(&loaded);
    return status;
}
