/* A test's many columns on a GPU (backend/kernels/tallies.h). The host turns each column into short integers, and
 * settles exactly what the device lists for one batch while it screens the next. */
#include <stdlib.h>

#include "backend/gpu_resample.h"
#include "core/stats/run.h"
#include "screen.h"

enum { SCREEN_BITS = 30, SETTLED_TOGETHER = 64 };

typedef struct {
    worker drawer;
    centred_column column;
    quantised_column integers;
} settler;

typedef struct {
    const run_request *request;
    isorand_cpu cpu;
    matrix_plan plan;
    isorand_design draws, design; /* for the host's weights; and with the table, for the device */
    isorand_gpu_screen screen;
    double score_unit;
    uint32_t *table;
    isorand_column_screen *screens;
    uint32_t *set_of_column;  /* the sets that can be screened are the device's columns */
    isorand_tally *tallies;   /* of the columns */
    uint64_t *open_counts;    /* of the columns */
    bool *is_left;            /* of the columns: to the general path */
    isorand_gpu_tallies back; /* of the batch from replicate `first` on */
    uint32_t *floors;
    uint64_t first;
    settler *settlers;
    unsigned threads;
    _Atomic uint64_t next; /* task */
    arena memory;
} gpu_run;

static double *maxima_from(const gpu_run *g, uint64_t replicate)
{
    return g->request->values.maxima + (replicate - g->request->values.first);
}

static void place_integers(const gpu_run *g, const int32_t *integers, size_t lane)
{
    for (size_t row = 0; row < g->plan.rows; row++)
        g->table[row * g->design.job.lanes + lane] = (uint32_t)integers[row];
}

static void quantise_columns(void *context, uint64_t thread)
{
    enum { LINE = 16 }; /* of a cache, in columns */
    gpu_run *g = context;
    settler *s = &g->settlers[thread];
    for (uint64_t first; (first = atomic_fetch_add(&g->next, LINE)) < g->screen.columns;) {
        for (size_t c = first; c < isorand_min(first + LINE, g->screen.columns); c++) {
            isorand_centre_column(&g->plan, g->request->p->sets + g->set_of_column[c], &s->drawer.totals, &s->column);
            isorand_quantise(&g->plan, &s->column, (screen_width){SCREEN_BITS, g->plan.padded_rows}, &s->integers);
            g->screens[c] = (isorand_column_screen){.bounds = s->integers.bounds, .curve = s->integers.curve};
            if (g->screen.has_scores)
                g->screens[c].scores = isorand_score_curve(&g->plan, &s->column, &s->integers, g->score_unit);
            place_integers(g, s->integers.numbers, c);
            if (g->plan.is_curved)
                place_integers(g, s->integers.squares, g->screen.first_square + c);
        }
    }
}

static isorand_status equip(gpu_run *g, settler *s)
{
    const panel *p = g->request->p;
    s->drawer.draws = p->draws;
    TRY(isorand_resampler_init(&s->drawer.resampler, g->plan.isa, &g->draws));
    TRY(isorand_make_totals(&s->drawer.totals, &g->memory, p->sets, p->set_count));
    ARENA_ALLOC(&g->memory, s->drawer.tallies, g->screen.columns + 2); /* two more keep the next worker's line apart */
    ARENA_ALLOC(&g->memory, s->column.values, p->draws->frame.units + (size_t)64);
    ARENA_ALLOC(&g->memory, s->integers.numbers, g->plan.padded_rows);
    ARENA_ALLOC(&g->memory, s->integers.squares, g->plan.padded_rows);
    return ISORAND_OK;
}

static isorand_status write_table(gpu_run *g)
{
    const uint32_t columns = g->screen.columns, padded = (uint32_t)isorand_div_up(columns, ISORAND_QUAD) * ISORAND_QUAD;
    const uint64_t threads =
        isorand_cpu_threads(&g->cpu, 8 * (uint64_t)columns * g->plan.rows + g->request->count * 64);
    g->screen.first_square = g->plan.is_curved ? padded : 0;
    g->design = g->draws;
    g->design.unit_step = g->design.used_lanes = g->design.job.lanes = padded + g->screen.first_square;
    g->design.lane_step = 1;
    ARENA_ALLOC(&g->memory, g->table, g->design.job.units * g->design.unit_step);
    ARENA_ALLOC(&g->memory, g->screens, columns);
    ARENA_ALLOC(&g->memory, g->settlers, threads);
    g->design.limbs = g->table;
    g->screen.screens = g->screens;
    while (g->threads < threads)
        TRY(equip(g, &g->settlers[g->threads++]));
    isorand_pool_run(g->cpu.pool, g->threads, g->threads, quantise_columns, g);
    return ISORAND_OK;
}

