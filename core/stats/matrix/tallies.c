/* A test's tallies, by screens of two widths. */
#include <string.h>

#include "matrix.h"

static isorand_status equip_column(quantised_column *q, arena *memory, const matrix_plan *plan)
{
    ARENA_ALLOC(memory, q->numbers, plan->padded_rows);
    ARENA_ALLOC(memory, q->squares, plan->is_curved ? plan->padded_rows : 0);
    return ISORAND_OK;
}

isorand_status isorand_equip_screen(matrix_worker *w, arena *memory)
{
    const matrix_plan *plan = &w->run->plan;
    const panel *p = w->run->request->p;
    screen_space *s = &w->screen;
    for (size_t j = 0; j < 1u + plan->is_curved; j++) {
        ARENA_ALLOC(memory, s->rows[j], plan->padded_rows);
        ARENA_ALLOC(memory, s->sums[j], w->run->sharing);
    }
    for (size_t c = 0; c < isorand_min(p->set_count, TILE); c++) {
        TRY(equip_column(&s->fine[c], memory, plan));
        ARENA_ALLOC(memory, s->signatures[c], plan->padded_rows);
    }
    ARENA_ALLOC(memory, s->centred, p->draws->frame.units + ISORAND_WORD_ROWS);
    return equip_column(&s->scratch, memory, plan);
}

static void place_column(isorand_line_screen *s, size_t c, isorand_screen_bounds bounds, isorand_screen_curve curve)
{
    s->low[c] = bounds.low, s->high[c] = bounds.high, s->is_exact[c] = bounds.is_exact;
    s->centre[c] = curve.centre, s->slack[c] = curve.slack;
    s->base[c] = curve.base, s->per_sum[c] = curve.per_sum, s->per_square[c] = curve.per_square;
    s->margin[c] = curve.margin, s->tied_squares[c] = curve.tied_squares;
}

static void place_rows(isorand_line *rows, size_t count, size_t c, const int32_t *integers)
{
    const uint32_t place_value = c < TILE / 2 ? 1 : 1 << 16;
    for (size_t row = 0; row < count; row++)
        rows[row].words[c % (TILE / 2)] += (uint32_t)integers[row] * place_value;
}

/* Returns a bit for each column that is screened. The others' sums are 0, which ties. */
static uint32_t load_tile(matrix_worker *w, const tile *t)
{
    const matrix_run *run = w->run;
    const matrix_plan *plan = &run->plan;
    screen_space *s = &w->screen;
    centred_column column = {.values = s->centred};
    uint32_t loaded = 0;
    for (size_t j = 0; j < 1u + plan->is_curved; j++)
        memset(s->rows[j], 0, plan->rows * sizeof *s->rows[j]);
    for (size_t c = 0; c < TILE; c++) {
        place_column(&s->coarse, c, (isorand_screen_bounds){0, 0, 1}, (isorand_screen_curve){.centre = 0});
        if (c >= t->set_count || is_left(w, t->sets + c))
            continue;
        if (!isorand_centre_column(plan, t->sets + c, &w->drawer.totals, &column)) {
            leave(w, t->sets + c);
            continue;
        }
        loaded |= UINT32_C(1) << c;
        isorand_quantise(plan, &column, (screen_width){15, ISORAND_WORD_ROWS}, &s->scratch);
        place_column(&s->coarse, c, s->scratch.bounds, s->scratch.curve);
        place_rows(s->rows[0], plan->rows, c, s->scratch.numbers);
        if (plan->is_curved)
            place_rows(s->rows[1], plan->rows, c, s->scratch.squares);
        s->levels[c].count = 0;
        if (column.levels.count > 0 && !s->scratch.bounds.is_exact) {
            s->levels[c] = column.levels;
            isorand_write_signatures(&column.levels, column.set, plan->rows, s->signatures[c]);
        }
        isorand_quantise(plan, &column, (screen_width){30, plan->padded_rows}, &s->fine[c]);
        if (run->request->values.maxima) {
            place_column(&s->coarse_scores, c, s->scratch.bounds,
                         isorand_score_curve(plan, &column, &s->scratch, run->score_unit));
            s->fine_scores[c] = isorand_score_curve(plan, &column, &s->fine[c], run->score_unit);
        }
    }
    return loaded;
}

