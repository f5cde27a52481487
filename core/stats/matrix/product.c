/* Shares a panel's product among threads: batch by batch of replicates, the draws and then the tiles of columns. */
#include "matrix.h"

enum { ROUND_WORK = 1 << 25, TASKS_PER_THREAD = 4, LEAST_REPLICATES = 16 };

typedef void matrix_task(matrix_worker *w, uint64_t task);

typedef struct {
    matrix_run *run;
    matrix_task *task;
} shared_tasks;

static void take_tasks(void *context, uint64_t thread)
{
    const shared_tasks *shared = context;
    matrix_run *run = shared->run;
    for (uint64_t task; (task = atomic_fetch_add(&run->next, 1)) < run->end;)
        shared->task(&run->workers[thread], task);
}

/* In rounds, between which progress is reported. Over all of them, the panel gains `gain` replicates.
 * `work` is a task's, in nanoseconds or so. */
static isorand_status do_tasks(matrix_run *run, matrix_task *task, uint64_t count, uint64_t work, uint64_t gain)
{
    watch *w = run->request->w;
    const uint64_t per_round = (ROUND_WORK / work + 1) * run->threads, before = w->done;
    for (uint64_t done = 0; done < count; done = run->end) {
        w->done = before + gain * done / count;
        TRY(isorand_report(w));
        run->next = done;
        run->end = isorand_min(done + per_round, count);
        isorand_pool_run(run->pool, run->threads, isorand_min(run->threads, run->end - done), take_tasks,
                         &(shared_tasks){run, task});
    }
    w->done = before + gain;
    return ISORAND_OK;
}

static bool is_test(const matrix_run *run)
{
    return run->request->p->draws->settings->scheme->is_test;
}

static bool needs_values(const matrix_run *run)
{
    return run->request->values.values || !is_test(run);
}

static void draw(matrix_worker *w, uint64_t task)
{
    if (w->drawer.status == ISORAND_OK)
        w->drawer.status = isorand_draw_piece(w, &w->run->store->pieces[task]);
}

static void multiply(matrix_worker *w, uint64_t task)
{
    const matrix_run *run = w->run;
    const panel *p = run->request->p;
    const uint64_t first = task / run->slices * TILE, slice = task % run->slices, pieces = run->store->piece_count;
    tile t = {.sets = p->sets + first,
              .set_count = isorand_min(p->set_count - first, TILE),
              .pieces = run->store->pieces + pieces * slice / run->slices,
              .end = run->store->pieces + pieces * (slice + 1) / run->slices};
    if (is_test(run))
        isorand_tally_tile(w, &t);
    if (needs_values(run))
        isorand_value_tile(w, &t);
}

static void finish_maxima(matrix_worker *w, uint64_t task)
{
    isorand_finish_maxima(w, &w->run->store->pieces[task]);
}

/* Of one replicate of a tile. */
static uint64_t work_of(const matrix_run *run)
{
    return (run->plan.rows / 16 + 4) * (uint64_t)(needs_values(run) ? 16 : 1);
}

static isorand_status draw_batch(matrix_run *run, uint64_t first, uint64_t count)
{
    if (run->store->first == first && run->store->count == count)
        return ISORAND_OK;
    TRY(isorand_lay_out_pieces(run, first, count));
    TRY(do_tasks(run, draw, run->store->piece_count, (uint64_t)PIECE * 2 * (run->design.job.units + 32), 0));
    for (const matrix_worker *w = run->workers; w < run->workers + run->threads; w++)
        if (w->drawer.status != ISORAND_OK)
            return fail(w->drawer.status, "out of memory for the weights of %u units", run->design.job.units);
    run->store->first = first;
    run->store->count = count;
    return ISORAND_OK;
}

static isorand_status run_batch(matrix_run *run, uint64_t first, uint64_t count)
{
    const uint64_t tiles = isorand_div_up(run->request->p->set_count, TILE);
    TRY(draw_batch(run, first, count));
    for (unsigned j = 0; run->request->values.maxima && j < run->threads; j++)
        isorand_begin_maxima(&run->workers[j]);
    const uint64_t pieces = run->store->piece_count, work = count * work_of(run);
    const uint64_t tasks = run->threads > 1 ? (uint64_t)TASKS_PER_THREAD * run->threads : 1;
    run->slices = isorand_min(isorand_max(isorand_div_up(tasks, tiles), isorand_div_up(work, ROUND_WORK)), pieces);
    TRY(do_tasks(run, multiply, tiles * run->slices, work / isorand_max(run->slices, 1) + 1, count));
    return run->request->values.maxima
               ? do_tasks(run, finish_maxima, pieces, (uint64_t)PIECE * (run->plan.rows + 256), 0)
               : ISORAND_OK;
}

