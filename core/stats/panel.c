/* Gathers a panel's values, lets the statistic declare what it needs, and finds the observed results. */
#include <string.h>

#include "judge.h"

typedef struct {
    const isorand_table *table;
    const cohort *c;
    uint32_t results_per_set;
} preparation;

/* In a stacked frame, the second group has the last two columns swapped, or else the negatives of the one. */
static isorand_status gather(column_set *set, arena *memory, const isorand_table *table, const uint32_t *order)
{
    const frame *f = frame_of(set);
    const double *const *columns = table->columns + set->column;
    const uint32_t given = table->flags & ISORAND_EACH ? 1 : table->column_count, rows = f->rows / f->copies;
    const uint32_t shared = statistic_of(set)->shared_columns;
    set->variable_count = f->copies == 2 && given > 1 && !statistic_of(set)->takes_whole_rows ? given - 1 : given;
    ARENA_ALLOC(memory, set->x, set->variable_count);
    for (uint32_t v = 0; v < set->variable_count; v++) {
        double *values;
        set->x[v] = columns[v];
        if (!order && f->copies == 1)
            continue;
        ARENA_ALLOC(memory, values, f->rows);
        set->x[v] = values;
        for (uint32_t copy = 0; copy < f->copies; copy++) {
            const double *column = columns[copy && given > 1 && v >= shared ? 2 * shared + 1 - v : v];
            const double sign = copy && given == 1 ? -1 : 1;
            for (size_t i = 0; i < rows; i++)
                *values++ = sign * column[order ? order[i] : i];
        }
    }
    return ISORAND_OK;
}

static isorand_status gather_without_gaps(column_set *set, arena *memory, const isorand_table *table)
{
    arena scratch = {NULL, NULL, 0};
    frame own;
    isorand_status status = isorand_build_frame(&own, &scratch, table, table->columns + set->column, 1);
    if (status == ISORAND_OK)
        status = gather(set, memory, table, own.order);
    isorand_arena_release(&scratch);
    return status;
}

isorand_status isorand_declare_moments(column_set *set, arena *memory, uint32_t degree, uint32_t row_factors)
{
    const uint32_t n = set->variable_count;
    term *terms;
    set->term_count = degree == 1 ? n : n + n * (n + 1) / 2;
    set->degree = degree;
    set->row_factors = row_factors;
    ARENA_ALLOC(memory, terms, set->term_count);
    for (uint32_t a = 0; a < n; a++) {
        terms[a] = (term){a, NO_VARIABLE};
        for (uint32_t b = a; b < n && degree == 2; b++)
            terms[product_term(set, a, b)] = (term){a, b};
    }
    set->terms = terms;
    return ISORAND_OK;
}

static const column_set *part_of(const column_set *set, bool is_second_order)
{
    return is_second_order ? set->second_order : set;
}

static isorand_status make_totals(totals *t, arena *memory, const column_set *sets, size_t set_count,
                                  bool is_second_order)
{
    enum { CACHE_LINE_WORDS = 8 }; /* to keep threads apart */
    const column_set *last = NULL;
    uint64_t words = 0, lists = 0, variables = 0;
    for (size_t j = 0; j < set_count; j++) {
        const column_set *set = part_of(&sets[j], is_second_order);
        if (!set)
            continue;
        last = set;
        words = isorand_max(words, set->term_count * isorand_max(set->binary.width, set->decimal.width));
        lists = isorand_max(lists, set->list_count);
        variables = isorand_max(variables, isorand_min(set->variable_count, MAX_VARIABLES));
    }
    if (!last)
        return ISORAND_OK;
    const frame *f = frame_of(last);
    ARENA_ALLOC(memory, t->sums, f->groups * words + CACHE_LINE_WORDS);
    ARENA_ALLOC(memory, t->rows, f->groups + CACHE_LINE_WORDS);
    ARENA_ALLOC(memory, t->brackets, lists + CACHE_LINE_WORDS / 2);
    ARENA_ALLOC(memory, t->scratch, variables * variables + CACHE_LINE_WORDS);
    memcpy(t->rows, f->group_rows, f->groups * sizeof *t->rows);
    return ISORAND_OK;
}