int32_t isorand_fine_sum(const matrix_worker *w, const int32_t *integers, const piece *p, size_t r)
{
    return w->run->plan.isa->matrix->add_chosen(integers, p->ones + r, words_of(&w->run->plan));
}

static void close_open(matrix_worker *w, tile *t, size_t c, const piece *p, size_t r, isorand_tally *tally)
{
    const column_levels *levels = &w->screen.levels[c];
    if (levels->count > 0 && isorand_signature_ties(levels, isorand_fine_sum(w, w->screen.signatures[c], p, r)))
        return;
    const quantised_column *q = &w->screen.fine[c];
    const int32_t sum = isorand_fine_sum(w, q->numbers, p, r);
    const isorand_side side =
        w->run->plan.is_curved ? isorand_side_of_curve(q->bounds, q->curve, sum, isorand_fine_sum(w, q->squares, p, r))
                               : isorand_side_of_bounds(q->bounds, sum);
    tally->less += (uint64_t)side.is_less;
    tally->greater += (uint64_t)side.is_greater;
    if (side.is_open && may_settle(w, t, c, p))
        isorand_settle_from_bits(w, t->sets + c, p, r, NULL, tally);
}

static void screen_piece(matrix_worker *w, tile *t, const piece *p, size_t at, isorand_line_counts *counts,
                         isorand_tally *closed)
{
    const screen_space *s = &w->screen;
    isorand_open_columns open[PIECE];
    const size_t count = w->run->plan.isa->matrix->screen(&s->coarse, s->sums[0] + at,
                                                          s->sums[1] ? s->sums[1] + at : NULL, p->count, counts, open);
    for (size_t j = 0; j < count; j++) {
        for (uint32_t columns = open[j].columns & t->screened; columns; columns &= columns - 1) {
            const size_t c = (size_t)__builtin_ctz(columns);
            close_open(w, t, c, p, open[j].replicate, &closed[c]);
        }
    }
    if (w->run->request->values.maxima)
        isorand_meet_rivals(w, t, p, at);
}

/* Each pass tabulates some words of a term. Only where one does not take them all do pieces keep their sums. */
static void screen_pieces(matrix_worker *w, tile *t, const piece *first, const piece *end, isorand_line_counts *counts,
                          isorand_tally *closed)
{
    const matrix_plan *plan = &w->run->plan;
    const isorand_matrix_loops *loops = plan->isa->matrix;
    const size_t words = words_of(plan), passes = isorand_div_up(words, loops->words_at_once);
    const size_t steps = passes * (1u + plan->is_curved);
    for (size_t step = 0; step < steps; step++) {
        const size_t j = step / passes, pass = step % passes, word = words * pass / passes;
        const uint32_t octets = octets_between(plan, word, words * (pass + 1) / passes);
        if (steps > 1 || first == t->pieces)
            loops->tabulate_words(w->screen.rows[j] + word * ISORAND_WORD_ROWS, octets, w->table);
        for (const piece *p = first; p < end; p++) {
            const size_t at = steps > 1 ? (size_t)(p - first) * PIECE : 0;
            loops->add_words(w->table, octets, p->ones + word * WORD_STEP, p->count, pass == 0, w->screen.sums[j] + at);
            if (step + 1 == steps) /* while the piece's sums are near */
                screen_piece(w, t, p, at, counts, closed);
        }
    }
}

void isorand_tally_tile(matrix_worker *w, tile *t)
{
    isorand_line_counts counts = {{0}, {0}};
    isorand_tally closed[TILE] = {{0}};
    t->screened = load_tile(w, t);
    for (const piece *first = t->pieces, *end; first < t->end && t->screened; first = end) {
        end = end_of_sharing(first, t->end);
        screen_pieces(w, t, first, end, &counts, closed);
    }
    const uint64_t replicates = t->end[-1].first + t->end[-1].count - t->pieces->first;
    for (size_t c = 0; c < t->set_count; c++) {
        isorand_tally *own = &closed[c];
        own->less += counts.less[c];
        own->greater += counts.greater[c];
        own->tied = replicates - own->less - own->greater - own->invalid;
        add_tally(&w->tallies[number_of(w, t->sets + c)], *own);
    }
}
