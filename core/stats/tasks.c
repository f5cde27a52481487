/* Work on a panel's sets, shared among threads, and the reports of progress. */
#include <stdio.h>

#include "panel.h"
#include "platform/float_mode.h"

enum { TASKS_PER_THREAD = 4 };

typedef struct {
    arena memory;
    isorand_status status;
    char error[ISORAND_ERROR_BYTES]; /* each thread has a last error of its own */
} outcome;

typedef struct {
    const panel *p;
    set_task *task;
    void *context;
    bool keeps_memory;
    uint64_t count;
    outcome *outcomes;
} shared_work;

static void do_share(void *context, uint64_t number)
{
    const shared_work *work = context;
    outcome *o = &work->outcomes[number];
    const uint64_t first = work->p->set_count * number / work->count,
                   end = work->p->set_count * (number + 1) / work->count;
    o->status = work->task(work->context, &o->memory, NULL, work->p->sets + first, end - first);
    if (o->status != ISORAND_OK)
        snprintf(o->error, sizeof o->error, "%s", isorand_last_error());
    if (!work->keeps_memory)
        isorand_arena_release(&o->memory);
}

static isorand_status share_out(const isorand_cpu *cpu, unsigned threads, shared_work *work, arena *scratch,
                                arena *kept)
{
    isorand_status status = ISORAND_OK;
    ARENA_ALLOC(scratch, work->outcomes, work->count);
    isorand_pool_run(cpu->pool, threads, work->count, do_share, work);
    for (outcome *o = work->outcomes; o < work->outcomes + work->count; o++) {
        if (kept)
            isorand_arena_adopt(kept, &o->memory);
        if (status == ISORAND_OK && o->status != ISORAND_OK)
            status = fail(o->status, "%s", o->error);
    }
    return status;
}

isorand_status isorand_for_sets(const isorand_cpu *cpu, const panel *p, uint64_t work_per_set, arena *kept, watch *w,
                                set_task *task, void *context)
{
    const unsigned threads = cpu && p->set_count > 1 ? isorand_cpu_threads(cpu, work_per_set * p->set_count) : 1;
    shared_work work = {p, task, context, kept != NULL, isorand_min(p->set_count, threads * TASKS_PER_THREAD), NULL};
    arena scratch = {NULL, NULL, 0};
    const isorand_status status = threads > 1 ? share_out(cpu, threads, &work, &scratch, kept)
                                              : task(context, kept ? kept : &scratch, w, p->sets, p->set_count);
    isorand_arena_release(&scratch);
    return status;
}

isorand_status isorand_report(watch *w)
{
    if (!w || !w->progress)
        return ISORAND_OK;
    const uint64_t done = w->told = isorand_max(
        w->told, (uint64_t)(((uint128)w->columns_done * w->count + (uint128)w->panel_columns * w->done) / w->columns));
    if (isorand_called_back(w->progress(w->context, done, w->count)) != 0)
        return fail(ISORAND_ECANCELLED, "cancelled after %" PRIu64 " of %" PRIu64 " replicates", done, w->count);
    return ISORAND_OK;
}
