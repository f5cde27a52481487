/* Runs a range of replicates in rounds, between which progress is reported. In a round, workers take batches in turn:
 * each makes the records, or reads them from the GPU's batch, and judges them. */

#include "backend/float_mode.h"
#include "backend/gpu_resample.h"
#include "core/device.h"
#include "judge.h"

enum { ROUND_WORK = 1 << 26, ENUMERATED_WORDS = 1 << 14, JUDGED_TOGETHER = 64 };

typedef struct {
    _Alignas(64) workspace space;
    const model *m;
    isorand_resampler resampler;
    uint32_t *indices;
    uint64_t *records;
    isorand_tally *tallies;
    uint64_t weighed; /* 1 + the replicate whose weights were last made for a tie */
    isorand_status status;
} worker;

typedef struct {
    model *m;
    worker *workers;
    unsigned threads;
    uint64_t first, batch, end; /* `end` is this round's */
    _Atomic uint64_t next;
    double *values;
    uint64_t *gpu_records; /* from replicate `gpu_first` on */
    uint64_t gpu_first;
} run;

static const uint8_t *replay_weights(workspace *space)
{
    worker *w = (worker *)space;
    if (w->weighed == space->replicate + 1)
        return w->resampler.weights;
    w->weighed = space->replicate + 1;
    if (w->m->study.flags & ISORAND_ENUMERATE) {
        isorand_arrangement(w->m, space->replicate, w->indices);
        for (size_t i = 0; i < w->m->units; i++)
            w->resampler.weights[w->indices[i]] = i < w->m->sample_ends[0];
    } else if (w->status == ISORAND_OK) {
        w->status = isorand_cpu_weigh(&w->resampler, space->replicate, 1);
    }
    return w->status == ISORAND_OK ? w->resampler.weights : NULL;
}

/* Finds the order statistics that a GPU gave up on. */
static void finish_record(worker *w, uint64_t *record)
{
    const isorand_design *d = &w->m->design;
    for (size_t j = 0; j < d->job.orders && w->status == ISORAND_OK; j++) {
        if (record[(size_t)d->job.bins * d->job.lanes + j] != ISORAND_UNSELECTED)
            continue;
        const uint8_t *weights = replay_weights(&w->space);
        if (weights)
            isorand_record_orders(d, weights, record);
    }
}

static void work(void *context, uint64_t index)
{
    run *r = context;
    const model *m = r->m;
    worker *w = &r->workers[index];
    const size_t words = isorand_record_words(&m->design.job), results = (size_t)m->outcome_count * m->per_outcome;
    for (uint64_t first; w->status == ISORAND_OK && (first = atomic_fetch_add(&r->next, r->batch)) < r->end;) {
        const uint32_t count = (uint32_t)isorand_min(r->end - first, r->batch);
        uint64_t *record = r->gpu_records ? r->gpu_records + (first - r->gpu_first) * words : w->records;
        if (m->study.flags & ISORAND_ENUMERATE)
            isorand_enumerate(m, &w->resampler, first, count, w->indices, w->records);
        else if (!r->gpu_records)
            w->status = isorand_cpu_resample(&w->resampler, first, count, w->records);
        for (uint32_t j = 0; r->gpu_records && j < count; j++) {
            w->space.replicate = first + j;
            finish_record(w, record + j * words);
        }
        double *values = r->values ? r->values + (first - r->first) * results : NULL;
        if (w->status == ISORAND_OK)
            isorand_judge_records(m, w->resampler.isa, (record_batch){first, count, record, values, w->tallies},
                                  &w->space);
    }
}

static isorand_status equip(run *r, worker *w, bool on_gpu)
{
    model *m = r->m;
    const bool exact = m->study.flags & ISORAND_ENUMERATE;
    const uint64_t words = isorand_record_words(&m->design.job);
    w->m = m;
    w->space.weights = replay_weights;
    r->batch = on_gpu  ? isorand_div_up(JUDGED_TOGETHER, m->outcome_count)
               : exact ? isorand_div_up(isorand_max(ENUMERATED_WORDS, 4 * (uint64_t)m->units), words)
                       : w->resampler.batch;
    TRY(isorand_make_workspace(m, &w->space));
    GRAB(m, w->records, on_gpu ? 0 : r->batch * words);
    GRAB(m, w->indices, exact ? m->units : 0);
    GRAB(m, w->tallies, (size_t)m->outcome_count * m->per_outcome + 2); /* two more keep the next worker's line apart */
    return ISORAND_OK;
}

static isorand_status run_round(isorand_device *dev, run *r, uint64_t first, uint64_t end)
{
    r->next = first;
    r->end = end;
    isorand_pool_run(&dev->pool, r->threads, isorand_min(r->threads, isorand_div_up(end - first, r->batch)), work, r);
    for (unsigned j = 0; j < r->threads; j++)
        if (r->workers[j].status != ISORAND_OK)
            return fail(r->workers[j].status, "out of memory for sorting %u keys", r->m->units);
    return ISORAND_OK;
}

/* A replicate's cost, in draws or their equal. */
static uint64_t work_of(const model *m)
{
    const uint64_t drawn = m->study.flags & ISORAND_ENUMERATE ? 8 : m->units;
    return drawn + drawn * m->design.used_lanes / 16 +
           64 * (uint64_t)m->outcome_count * m->max_width * isorand_max(m->terms, 1) / 2;
}

static isorand_status run_on_cpu(isorand_device *dev, run *r, uint64_t count)
{
    const uint64_t per_round = (ROUND_WORK / work_of(r->m) / r->batch + 1) * r->batch * r->threads;
    for (uint64_t done = 0; done < count; done += per_round) {
        TRY(report_progress(r->m, done, count));
        TRY(run_round(dev, r, r->first + done, r->first + isorand_min(done + per_round, count)));
    }
    return ISORAND_OK;
}