static void settle(gpu_run *g, worker *w, isorand_unsettled entry)
{
    const uint32_t column = entry.column & ~ISORAND_RIVAL;
    const column_set *set = g->request->p->sets + g->set_of_column[column];
    const uint64_t replicate = g->first + entry.replicate;
    const bool is_rival = entry.column != column;
    const uint8_t *weights = is_rival || !g->is_left[column] ? isorand_weigh_replicate(w, replicate) : NULL;
    double value;
    if (weights)
        isorand_settle(set, weights, &w->totals, is_rival ? &value : NULL,
                       is_rival ? &(isorand_tally){0} : &w->tallies[column]);
    if (weights && is_rival)
        raise_maximum(set->draws->settings->alternative, value, maxima_from(g, replicate));
}

/* The list is in the order of its replicates, and a thread takes those that start in its part. */
static void settle_some(void *context, uint64_t thread)
{
    gpu_run *g = context;
    const isorand_unsettled *list = g->back.unsettled;
    for (uint64_t j; (j = atomic_fetch_add(&g->next, SETTLED_TOGETHER)) < g->back.unsettled_count;) {
        const uint32_t last = list[isorand_min(j + SETTLED_TOGETHER, g->back.unsettled_count) - 1].replicate;
        for (const uint64_t start = j; j < g->back.unsettled_count && list[j].replicate <= last; j++)
            if (start == 0 || list[j].replicate != list[start - 1].replicate)
                settle(g, &g->settlers[thread].drawer, list[j]);
    }
}

static int by_replicate(const void *a, const void *b)
{
    const uint32_t x = ((const isorand_unsettled *)a)->replicate, y = ((const isorand_unsettled *)b)->replicate;
    return (x > y) - (x < y);
}

/* Where more than a fourth of a column's replicates are open, as beside an outlier, the general path is faster. */
static void count_batch(gpu_run *g, uint64_t done)
{
    for (size_t j = 0; j < g->back.unsettled_count; j++)
        if (!(g->back.unsettled[j].column & ISORAND_RIVAL))
            g->open_counts[g->back.unsettled[j].column]++;
    for (size_t c = 0; c < g->screen.columns; c++) {
        g->tallies[c].less += g->back.sides[c].less;
        g->tallies[c].greater += g->back.sides[c].greater;
        g->is_left[c] |= g->open_counts[c] > done / 4 + SETTLED_TOGETHER;
    }
}

static isorand_status finish_batch(gpu_run *g, uint32_t count)
{
    count_batch(g, g->first + count - g->request->first);
    qsort(g->back.unsettled, g->back.unsettled_count, sizeof *g->back.unsettled, by_replicate);
    g->next = 0;
    isorand_pool_run(g->cpu.pool, g->threads,
                     isorand_min(g->threads, isorand_div_up(g->back.unsettled_count, SETTLED_TOGETHER)), settle_some,
                     g);
    for (const settler *s = g->settlers; s < g->settlers + g->threads; s++)
        if (s->drawer.status != ISORAND_OK)
            return fail(s->drawer.status, "out of memory for sorting %u keys", g->design.job.units);
    return ISORAND_OK;
}

/* For max-T, the columns of earlier panels have already set a score to beat. */
static isorand_status start_batch(gpu_run *g, isorand_gpu_design *loaded, uint64_t first, uint32_t count)
{
    for (size_t r = 0; g->screen.has_scores && r < count; r++)
        g->floors[r] =
            isorand_key_of_score(rounded_down(isorand_score_of(&g->plan, maxima_from(g, first)[r], g->score_unit)));
    return isorand_gpu_start_tallies(loaded, first, count, g->floors);
}

