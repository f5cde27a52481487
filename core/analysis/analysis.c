/* Opening an analysis, and taking its panels through a run, a summary or both. */
#include "analysis.h"

#include <stdlib.h>
#include <string.h>

#include "platform/float_mode.h"

/* The most values of data, and of replicates that only the summary needs, in one panel. */
enum { PANEL_VALUES = 1 << 20, PANEL_REPLICATES = 1 << 22, CACHED_REPLICATES = 1 << 19 };

void isorand_release_analysis(isorand_analysis *a)
{
    free(a->receipt);
    isorand_arena_release(&a->kept.memory);
    isorand_arena_release(&a->summary_memory);
    isorand_arena_release(&a->memory);
}

void isorand_analysis_close(isorand_analysis *analysis)
{
    if (analysis)
        isorand_release_analysis(analysis);
    free(analysis);
}

/* A long table is read with the best vectors at hand, which give the same integers. */
static isorand_status prepare_without_device(panel *p, const isorand_analysis *a, const cohort *c, uint32_t first,
                                             uint32_t count)
{
    enum { LONG_TABLE = 4096 };
    const isorand_cpu host = {.isa = isorand_isa_at(0), .threads = 1};
    return isorand_prepare_panel(p, a->table.rows * count >= LONG_TABLE ? &host : NULL, &a->table, c, first, count);
}

static ISORAND_NOINLINE isorand_status open_analysis(isorand_analysis *a, isorand_analysis_kind kind,
                                                     const isorand_option *options, size_t option_count)
{
    TRY(isorand_read_settings(&a->settings, &a->memory, kind, options, option_count));
    if (kind == ISORAND_WILD_ANALYSIS)
        return isorand_open_wild(a);
    if (!a->settings.definition && a->table.columns && !a->settings.block)
        return fail(ISORAND_EINVAL, "the option statistic is missing; give one such as mean or mean_diff");
    TRY(isorand_lay_out(a));
    if (a->cohort_count > 1 || a->cohorts->column_count != 1)
        return ISORAND_OK;
    TRY(prepare_without_device(&a->kept, a, a->cohorts, 0, 1));
    a->size.observed = a->kept.sets->observed;
    return ISORAND_OK;
}

isorand_status isorand_analysis_open(isorand_analysis **analysis, isorand_analysis_kind kind,
                                     const isorand_table *table, const isorand_option *options, size_t option_count)
{
    if (!analysis || !table)
        return fail(ISORAND_EINVAL, "isorand_analysis_open was given NULL");
    *analysis = calloc(1, sizeof **analysis);
    if (!*analysis)
        return fail(ISORAND_ENOMEM, "out of memory for an analysis");
    (*analysis)->table = *table;
    const isorand_float_mode mode = isorand_enter_default_mode();
    const isorand_status status = open_analysis(*analysis, kind, options, option_count);
    isorand_restore_mode(mode);
    if (status != ISORAND_OK) {
        isorand_analysis_close(*analysis);
        *analysis = NULL;
    }
    return status;
}

const isorand_analysis_size *isorand_analysis_size_of(const isorand_analysis *analysis)
{
    return analysis ? &analysis->size : NULL;
}

/* Columns whose panels are not yet prepared count as a sum of doubles each. */
static isorand_device *gpu_for(const isorand_analysis *a, isorand_device *dev, const isorand_draws *draws,
                               uint64_t count)
{
    if (a->wild)
        return isorand_gpu_for_wild(a, dev);
    return isorand_gpu_for(dev, draws, a->kept.sets ? a->kept.lanes : 3 * a->size.results, a->size.results, count);
}

const char *isorand_analysis_device(const isorand_analysis *analysis, isorand_device *dev)
{
    if (!analysis || !dev)
        return NULL;
    const isorand_device *gpu = gpu_for(analysis, dev, analysis->longest, analysis->size.replicates);
    return gpu ? gpu->info.name : dev->kind == DEVICE_GPU || dev->kind == DEVICE_AUTO ? "cpu" : dev->info.name;
}

isorand_status isorand_check_range(const isorand_draws *draws, uint64_t first, uint64_t count)
{
    const uint64_t limit = draws->is_exact ? draws->arrangements : ISORAND_FIRST_SORT_KEY / entries_of(draws);
    if (first > limit || count > limit - first)
        return fail(ISORAND_EINVAL,
                    "%" PRIu64 " replicates from number %" PRIu64 " pass the end: this study has %" PRIu64, count,
                    first, limit);
    return ISORAND_OK;
}

/* One pass over the panels. */
typedef struct {
    const isorand_analysis *a;
    isorand_device *dev;          /* NULL not to run */
    isorand_analysis *summarised; /* NULL not to summarise */
    isorand_replicates given;
    isorand_cpu cpu;
    isorand_tally *added; /* to the caller's tallies, once all has gone well */
    watch w;
    weight_store weights;
    double *own_values; /* for each panel in turn */
    uint64_t own_room;
    arena memory, own_memory;
} pass;

