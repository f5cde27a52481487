#include "run.h"

enum { ROUND_WORK = 1 << 26, ENUMERATED_WORDS = 1 << 14, JUDGED_TOGETHER = 64 };

const uint8_t *isorand_weigh_replicate(worker *w, uint64_t replicate)
{
    const isorand_draws *draws = w->draws;
    if (w->weighed == replicate + 1)
        return w->resampler.weights;
    w->weighed = replicate + 1;
    if (draws->is_exact) {
        draws->settings->scheme->exact->arrange(draws, replicate, w->indices);
        for (size_t i = 0; i < draws->frame.units; i++)
            w->resampler.weights[w->indices[i]] = i < draws->frame.group_ends[0];
    } else if (w->status == ISORAND_OK) {
        w->status = isorand_cpu_weigh(&w->resampler, replicate, 1);
    }
    return w->status == ISORAND_OK ? w->resampler.weights : NULL;
}

static const uint8_t *replay(const totals *t)
{
    return isorand_weigh_replicate((worker *)t, t->replicate);
}

/* Finds the order statistics that a GPU gave up on. */
static void finish_record(worker *w, const isorand_design *d, uint64_t replicate, uint64_t *record)
{
    for (size_t j = 0; j < d->job.orders && w->status == ISORAND_OK; j++) {
        if (record[(size_t)d->job.bins * d->job.lanes + j] != ISORAND_UNSELECTED)
            continue;
        const uint8_t *weights = isorand_weigh_replicate(w, replicate);
        if (weights)
            isorand_record_orders(d, weights, record);
    }
}

static void work(void *context, uint64_t index)
{
    run *r = context;
    worker *w = &r->workers[index];
    const size_t words = isorand_record_words(&r->design.job);
    for (uint64_t first; w->status == ISORAND_OK && (first = atomic_fetch_add(&r->next, r->batch)) < r->end;) {
        const uint32_t count = (uint32_t)isorand_min(r->end - first, r->batch);
        uint64_t *records = r->gpu_records ? r->gpu_records + (first - r->gpu_first) * words : w->records;
        if (w->draws->is_exact)
            isorand_enumerate(w->draws, &w->resampler, first, count, w->indices, records);
        else if (!r->gpu_records)
            w->status = isorand_cpu_resample(&w->resampler, first, count, records);
        for (uint32_t j = 0; r->gpu_records && j < count; j++)
            finish_record(w, &r->design, first + j, records + j * words);
        if (w->status == ISORAND_OK)
            isorand_judge_records(r->request.p, &r->design, r->cpu.isa, first, count, records, &w->totals,
                                  &r->request.values, w->tallies);
    }
}

static size_t results_of(const panel *p)
{
    return (size_t)p->set_count * p->results_per_set;
}

static isorand_status equip(run *r, worker *w, bool on_gpu)
{
    const panel *p = r->request.p;
    const uint64_t words = isorand_record_words(&r->design.job), units = p->draws->frame.units;
    w->draws = p->draws;
    w->totals.replay = replay;
    TRY(isorand_resampler_init(&w->resampler, r->cpu.isa, &r->design));
    r->batch = on_gpu               ? isorand_div_up(JUDGED_TOGETHER, p->set_count)
               : p->draws->is_exact ? isorand_div_up(isorand_max(ENUMERATED_WORDS, 4 * units), words)
                                    : w->resampler.batch;
    TRY(isorand_make_totals(&w->totals, &r->memory, p->sets, p->set_count));
    if (r->design.job.bins > p->draws->frame.groups)
        ARENA_ALLOC(&r->memory, w->totals.joined_record, words);
    ARENA_ALLOC(&r->memory, w->records, on_gpu ? 0 : r->batch * words);
    ARENA_ALLOC(&r->memory, w->indices, p->draws->is_exact ? units : 0);
    ARENA_ALLOC(&r->memory, w->tallies, results_of(p) + 2); /* two more keep the next worker's line apart */
    return ISORAND_OK;
}

isorand_status isorand_run_round(run *r, uint64_t first, uint64_t end)
{
    r->next = first;
    r->end = end;
    isorand_pool_run(r->cpu.pool, r->threads, isorand_min(r->threads, isorand_div_up(end - first, r->batch)), work, r);
    for (unsigned j = 0; j < r->threads; j++)
        if (r->workers[j].status != ISORAND_OK)
            return fail(r->workers[j].status, "out of memory for sorting %u keys", r->design.job.units);
    return ISORAND_OK;
}

/* A replicate's cost, in draws or their equal. */
static uint64_t work_of(const panel *p)
{
    const uint64_t drawn = p->draws->is_exact ? 8 : p->draws->frame.units;
    uint64_t work = drawn + drawn * p->lanes / (p->draws->settings->scheme->fixes_first_column ? 1 : 16);
    for (const column_set *set = p->sets; set < p->sets + p->set_count; set++)
        work += 32 + (uint64_t)set->binary.width * (16 + set->binary.width) * set->term_count +
                4 * (uint64_t)set->scan_count * p->draws->frame.rows;
    return work;
}