/* A batch whose list overflows is run again by halves. One replicate's list always fits. */
static isorand_status run_batches(gpu_run *g, isorand_gpu_design *loaded)
{
    const run_request *request = g->request;
    const uint64_t end = request->first + request->count;
    uint32_t count = (uint32_t)isorand_min(request->count, loaded->batch);
    ARENA_ALLOC(&g->memory, g->back.sides, g->screen.columns);
    ARENA_ALLOC(&g->memory, g->back.unsettled, loaded->route.job.unsettled_room);
    ARENA_ALLOC(&g->memory, g->floors, g->screen.has_scores ? count : 0);
    TRY(start_batch(g, loaded, request->first, count));
    for (g->first = request->first; g->first < end;) {
        request->w->done = g->first - request->first;
        TRY(isorand_report(request->w));
        TRY(isorand_gpu_collect_tallies(loaded, &g->back));
        const uint32_t made = g->back.has_overflowed ? 0 : count;
        count = (uint32_t)isorand_min(end - g->first - made, made ? count : count / 2);
        if (count > 0)
            TRY(start_batch(g, loaded, g->first + made, count));
        if (made > 0)
            TRY(finish_batch(g, made));
        g->first += made;
    }
    return ISORAND_OK;
}

static isorand_status run_screened(gpu_run *g, bool *is_done)
{
    const run_request *request = g->request;
    isorand_gpu_design loaded;
    ARENA_ALLOC(&g->memory, g->tallies, g->screen.columns);
    ARENA_ALLOC(&g->memory, g->open_counts, g->screen.columns);
    ARENA_ALLOC(&g->memory, g->is_left, g->screen.columns);
    TRY(write_table(g));
    isorand_status status =
        isorand_gpu_load_screened(&loaded, &request->gpu->gpu, &g->design, &g->screen, request->count, g->cpu.chunk);
    if (status == ISORAND_OK)
        status = run_batches(g, &loaded);
    isorand_gpu_release_design(&loaded);
    for (size_t c = 0; c < g->screen.columns && status == ISORAND_OK; c++) {
        isorand_tally *tally = &g->tallies[c];
        for (const settler *s = g->settlers; s < g->settlers + g->threads; s++)
            add_tally(tally, s->drawer.tallies[c]);
        tally->tied = request->count - tally->less - tally->greater - tally->invalid;
        if ((is_done[g->set_of_column[c]] = !g->is_left[c]))
            add_tally(&request->tallies[g->set_of_column[c]], *tally);
    }
    return status;
}

static isorand_status choose_columns(gpu_run *g)
{
    const panel *p = g->request->p;
    ARENA_ALLOC(&g->memory, g->set_of_column, p->set_count);
    for (uint32_t j = 0; j < p->set_count; j++)
        if (isorand_can_centre(p->sets + j))
            g->set_of_column[g->screen.columns++] = j;
    g->screen.rows = g->plan.rows;
    g->screen.has_scores = g->request->values.maxima != NULL;
    g->screen.directions = isorand_directions_of(p);
    g->score_unit = isorand_score_unit(p);
    return ISORAND_OK;
}

isorand_status isorand_screen_on_gpu(const isorand_cpu *cpu, const run_request *request, bool *is_done)
{
    const panel *p = request->p;
    gpu_run g = {.request = request, .cpu = *cpu};
    if (!p->draws->settings->scheme->is_test || request->values.values || p->set_count < LEAST_COLUMNS)
        return ISORAND_OK;
    TRY(isorand_describe_draws(&g.draws, &(panel){.draws = p->draws}));
    if (!isorand_plan_matrix(&g.plan, p, &g.draws.job, cpu->isa) ||
        !isorand_gpu_can_tally(&request->gpu->gpu, &g.draws.job, cpu->chunk))
        return ISORAND_OK;
    isorand_status status = choose_columns(&g);
    if (status == ISORAND_OK && g.screen.columns > 0)
        status = run_screened(&g, is_done);
    for (unsigned j = 0; j < g.threads; j++)
        isorand_resampler_release(&g.settlers[j].drawer.resampler);
    isorand_arena_release(&g.memory);
    return status;
}
