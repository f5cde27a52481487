/* Summarises the results of a panel. */
#include "analysis.h"

isorand_status isorand_begin_summary(isorand_analysis *a, uint64_t result_count)
{
    isorand_arena_release(&a->summary_memory);
    a->field_count = 0;
    a->result_count = result_count;
    ARENA_ALLOC(&a->summary_memory, a->results, result_count);
    ARENA_ALLOC(&a->summary_memory, a->group_sizes, a->table.group ? result_count * a->longest->frame.groups : 0);
    return ISORAND_OK;
}

result *isorand_begin_result(isorand_analysis *a, uint64_t place, const isorand_draws *draws, double observed,
                             isorand_tie_rule rule)
{
    static const char *const rules[] = {"decimal", "binary", "tolerance"};
    const frame *f = &draws->frame;
    const double nan = (double)NAN;
    for (size_t group = 0; a->table.group && group < f->groups; group++)
        a->group_sizes[place * f->groups + group] = f->group_rows[group];
    a->results[place] = (result){observed,
                                 nan,
                                 nan,
                                 nan,
                                 nan,
                                 nan,
                                 nan,
                                 nan,
                                 .null_centre = null_centre_of(a->settings.definition, f->group_rows),
                                 .exact = draws->is_exact,
                                 .n_rows = f->rows / f->copies,
                                 .n_omitted = a->table.omitted + a->table.rows - f->rows / f->copies,
                                 .n_clusters = f->units / f->copies,
                                 .n_strata = f->strata,
                                 .tie_rule = rules[rule],
                                 .rule = rule};
    if (a->whole) {
        a->results[place].n_rows = a->whole->rows;
        a->results[place].n_omitted = a->whole->omitted;
        a->results[place].n_clusters = a->whole->units;
    }
    return &a->results[place];
}

isorand_tally isorand_tally_by_tolerance(const double *valid, size_t valid_count, uint64_t count, double observed,
                                         double tolerance)
{
    isorand_tally tally = {.invalid = count - valid_count};
    for (size_t i = 0; i < valid_count; i++)
        count_verdict(&tally, by_tolerance(valid[i], observed, tolerance));
    return tally;
}

typedef struct {
    isorand_analysis *a;
    const panel *p;
    const value_buffer *values;
    uint64_t count;
    const isorand_tally *tallies;
    interval_options how;
} panel_summary;

/* One thread's space. */
typedef struct {
    totals totals;
    double *valid, *changes;
    double *block; /* the replicates of NEIGHBOURS sets, set by set; or NULL */
} summary_space;

enum { NEIGHBOURS = 16 };

/* Where a replicate's results lie side by side, each cache line is read once for several of them. */
static void read_block(const panel_summary *all, const column_set *sets, size_t set_count, double *block)
{
    enum { AHEAD = 16 };
    const size_t step = all->values->replicate_step, count = all->count;
    const double *values[NEIGHBOURS] = {NULL};
    for (size_t j = 0; j < set_count; j++)
        values[j] = values_at(all->values, sets + j, 0);
    for (size_t r = 0; r < count; r++) {
        for (size_t j = 0; j < 3 && r + AHEAD < count; j++)
            __builtin_prefetch(values[(set_count - 1) * j / 2] + (r + AHEAD) * step);
        for (size_t j = 0; j < set_count; j++)
            block[j * (count + 8) + r] = values[j][r * step];
    }
}