static isorand_status equip(matrix_run *run, matrix_worker *w, uint64_t batch)
{
    const panel *p = run->request->p;
    const uint32_t units = p->draws->frame.units;
    w->run = run;
    w->drawer.draws = p->draws;
    TRY(isorand_resampler_init(&w->drawer.resampler, run->plan.isa, &run->design));
    TRY(isorand_make_totals(&w->drawer.totals, &run->memory, p->sets, p->set_count));
    ARENA_ALLOC(&run->memory, w->drawer.indices, p->draws->is_exact ? units : 0);
    ARENA_ALLOC(&run->memory, w->weights, units + ISORAND_WORD_ROWS);
    ARENA_ALLOC(&run->memory, w->table,
                octets_between(&run->plan, 0, is_test(run) ? run->plan.isa->matrix->words_at_once : 1) *
                    ISORAND_OCTET_CHOICES);
    ARENA_ALLOC(&run->memory, w->tallies, p->set_count + 2); /* two more keep the next worker's line apart */
    if (is_test(run))
        TRY(isorand_equip_screen(w, &run->memory));
    if (needs_values(run))
        TRY(isorand_equip_values(w, &run->memory));
    return run->request->values.maxima ? isorand_equip_maxima(w, &run->memory, batch) : ISORAND_OK;
}

static isorand_status run_product(matrix_run *run, const isorand_cpu *cpu, bool *is_done)
{
    const run_request *request = run->request;
    const panel *p = request->p;
    const uint64_t batch = isorand_min(request->count, isorand_batch_limit(run));
    const uint64_t tiles = isorand_div_up(p->set_count, TILE);
    const uint64_t threads = isorand_min(isorand_cpu_threads(cpu, batch * (tiles * work_of(run) + run->plan.rows)),
                                         tiles * isorand_div_up(batch, PIECE));
    run->sharing = (uint32_t)isorand_min(batch, (uint64_t)SHARING_PIECES * PIECE);
    run->directions = isorand_directions_of(p);
    run->score_unit = request->values.maxima ? isorand_score_unit(p) : 1;
    ARENA_ALLOC(&run->memory, run->is_left, p->set_count);
    ARENA_ALLOC(&run->memory, run->workers, threads);
    while (run->threads < threads)
        TRY(equip(run, &run->workers[run->threads++], batch));
    request->w->done = 0;
    for (uint64_t done = 0; done < request->count; done += batch)
        TRY(run_batch(run, request->first + done, isorand_min(request->count - done, batch)));
    for (size_t j = 0; j < p->set_count; j++) {
        is_done[j] = !run->is_left[j];
        for (const matrix_worker *w = run->workers; is_done[j] && w < run->workers + run->threads; w++)
            add_tally(&request->tallies[j], w->tallies[j]);
    }
    return ISORAND_OK;
}

/* A bootstrap's weights take longer to turn into bits, so it needs more columns to repay that. */
isorand_status isorand_run_as_matrix(const isorand_cpu *cpu, const run_request *request, bool *is_done)
{
    const panel *p = request->p;
    matrix_run run = {.request = request, .store = request->weights, .pool = cpu->pool};
    if (!p->draws->settings->definition->contrast || p->set_count < (is_test(&run) ? LEAST_COLUMNS : TILE) ||
        request->count < LEAST_REPLICATES || p->draws->settings->method == METHOD_STUDENTIZED)
        return ISORAND_OK;
    TRY(isorand_describe_draws(&run.design, &(panel){.draws = p->draws}));
    if (!isorand_plan_matrix(&run.plan, p, &run.design.job, cpu->isa) ||
        (needs_values(&run) && !isorand_gives_values(&run.plan, &p->draws->frame)))
        return ISORAND_OK;
    const isorand_status status = run_product(&run, cpu, is_done);
    for (unsigned j = 0; j < run.threads; j++)
        isorand_resampler_release(&run.workers[j].drawer.resampler);
    isorand_arena_release(&run.memory);
    return status;
}