static isorand_status run_batches(isorand_device *dev, run *r, isorand_gpu_design *loaded, uint64_t count)
{
    GRAB(r->m, r->gpu_records, loaded->batch * isorand_record_words(&loaded->job));
    for (uint64_t done = 0; done < count; done += loaded->batch) {
        const uint32_t n = (uint32_t)isorand_min(count - done, loaded->batch);
        r->gpu_first = r->first + done;
        TRY(report_progress(r->m, done, count));
        TRY(isorand_gpu_resample(loaded, r->gpu_first, n, r->gpu_records));
        TRY(run_round(dev, r, r->gpu_first, r->gpu_first + n));
    }
    return ISORAND_OK;
}

static isorand_status run_on_gpu(isorand_device *dev, run *r, uint64_t count)
{
    isorand_gpu_design loaded;
    isorand_status status = isorand_gpu_load_design(&loaded, &dev->gpu, &r->m->design, count, dev->chunk);
    if (status == ISORAND_OK)
        status = run_batches(dev, r, &loaded, count);
    isorand_gpu_release_design(&loaded);
    return status;
}

static void add_tallies(isorand_tally *sums, const isorand_tally *more, size_t count)
{
    for (size_t j = 0; j < count; j++)
        sums[j] = (isorand_tally){sums[j].less + more[j].less, sums[j].tied + more[j].tied,
                                  sums[j].greater + more[j].greater, sums[j].invalid + more[j].invalid};
}

static bool runs_on_gpu(const isorand_device *dev, const isorand_study *study)
{
    return dev->kind == DEVICE_GPU && !(study->flags & ISORAND_ENUMERATE);
}

static isorand_status run_fast(isorand_device *dev, model *m, uint64_t first, uint64_t count, double *values,
                               isorand_tally *tallies)
{
    const bool on_gpu = runs_on_gpu(dev, &m->study);
    TRY(isorand_write_design(m, !on_gpu && !(m->study.flags & ISORAND_ENUMERATE)));
    const isorand_cpu cpu = {dev->isa ? dev->isa : isorand_isa_at(0), &dev->pool, dev->threads, dev->chunk};
    run r = {.m = m, .first = first, .batch = 1, .values = values};
    r.threads = (unsigned)isorand_min(
        isorand_cpu_threads(&cpu, isorand_min(count, UINT32_MAX / 2) * isorand_min(work_of(m), UINT32_MAX)),
        isorand_div_up(count, ISORAND_TOGETHER));
    GRAB(m, r.workers, isorand_max(r.threads, 4096 / sizeof(worker) + 1)); /* large enough to be aligned */
    isorand_status status = ISORAND_OK;
    for (unsigned j = 0; j < r.threads && status == ISORAND_OK; j++) {
        status = isorand_resampler_init(&r.workers[j].resampler, cpu.isa, &m->design);
        status = status == ISORAND_OK ? equip(&r, &r.workers[j], on_gpu) : status;
    }
    if (status == ISORAND_OK)
        status = on_gpu ? run_on_gpu(dev, &r, count) : run_on_cpu(dev, &r, count);
    for (unsigned j = 0; j < r.threads; j++) {
        if (status == ISORAND_OK)
            add_tallies(tallies, r.workers[j].tallies, (size_t)m->outcome_count * m->per_outcome);
        isorand_resampler_release(&r.workers[j].resampler);
    }
    return status;
}

static isorand_status run_model(isorand_device *dev, model *m, uint64_t first, uint64_t count, double *values,
                                isorand_tally *tallies)
{
    const size_t results = (size_t)m->outcome_count * m->per_outcome;
    const uint64_t limit = m->study.flags & ISORAND_ENUMERATE ? m->arrangements : ISORAND_FIRST_SORT_KEY / m->units;
    TRY(check_range(first, count, limit));
    isorand_tally *own;
    GRAB(m, own, results);
    if (count > 0)
        TRY(dev->kind == DEVICE_ORACLE ? isorand_run_slowly(m, first, count, values, own)
                                       : run_fast(dev, m, first, count, values, own));
    TRY(report_progress(m, count, count));
    add_tallies(tallies, own, results);
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status run_study(isorand_device *dev, const isorand_study *study, bool bootstrap,
                                                 uint64_t first, uint64_t count, double *values, isorand_tally *tallies)
{
    if (!dev || !study || !tallies)
        return fail(ISORAND_EINVAL, "a run needs a device, a study and tallies");
    TRY(isorand_check_usable(dev));
    TRY(isorand_check_scheme(study, bootstrap));
    model m;
    isorand_status status = isorand_observe(&m, study);
    if (status == ISORAND_OK)
        status = run_model(dev, &m, first, count, values, tallies);
    isorand_release_model(&m);
    return status;
}

isorand_status isorand_bootstrap(isorand_device *dev, const isorand_study *study, uint64_t first, uint64_t count,
                                 double *values, isorand_tally *tallies)
{
    RETURN_IN_DEFAULT_MODE(run_study(dev, study, true, first, count, values, tallies));
}

isorand_status isorand_permutation_test(isorand_device *dev, const isorand_study *study, uint64_t first, uint64_t count,
                                        double *values, isorand_tally *tallies)
{
    RETURN_IN_DEFAULT_MODE(run_study(dev, study, false, first, count, values, tallies));
}

const char *isorand_study_device(const isorand_device *dev, const isorand_study *study)
{
    if (!dev || !study)
        return NULL;
    return dev->kind == DEVICE_AUTO || (dev->kind == DEVICE_GPU && !runs_on_gpu(dev, study)) ? "cpu" : dev->info.name;
}