static isorand_status summarise_result(const panel_summary *all, const column_set *set, size_t part,
                                       const double *in_block, summary_space *space)
{
    const panel *p = all->p;
    const bool is_test = scheme_of(set)->is_test;
    result *r = isorand_begin_result(all->a, set->column + part, p->draws, set->observed[part],
                                     all->tallies && set->x ? set->rule : ISORAND_TIES_TOLERANCE);
    const size_t valid = (is_test && all->tallies) || set->is_undefined ? 0
                         : in_block ? isorand_copy_valid(in_block, 1, all->count, space->valid)
                                    : isorand_copy_valid(values_at(all->values, set, 0) + part,
                                                         all->values->replicate_step, all->count, space->valid);
    isorand_tally tally = {.invalid = all->count};
    if (all->tallies) {
        tally = all->tallies[(size_t)(set - p->sets) * p->results_per_set + part];
    } else if (valid > 0) {
        const double tolerance = isorand_tie_tolerance(r->statistic, isorand_finite_spread(space->valid, valid),
                                                       isorand_condition_of(set), epsilon_of(set), 0x1p-52);
        tally = isorand_tally_by_tolerance(space->valid, valid, all->count, r->statistic, tolerance);
    }
    if (all->a->settings.adjust == ADJUST_MAX_T && !set->is_undefined)
        r->condition = isorand_condition_of(set);
    if (is_test)
        return isorand_finish_test(p->draws, tally, r);
    if (tally.less + tally.tied + tally.greater != valid)
        return fail(ISORAND_EINVAL,
                    "the tallies count %" PRIu64
                    " replicates and the values hold %zu; they must come from the same ranges",
                    tally.less + tally.tied + tally.greater, valid);
    bool is_flat = false;
    if (space->changes && valid > 0)
        r->acceleration = isorand_acceleration_of(frame_of(set), space->changes + part, p->results_per_set, &is_flat);
    tally.invalid = all->count - valid;
    isorand_finish_interval(&all->how, space->valid, tally, is_flat, r);

    if (set->second_order && valid > 0) {
        const double *values = values_at(all->values, set, 0);
        isorand_studentize(&all->how, values, error_beside(all->values, values), all->values->replicate_step,
                           all->count, set->observed_error, space->valid, r);
    }
    return ISORAND_OK;
}

static isorand_status summarise_sets(void *context, arena *memory, watch *w, column_set *sets, size_t set_count)
{
    const panel_summary *all = context;
    const size_t results = all->p->results_per_set;
    const frame *f = &all->p->draws->frame;
    summary_space space = {.changes = NULL};
    uint64_t work = 0;
    ARENA_ALLOC(memory, space.valid, all->tallies && scheme_of(sets)->is_test ? 0 : all->count);
    if (needs_jackknife(&all->a->settings)) {
        TRY(isorand_make_totals(&space.totals, memory, sets, set_count));
        ARENA_ALLOC(memory, space.changes, f->units * results);
    }
    if (set_count >= NEIGHBOURS && all->values->replicate_step > 1 && !scheme_of(sets)->is_test && results == 1)
        ARENA_ALLOC(memory, space.block, NEIGHBOURS * (all->count + 8));
    for (const column_set *set = sets; set < sets + set_count; set++) {
        const size_t place = (size_t)(set - sets) % NEIGHBOURS;
        if (space.block && place == 0)
            read_block(all, set, isorand_min((size_t)(sets + set_count - set), NEIGHBOURS), space.block);
        if (space.changes && !set->is_undefined)
            TRY(isorand_jackknife(set, &space.totals, w, 1, results, space.changes));
        for (size_t part = 0; part < results; part++)
            TRY(summarise_result(all, set, part, space.block ? space.block + place * (all->count + 8) : NULL, &space));
        TRY(report_at_times(w, &work, scheme_of(set)->is_test ? 0 : 8 * all->count + 64 * (uint64_t)f->units));
    }
    return ISORAND_OK;
}

isorand_status isorand_summarise_panel(isorand_analysis *a, const isorand_cpu *cpu, const panel *p,
                                       const value_buffer *values, uint64_t count, const isorand_tally *tallies,
                                       watch *w)
{
    const bool is_test = a->settings.scheme->is_test;
    panel_summary all = {a, p, values, count, tallies, {.alpha = 0}};
    if (!is_test)
        all.how = isorand_interval_options(p->draws);
    if (cpu)
        all.how.loops = cpu->isa->column;
    return isorand_for_sets(cpu, p, is_test ? 1 : 8 * count + p->draws->frame.units, NULL, w, summarise_sets, &all);
}
