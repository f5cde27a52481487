/* Running a range of a wild bootstrap's replicates. A device draws and adds, and the host judges the sums. */
#include "backend/gpu_resample.h"
#include "cpu/oracle/choices.h"
#include "wild.h"

enum { ROUND_WORK = 1 << 28 }; /* in words added, between two reports of progress */

/* One thread's space. */
typedef struct {
    _Alignas(64) isorand_tally tally;
    isorand_choice_space *space;
    uint64_t *sums;
} wild_worker;

/* In a round, workers take batches in turn. Each makes their sums, or reads them from the GPU's records. */
typedef struct {
    wild_request request;
    isorand_cpu cpu;
    arena memory;
    wild_worker *workers;
    unsigned threads;
    size_t words;
    uint64_t first, end; /* of this round */
    _Atomic uint64_t next;
    uint64_t *gpu_records;
} wild_run;

static void judge(const wild_request *request, uint64_t replicate, const uint64_t *sums, isorand_tally *tally)
{
    const curve c = isorand_curve_of(request->model, sums);
    const uint64_t place = replicate - request->first;
    if (request->curves)
        request->curves[place] = c;
    count_verdict(tally, isorand_judge_curve(request->model, &c, request->values ? request->values + place : NULL));
}

static void work(void *context, uint64_t index)
{
    wild_run *r = context;
    wild_worker *w = &r->workers[index];
    for (uint64_t first; (first = atomic_fetch_add(&r->next, ISORAND_CHOICE_BATCH)) < r->end;) {
        const uint32_t count = (uint32_t)isorand_min(r->end - first, ISORAND_CHOICE_BATCH);
        if (r->gpu_records) { /* it added the halves of each word apart */
            const uint64_t *halves = r->gpu_records + (first - r->first) * 2 * r->words;
            for (size_t j = 0; j < count * r->words; j++)
                w->sums[j] = halves[2 * j] + (halves[2 * j + 1] << 32);
        } else {
            isorand_cpu_sum_choices(r->cpu.isa, &r->request.model->design, w->space, first, count, w->sums);
        }
        for (size_t j = 0; j < count; j++)
            judge(&r->request, first + j, w->sums + j * r->words, &w->tally);
    }
}

/* Replicates are counted from the request's first. */
static isorand_status run_round(wild_run *r, uint64_t done, uint64_t count)
{
    r->request.w->done = done;
    TRY(isorand_report(r->request.w));
    r->next = r->first = r->request.first + done;
    r->end = r->first + count;
    isorand_pool_run(r->cpu.pool, r->threads, isorand_min(r->threads, isorand_div_up(count, ISORAND_CHOICE_BATCH)),
                     work, r);
    return ISORAND_OK;
}

static isorand_status run_on_cpu(wild_run *r, uint64_t replicate_work)
{
    const uint64_t per_round =
        (ROUND_WORK / replicate_work / ISORAND_CHOICE_BATCH + 1) * ISORAND_CHOICE_BATCH * r->threads;
    for (unsigned j = 0; j < r->threads; j++)
        ARENA_ALLOC(&r->memory, r->workers[j].space, 1);
    for (uint64_t done = 0; done < r->request.count; done += per_round)
        TRY(run_round(r, done, isorand_min(per_round, r->request.count - done)));
    return ISORAND_OK;
}

/* The host judges one batch while the device makes the next. */
static isorand_status run_gpu_batches(wild_run *r, isorand_gpu_design *loaded)
{
    const uint64_t first = r->request.first, count = r->request.count;
    ARENA_ALLOC(&r->memory, r->gpu_records, 2 * r->words * loaded->batch);
    TRY(isorand_gpu_start(loaded, first, (uint32_t)isorand_min(count, loaded->batch)));
    for (uint64_t done = 0, end; done < count; done = end) {
        end = isorand_min(done + loaded->batch, count);
        TRY(isorand_gpu_collect(loaded, r->gpu_records));
        if (end < count)
            TRY(isorand_gpu_start(loaded, first + end, (uint32_t)isorand_min(count - end, loaded->batch)));
        TRY(run_round(r, done, end - done));
    }
    return ISORAND_OK;
}

static isorand_status run_on_gpu(wild_run *r, isorand_device *gpu)
{
    const wild_model *m = r->request.model;
    const isorand_resample_job *job = &m->design.job;
    const isorand_design design = {.job = *job,
                                   .segment_ends = &job->units,
                                   .bin_ends = &job->units,
                                   .limbs = (const uint32_t *)m->design.rows,
                                   .unit_step = job->lanes,
                                   .lane_step = 1,
                                   .used_lanes = 2 * m->terms};
    isorand_gpu_design loaded;
    isorand_status status = isorand_gpu_load_design(&loaded, &gpu->gpu, &design, r->request.count, r->cpu.chunk);
    if (status == ISORAND_OK)
        status = run_gpu_batches(r, &loaded);
    isorand_gpu_release_design(&loaded);
    return status;
}

static isorand_status run_on_oracle(wild_run *r)
{
    const wild_request *request = &r->request;
    const isorand_choices *own = &request->model->design;
    const isorand_oracle_choices design = {{.profile = own->job.refuses_words ? ISORAND_V1 : ISORAND_PHILOX,
                                            .seed = own->job.stream.seed,
                                            .substream = own->job.stream.substream},
                                           own->job.chosen,
                                           own->job.units / own->job.chosen,
                                           own->enumerates,
                                           own->rows,
                                           r->words};
    uint64_t work = 0;
    for (uint64_t done = 0; done < request->count; request->w->done = ++done) {
        TRY(report_at_times(request->w, &work, design.places * (r->words + 64)));
        TRY(isorand_oracle_sum_choices(&design, request->first + done, r->workers->sums));
        judge(request, request->first + done, r->workers->sums, &r->workers->tally);
    }
    return ISORAND_OK;
}

static isorand_status run_range(wild_run *r, isorand_device *dev, isorand_device *gpu)
{
    const uint64_t count = r->request.count, replicate_work = (r->request.model->clusters + 32) * r->words;
    r->threads =
        (unsigned)isorand_min(isorand_cpu_threads(&r->cpu, isorand_min(count, UINT32_MAX) * (replicate_work / 32)),
                              isorand_div_up(count, ISORAND_CHOICE_BATCH));
    ARENA_ALLOC(&r->memory, r->workers, r->threads);
    for (unsigned j = 0; j < r->threads; j++)
        ARENA_ALLOC(&r->memory, r->workers[j].sums, isorand_min(count, ISORAND_CHOICE_BATCH) * r->words);
    TRY(dev->kind == DEVICE_ORACLE ? run_on_oracle(r) : gpu ? run_on_gpu(r, gpu) : run_on_cpu(r, replicate_work));
    for (unsigned j = 0; j < r->threads; j++)
        add_tally(r->request.tally, r->workers[j].tally);
    return ISORAND_OK;
}

isorand_status isorand_run_wild(isorand_device *dev, isorand_device *gpu, const wild_request *request)
{
    wild_run r = {.request = *request, .cpu = isorand_host_of(dev), .words = request->model->design.job.lanes / 2};
    const isorand_status status = request->count > 0 ? run_range(&r, dev, gpu) : ISORAND_OK;
    isorand_arena_release(&r.memory);
    return status;
}