isorand_status isorand_make_totals(totals *t, arena *memory, const column_set *sets, size_t set_count)
{
    TRY(make_totals(t, memory, sets, set_count, false));
    if (sets->draws->settings->method != METHOD_STUDENTIZED)
        return ISORAND_OK;
    ARENA_ALLOC(memory, t->second_order, 1);
    return make_totals(t->second_order, memory, sets, set_count, true);
}

void isorand_observed_totals(totals *t, const column_set *set, const encoding *e)
{
    const frame *f = frame_of(set);
    t->set = set;
    t->encoding = e;
    t->scanned = set->observed_words;
    if (e->width > 0)
        memcpy(t->sums, e->observed_sums, (size_t)f->groups * set->term_count * e->width * sizeof *t->sums);
    memcpy(t->rows, f->group_rows, f->groups * sizeof *t->rows);
    for (size_t j = 0; j < set->list_count; j++)
        t->brackets[j] = set->lists[j].observed;
}

/* Returns whether the statistic of the data is defined. */
static bool observe(column_set *set, encoding *e, totals *t)
{
    fraction exact;
    isorand_observed_totals(t, set, e);
    const bool is_defined = isorand_finish(t, &exact, e->is_decimal ? NULL : set->observed);
    if (statistic_of(set)->fraction) {
        memcpy(e->observed_top, exact.top, e->width * sizeof *exact.top);
        memcpy(e->observed_bottom, exact.bottom, e->width * sizeof *exact.top);
        if (is_defined && e->is_decimal && wide_sign(e->width, exact.bottom) == 0)
            set->observed[0] = wide_sign(e->width, exact.top) * (double)INFINITY;
    }
    return is_defined;
}

isorand_status isorand_observe(column_set *set, arena *memory, size_t results)
{
    totals t = {.set = NULL};
    TRY(isorand_make_totals(&t, memory, set, 1));
    if (t.second_order && set->second_order) {
        isorand_observed_totals(t.second_order, set->second_order, &set->second_order->binary);
        set->observed_error = isorand_standard_error(set, t.second_order);
    }
    if (!observe(set, &set->binary, &t) || (set->decimal.width > 0 && !observe(set, &set->decimal, &t))) {
        set->observed[0] = (double)NAN;
        return ISORAND_OK;
    }
    /* A test can rank an infinite statistic, but no interval lies around one. */
    set->is_undefined = isinf(set->observed[0]) && !scheme_of(set)->is_test;
    return set->is_undefined ? ISORAND_OK : isorand_find_tie_reach(set, memory, &t, results);
}

static bool has_nan(const column_set *set)
{
    bool found = false;
    for (size_t v = 0; v < set->variable_count && set->draws->settings->nan_policy == ISORAND_NAN_PROPAGATE; v++)
        for (size_t row = 0; row < frame_of(set)->rows; row++)
            found |= isnan(set->x[v][row]);
    return found;
}

/* Leaves the set undefined unless every step finds it defined. */
static isorand_status prepare_set(const preparation *how, arena *memory, column_set *set)
{
    if (has_keyed_weights(set))
        set->rule = ISORAND_TIES_TOLERANCE;
    if (how->c->is_too_small)
        return ISORAND_OK;
    TRY(how->c->omits_alone ? gather_without_gaps(set, memory, how->table)
                            : gather(set, memory, how->table, frame_of(set)->order));
    if (has_nan(set))
        return ISORAND_OK;
    TRY(statistic_of(set)->declare(set, memory));
    if (has_keyed_weights(set) && set->list_count + set->scan_count > 0)
        return fail(ISORAND_EINVAL, "%s takes statistics of sums, and %.200s needs sorted rows", scheme_of(set)->title,
                    set->draws->settings->statistic);
    TRY(isorand_read_numbers(set, memory));
    /* Whole numbers are the same decimals as they are doubles. */
    if (set->is_whole && !has_keyed_weights(set))
        set->rule = ISORAND_TIES_DECIMAL;
    const bool needs_decimals = !set->is_whole && set->rule == ISORAND_TIES_DECIMAL && set->term_count > 0 &&
                                (set->decimal.exponents[0] != 0 || set->largest > 2 / epsilon_of(set));
    if (set->term_count > 0)
        TRY(isorand_encode_terms(set, memory, &set->binary));
    if (needs_decimals)
        TRY(isorand_encode_terms(set, memory, &set->decimal));
    if (set->draws->settings->method == METHOD_STUDENTIZED)
        TRY(isorand_add_second_order(set, memory));
    if (!set->draws->settings->groups_of_whole)
        return isorand_observe(set, memory, how->results_per_set);
    set->is_undefined = false; /* that is for the whole to show */
    return ISORAND_OK;
}