static isorand_status run_on_cpu(run *r)
{
    const run_request *request = &r->request;
    const uint64_t per_round = (ROUND_WORK / work_of(request->p) / r->batch + 1) * r->batch * r->threads;
    for (uint64_t done = 0; done < request->count; done += per_round) {
        request->w->done = done;
        TRY(isorand_report(request->w));
        TRY(isorand_run_round(r, request->first + done,
                              request->first + isorand_min(done + per_round, request->count)));
    }
    return ISORAND_OK;
}

static isorand_status run_fast(run *r)
{
    const run_request *request = &r->request;
    const panel *p = request->p;
    const isorand_device *gpu = request->gpu;
    TRY(isorand_write_design(&r->design, &r->memory, &r->cpu, p, !gpu && !p->draws->is_exact, request->w));
    const uint64_t work = isorand_min(request->count, UINT32_MAX / 2) * isorand_min(work_of(p), UINT32_MAX);
    const uint64_t threads =
        isorand_min(isorand_cpu_threads(&r->cpu, work), isorand_div_up(request->count, ISORAND_TOGETHER));
    ARENA_ALLOC(&r->memory, r->workers, threads);
    while (r->threads < threads)
        TRY(equip(r, &r->workers[r->threads++], gpu != NULL));
    TRY(gpu ? isorand_run_on_gpu(r) : run_on_cpu(r));
    for (const worker *w = r->workers; w < r->workers + r->threads; w++)
        for (size_t j = 0; j < results_of(p); j++)
            add_tally(&request->tallies[j], w->tallies[j]);
    return ISORAND_OK;
}

isorand_cpu isorand_host_of(isorand_device *dev)
{
    return (isorand_cpu){dev->isa ? dev->isa : isorand_isa_at(0), &dev->pool,
                         dev->kind == DEVICE_ORACLE ? 1 : dev->threads, dev->chunk};
}

/* Where no set is defined, nothing is drawn: the frame may even be empty. */
static bool judge_all_invalid(const run_request *request)
{
    const panel *p = request->p;
    for (const column_set *set = p->sets; set < p->sets + p->set_count; set++)
        if (!set->is_undefined)
            return false;
    for (size_t j = 0; j < results_of(p); j++) {
        request->tallies[j].invalid += request->count;
        for (uint64_t r = request->first; request->values.values && r < request->first + request->count; r++)
            values_at(&request->values, p->sets + j / p->results_per_set, r)[j % p->results_per_set] = (double)NAN;
    }
    return true;
}

static isorand_status run_by_records(isorand_device *dev, const run_request *request)
{
    if (judge_all_invalid(request))
        return ISORAND_OK;
    run r = {.request = *request, .cpu = isorand_host_of(dev)};
    const isorand_status status = dev->kind == DEVICE_ORACLE ? isorand_run_on_oracle(request, &r.memory) : run_fast(&r);
    for (unsigned j = 0; j < r.threads; j++)
        isorand_resampler_release(&r.workers[j].resampler);
    isorand_arena_release(&r.memory);
    return status;
}

/* What a matrix product leaves is run as a panel of its own. */
static isorand_status run_columns(isorand_device *dev, const run_request *request, arena *memory, panel *rest)
{
    const isorand_cpu cpu = isorand_host_of(dev);
    run_request others = *request;
    bool *is_done;
    ARENA_ALLOC(memory, is_done, request->p->set_count);
    TRY((request->gpu ? isorand_screen_on_gpu : isorand_run_as_matrix)(&cpu, request, is_done));
    if (!memchr(is_done, true, request->p->set_count))
        return run_by_records(dev, request);
    TRY(isorand_keep_sets(rest, request->p, is_done));
    others.p = rest;
    ARENA_ALLOC(memory, others.tallies, rest->set_count);
    TRY(run_by_records(dev, &others));
    for (size_t j = 0; j < rest->set_count; j++)
        add_tally(&request->tallies[rest->sets[j].number], others.tallies[j]);
    return ISORAND_OK;
}

isorand_status isorand_run_panel(isorand_device *dev, const run_request *request)
{
    if (request->count == 0)
        return ISORAND_OK;
    arena memory = {NULL, NULL, 0};
    panel rest = {.sets = NULL};
    const isorand_status status = dev->kind == DEVICE_ORACLE || request->p->set_count == 1
                                      ? run_by_records(dev, request)
                                      : run_columns(dev, request, &memory, &rest);
    isorand_arena_release(&rest.memory);
    isorand_arena_release(&memory);
    if (!request->gpu || !isorand_auto_gives_up(dev, status))
        return status;
    run_request again = *request;
    again.gpu = NULL;
    return isorand_run_panel(dev, &again);
}