static uint64_t place_of(const panel *p, size_t number)
{
    return p->sets[number / p->results_per_set].column + number % p->results_per_set;
}

/* Columns with fewer arrangements than the range has replicates are enumerated, and have no value past their last. */
static uint64_t count_for(const pass *all, const panel *p)
{
    const uint64_t first = all->given.first, end = first + all->given.count;
    return p->draws->is_exact ? isorand_max(isorand_min(end, p->draws->arrangements), first) - first : end - first;
}

/* Whether a run must keep values that the caller did not ask for. */
static bool needs_own_values(const pass *all)
{
    const settings *s = &all->a->settings;
    return all->dev && !all->given.values && all->summarised && !s->scheme->is_test;
}

static isorand_status place_values(pass *all, const panel *p, uint64_t count, value_buffer *b)
{
    const bool has_errors = all->a->settings.method == METHOD_STUDENTIZED;
    const uint64_t first = all->given.first, results = p->results_per_set;
    if (!needs_own_values(all)) {
        *b = (value_buffer){all->given.values,
                            has_errors && all->given.values ? all->given.extras : NULL,
                            first,
                            all->a->size.results,
                            1,
                            true,
                            all->a->settings.adjust == ADJUST_MAX_T ? all->given.extras : NULL};
        return ISORAND_OK;
    }
    const uint64_t size = count * results * p->set_count;
    if (all->own_room < size << has_errors) {
        isorand_arena_release(&all->own_memory);
        all->own_room = size << has_errors;
        ARENA_ALLOC(&all->own_memory, all->own_values, all->own_room);
    }
    *b = (value_buffer){
        all->own_values, has_errors ? all->own_values + size : NULL, first, results, count * results, false, NULL};
    return ISORAND_OK;
}

static isorand_status visit_panel(pass *all, const panel *p, arena *memory)
{
    const size_t results = (size_t)p->set_count * p->results_per_set;
    run_request request = {p, all->given.first, count_for(all, p), .w = &all->w, .weights = &all->weights};
    TRY(place_values(all, p, request.count, &request.values));
    request.gpu = all->dev ? gpu_for(all->a, all->dev, p->draws, all->given.count) : NULL;
    if (all->dev || all->given.tallies)
        ARENA_ALLOC(memory, request.tallies, results);
    if (all->dev)
        TRY(isorand_run_panel(all->dev, &request));
    for (size_t j = 0; j < results && request.tallies; j++) {
        if (!all->dev && all->given.tallies)
            request.tallies[j] = all->given.tallies[place_of(p, j)];
        else if (all->added)
            all->added[place_of(p, j)] = request.tallies[j];
        for (uint64_t r = request.count; all->dev && all->given.values && r < all->given.count; r++)
            all->given.values[r * all->a->size.results + place_of(p, j)] = (double)NAN;
    }
    all->w.done = all->w.count;
    return all->summarised ? isorand_summarise_panel(all->summarised, all->dev ? &all->cpu : NULL, p, &request.values,
                                                     request.count, request.tallies, &all->w)
                           : ISORAND_OK;
}

static uint32_t panel_columns(const pass *all, const cohort *c)
{
    enum { FEW = 64 }; /* fewer would not repay the draws */
    uint64_t fitting = isorand_max(PANEL_VALUES / (c->draws.frame.rows + 64), FEW);
    if (needs_own_values(all)) {
        const uint64_t count = all->given.count + 1;
        const uint64_t cached = isorand_max(CACHED_REPLICATES / count, 2 * FEW * (uint64_t)all->cpu.threads);
        fitting = isorand_min(isorand_min(fitting, cached), PANEL_REPLICATES / count + 1);
    }
    const uint64_t even = isorand_div_up(c->column_count, isorand_max(isorand_div_up(c->column_count, fitting), 1));
    /* A matrix product takes as long for part of a line of columns as for all of it. */
    return (uint32_t)(even < FEW ? even : isorand_div_up(even, ISORAND_SCREENED_COLUMNS) * ISORAND_SCREENED_COLUMNS);
}

static isorand_status visit_cohort(pass *all, const cohort *c)
{
    const isorand_analysis *a = all->a;
    isorand_status status = ISORAND_OK;
    for (uint32_t first = 0, step = panel_columns(all, c); first < c->column_count && status == ISORAND_OK;
         first += step) {
        panel own = {.sets = NULL};
        const uint32_t count = (uint32_t)isorand_min(step, c->column_count - first);
        all->w.panel_columns = count;
        all->w.done = 0;
        if (!a->kept.sets && !all->dev)
            status = prepare_without_device(&own, a, c, first, count);
        else if (!a->kept.sets)
            status = isorand_prepare_panel(&own, all->dev->kind != DEVICE_ORACLE ? &all->cpu : NULL, &a->table, c,
                                           first, count);
        if (status == ISORAND_OK)
            status = visit_panel(all, a->kept.sets ? &a->kept : &own, &own.memory);
        isorand_arena_release(&own.memory);
        if (status == ISORAND_OK)
            status = isorand_report(&all->w);
        all->w.columns_done += all->w.panel_columns;
    }
    isorand_release_weights(&all->weights);
    return status;
}