static isorand_status prepare_sets(void *context, arena *memory, watch *w, column_set *sets, size_t set_count)
{
    const preparation *how = context;
    (void)w;
    for (column_set *set = sets; set < sets + set_count; set++) {
        ARENA_ALLOC(memory, set->observed, 2 * how->results_per_set);
        set->tie_reach = set->observed + how->results_per_set;
        for (size_t j = 0; j < how->results_per_set; j++)
            set->observed[j] = (double)NAN;
        TRY(prepare_set(how, memory, set));
    }
    return ISORAND_OK;
}

/* The lists of one quantile share a lane, each in its own group's sums. */
static void assign_lanes(panel *p)
{
    p->lanes = counting_lanes(p->draws);
    for (column_set *set = p->sets; set < p->sets + p->set_count; set++) {
        if (set->is_undefined)
            continue;
        set->binary.first_lane = (uint32_t)p->lanes;
        set->decimal.first_lane = set->binary.first_lane + set->binary.lane_count;
        p->lanes += set->binary.lane_count + set->decimal.lane_count;
        if (set->second_order) {
            set->second_order->binary.first_lane = (uint32_t)p->lanes;
            p->lanes += set->second_order->binary.lane_count;
        }
        for (size_t j = 0; j < set->list_count; j++)
            set->lists[j].lane = set->lists[j].group == 0 ? (uint32_t)p->lanes++ : set->lists[j - 1].lane;
        set->first_order = (uint32_t)p->orders;
        p->orders += set->list_count;
        set->first_scan_word = (uint32_t)p->scan_words;
        p->scan_words += set->scan_words;
    }
}

isorand_status isorand_prepare_panel(panel *p, const isorand_cpu *cpu, const isorand_table *table, const cohort *c,
                                     uint32_t first, uint32_t count)
{
    preparation how = {table, c, c->draws.settings->definition->has_coefficients ? table->column_count : 1};
    *p = (panel){.draws = &c->draws, .set_count = count, .results_per_set = how.results_per_set};
    ARENA_ALLOC(&p->memory, p->sets, count);
    for (uint32_t j = 0; j < count; j++)
        p->sets[j] = (column_set){.draws = &c->draws,
                                  .column = c->columns[first + j],
                                  .number = j,
                                  .isa = cpu ? cpu->isa : NULL,
                                  .is_undefined = true};
    TRY(isorand_for_sets(cpu, p, 16 * (uint64_t)c->draws.frame.rows, &p->memory, NULL, prepare_sets, &how));
    assign_lanes(p);
    return ISORAND_OK;
}

isorand_status isorand_keep_sets(panel *rest, const panel *p, const bool *is_done)
{
    size_t count = 0;
    for (size_t j = 0; j < p->set_count; j++)
        count += !is_done[j];
    *rest = (panel){.draws = p->draws, .results_per_set = p->results_per_set};
    ARENA_ALLOC(&rest->memory, rest->sets, count);
    for (size_t j = 0; j < p->set_count; j++)
        if (!is_done[j])
            rest->sets[rest->set_count++] = p->sets[j];
    assign_lanes(rest);
    return ISORAND_OK;
}
