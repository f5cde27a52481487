/* A run on the oracle: no limbs, weights or sorted lists, only each replicate's rows, written out. */
#include <string.h>

#include "run.h"
#include "terms.h"

typedef struct {
    totals totals;
    uint32_t *indices;    /* the unit at each place */
    uint32_t *drawn_ends; /* of the groups, if they vary */
    uint8_t *weights;
    double *x, *y, *spare;
    uint64_t *scanned;
} slow_run;

static const uint8_t *count_indices(const totals *t)
{
    const slow_run *slow = (const slow_run *)t;
    const frame *f = frame_of(t->set);
    memset(slow->weights, 0, f->units);
    const uint32_t *ends = slow->drawn_ends ? slow->drawn_ends : f->group_ends;
    for (size_t i = 0; i < ends[scheme_of(t->set)->is_test ? 0 : f->groups - 1]; i++)
        slow->weights[slow->indices[i]]++;
    return slow->weights;
}

/* Writes out a variable's values in one group of the replicate, and returns how many. */
static size_t write_out(const slow_run *slow, const column_set *set, size_t group, size_t variable, double *values)
{
    const frame *f = frame_of(set);
    size_t count = 0;
    const uint32_t *ends = slow->drawn_ends ? slow->drawn_ends : f->group_ends;
    for (uint32_t place = start_of(ends, group); place < ends[group]; place++) {
        const uint32_t unit = scheme_of(set)->fixes_first_column && variable == 0 ? place : slow->indices[place];
        for (size_t row = first_row_of(f, unit); row < first_row_of(f, unit + 1); row++)
            values[count++] = set->x[variable][row] + 0.0;
    }
    return count;
}

static void total_slowly(const void *context, totals *t)
{
    const slow_run *slow = context;
    const column_set *set = t->set;
    const encoding *e = t->encoding;
    for (size_t group = 0; group < frame_of(set)->groups; group++) {
        t->rows[group] = write_out(slow, set, group, 0, slow->x);
        for (size_t j = 0; j < set->term_count; j++) {
            const term summed = set->terms[j];
            uint64_t *sum = memset(sum_of(e->width, t, group, j), 0, e->width * sizeof *sum);
            write_out(slow, set, group, summed.a, slow->x);
            if (summed.b != NO_VARIABLE)
                write_out(slow, set, group, summed.b, slow->y);
            for (size_t i = 0; i < t->rows[group]; i++)
                isorand_oracle_add_product(sum, e->width, integer_of(set, e, summed.a, slow->x[i]),
                                           summed.b == NO_VARIABLE ? (isorand_scaled){1, 0}
                                                                   : integer_of(set, e, summed.b, slow->y[i]));
        }
    }
    uint64_t *words = memset(slow->scanned, 0, set->scan_words * sizeof *words);
    t->scanned = words;
    for (size_t j = 0; j < set->scan_count; words += set->scans[j++].device.words) {
        const scan *s = &set->scans[j];
        write_out(slow, set, s->group, 0, slow->x);
        s->oracle(&(isorand_oracle_rows){slow->x, slow->y, write_out(slow, set, s->group, s->y, slow->y), slow->spare,
                                         s->items, s->device.item_words, set->draws->settings->trim},
                  words);
    }
    for (size_t j = 0; j < set->list_count; j++) {
        const sorted_list *list = &set->lists[j];
        const uint64_t count = write_out(slow, set, list->group, list->variable, slow->x), rank = rank_of(list, count);
        isorand_oracle_sort(slow->x, count);
        t->brackets[j] = bracket_of(list, count, slow->x[rank], slow->x[isorand_min(rank + 1, count - 1)]);
    }
}

isorand_status isorand_run_on_oracle(const run_request *request, arena *memory)
{
    const panel *p = request->p;
    const settings *s = p->draws->settings;
    const frame *f = &p->draws->frame;
    const uint64_t most_rows = most_rows_of(p->draws);
    slow_run slow = {.totals.replay = count_indices};
    if (s->scheme->most_weight)
        ARENA_ALLOC(memory, slow.drawn_ends, f->groups);
    const isorand_oracle_design design = {{.profile = s->profile, .seed = s->seed, .substream = s->substream},
                                          f->units,
                                          f->segment_ends,
                                          f->groups,
                                          f->group_ends,
                                          p->draws->rule_data,
                                          s->block_length,
                                          s->block_type == BLOCKS_CIRCULAR,
                                          slow.drawn_ends};
    totals *t = &slow.totals;
    TRY(isorand_make_totals(t, memory, p->sets, p->set_count));
    ARENA_ALLOC(memory, slow.indices, most_units(p->draws));
    ARENA_ALLOC(memory, slow.weights, f->units);
    ARENA_ALLOC(memory, slow.x, most_rows);
    ARENA_ALLOC(memory, slow.y, most_rows);
    ARENA_ALLOC(memory, slow.spare, p->scan_words ? 2 * most_rows : 0);
    ARENA_ALLOC(memory, slow.scanned, p->scan_words);
    const uint64_t per_report = isorand_div_up(1 << 18, (uint64_t)f->rows * p->set_count);
    for (uint64_t done = 0, r = request->first; done < request->count; done++, r++) {
        request->w->done = done;
        if (done % per_report == 0)
            TRY(isorand_report(request->w));
        if (p->draws->is_exact)
            s->scheme->exact->arrange(p->draws, r, slow.indices);
        else
            TRY(s->scheme->oracle(&design, r, slow.indices));
        t->replicate = r;
        for (t->set = p->sets; t->set < p->sets + p->set_count; t->set++)
            isorand_judge(t, total_slowly, &slow, p->results_per_set, &request->values,
                          request->tallies + (t->set - p->sets) * p->results_per_set);
    }
    return ISORAND_OK;
}