/* The extras are each replicate's largest statistic for max-T, or its standard errors for a studentized interval. */
static isorand_status provide_extras(pass *all)
{
    const isorand_analysis *a = all->a;
    const bool are_maxima = a->settings.adjust == ADJUST_MAX_T;
    if (a->size.extras > 0 && !all->given.extras && (are_maxima || all->given.values)) {
        if (!all->dev || !all->summarised)
            return fail(ISORAND_EINVAL, "this analysis needs %" PRIu64 " extras for each replicate", a->size.extras);
        ARENA_ALLOC(&all->memory, all->given.extras, all->given.count * a->size.extras);
    }
    for (uint64_t r = 0; all->dev && are_maxima && r < all->given.count; r++)
        all->given.extras[r] = -HUGE_VAL;
    return ISORAND_OK;
}

static isorand_status visit_all(pass *all)
{
    const isorand_analysis *a = all->a;
    if (!a->settings.definition || !is_all_zero(all->given.reserved, COUNT_OF(all->given.reserved)))
        return fail(ISORAND_EINVAL, "this call needs one of the library's statistics, and zero in reserved fields");
    if (a->whole)
        return fail(ISORAND_EINVAL, "the summary of a partial result has no rows to run or summarise again");
    all->w = (watch){all->given.progress, all->given.context, all->given.count, .columns = 0};
    for (const cohort *c = a->cohorts; c < a->cohorts + a->cohort_count; c++)
        all->w.columns += c->column_count;
    if (all->dev) {
        TRY(isorand_check_usable(all->dev));
        TRY(isorand_check_range(a->longest, all->given.first, all->given.count));
        all->cpu = isorand_host_of(all->dev);
        if (all->given.tallies)
            ARENA_ALLOC(&all->memory, all->added, a->size.results);
    }
    TRY(provide_extras(all));
    if (all->summarised)
        TRY(isorand_begin_summary(all->summarised, a->size.results));
    for (const cohort *c = a->cohorts; c < a->cohorts + a->cohort_count; c++)
        TRY(visit_cohort(all, c));
    if (all->summarised) {
        TRY(isorand_adjust(all->summarised, all->given.extras, all->given.count));
        TRY(isorand_end_summary(all->summarised));
    }
    for (size_t j = 0; all->added && j < a->size.results; j++) {
        if (all->summarised)
            all->given.tallies[j] = all->added[j];
        else
            add_tally(&all->given.tallies[j], all->added[j]);
    }
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status make_pass(pass all)
{
    const isorand_status status =
        all.a->wild ? isorand_visit_wild(all.a, all.dev, all.summarised, all.given, &all.memory) : visit_all(&all);
    isorand_arena_release(&all.own_memory);
    isorand_arena_release(&all.memory);
    return status;
}

isorand_status isorand_analysis_complete(isorand_analysis *analysis, isorand_device *dev, const isorand_replicates *all)
{
    if (!analysis || !dev)
        return fail(ISORAND_EINVAL, "isorand_analysis_complete was given NULL");
    isorand_replicates given = all ? *all : (isorand_replicates){.first = 0};
    given.first = 0;
    given.count = analysis->size.replicates;
    RETURN_IN_DEFAULT_MODE(make_pass((pass){.a = analysis, .dev = dev, .summarised = analysis, .given = given}));
}

isorand_status isorand_analysis_run(const isorand_analysis *analysis, isorand_device *dev,
                                    const isorand_replicates *range)
{
    if (!analysis || !dev || !range || !range->tallies)
        return fail(ISORAND_EINVAL, "a run needs a device, a study and tallies");
    RETURN_IN_DEFAULT_MODE(make_pass((pass){.a = analysis, .dev = dev, .given = *range}));
}

isorand_status isorand_check_joined(const isorand_analysis *a, const isorand_replicates *joined)
{
    if (!a || !joined || !((joined->values && joined->count > 0) || (joined->tallies && a->settings.scheme->is_test)))
        return fail(ISORAND_EINVAL,
                    "an interval needs at least one replicate's values, and a p-value those or tallies");
    return ISORAND_OK;
}

isorand_status isorand_analysis_summarise(isorand_analysis *analysis, const isorand_replicates *joined)
{
    if (!analysis || !analysis->wild || !joined)
        TRY(isorand_check_joined(analysis, joined));
    isorand_replicates given = *joined;
    given.first = 0;
    RETURN_IN_DEFAULT_MODE(make_pass((pass){.a = analysis, .summarised = analysis, .given = given}));
}
