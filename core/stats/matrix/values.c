/* Every replicate's value. A column's integers are split into planes of doubles, short enough to add exactly. */
#include <stdlib.h>
#include <string.h>

#include "core/stats/terms.h"
#include "cpu/pairs.h"
#include "matrix.h"

enum { COLUMNS = ISORAND_EXACT_COLUMNS, MOST_BITS = 100 };

/* The contrast in its lowest terms. */
typedef struct {
    double first, second, divisor;
    uint64_t common;               /* the factor that was taken out */
    uint32_t headroom, plane_bits; /* of any sum over a value, and of a value in a plane */
} reduced_contrast;

/* Up to COLUMNS sets. */
typedef struct {
    isorand_exact_sums sums;
    isorand_root_form form;
    isorand_line scale;
    /* For a bootstrap's tallies. Only values from `low` to `high` can tie. */
    isorand_line low, high, observed[ISORAND_MOST_PLANES];
    bool near_is_tied[COLUMNS];
    tile *t;
    size_t first, count; /* in the tile */
    reduced_contrast c;
    uint32_t square_planes;
} exact_line;

static uint64_t common_factor(uint64_t a, uint64_t b)
{
    for (uint64_t rest; b != 0; a = b, b = rest)
        rest = a % b;
    return a;
}

static reduced_contrast reduce(const sum_contrast *c, const frame *f)
{
    const uint64_t first = (uint64_t)llabs(c->first), second = (uint64_t)llabs(c->second);
    const uint64_t common = common_factor(common_factor(first, second), c->divisor);
    const uint32_t headroom = bits_of((first + second) / common * f->units * 2);
    return (reduced_contrast){(double)c->first / (double)common,
                              (double)c->second / (double)common,
                              (double)c->divisor / (double)common,
                              common,
                              headroom,
                              (uint32_t)isorand_min(53 - headroom, 50)};
}

bool isorand_gives_values(const matrix_plan *plan, const frame *f)
{
    const reduced_contrast c = reduce(&plan->contrast, f);
    return plan->isa->rounding->quotients && (plan->contrast.top * c.common * c.common) >> 53 == 0;
}

isorand_status isorand_equip_values(matrix_worker *w, arena *memory)
{
    for (size_t j = 0; j < ISORAND_MOST_PLANES + 2u * w->run->plan.is_curved; j++) {
        ARENA_ALLOC(memory, w->exact.rows[j], w->run->request->p->draws->frame.units + 8);
        ARENA_ALLOC(memory, w->exact.sums[j], w->run->sharing);
    }
    ARENA_ALLOC(memory, w->exact.values, PIECE);
    return ISORAND_OK;
}

/* 0 if the set's integers are too long, or its values too near the ends of their range. */
static uint32_t planes_for(const column_set *set, const reduced_contrast *c)
{
    if (set->is_undefined || set->variable_count != 1 || abs(set->binary.exponents[0]) > 800 ||
        (set->decimal.width > 0 && set->largest < 0x1p-120))
        return 0;
    const uint32_t bits = (uint32_t)isorand_max(set->binary.bits[0] - 1, 1);
    const uint32_t planes = (bits + c->plane_bits - 1) / c->plane_bits;
    return bits + c->headroom <= MOST_BITS && planes <= ISORAND_MOST_PLANES ? planes : 0;
}

/* Rounds to a multiple of 2^exponent, of which x must be below 2^51. */
static double to_multiple(double x, int exponent)
{
    const double rounder = far_value(0x1.8p52, exponent);
    return x + rounder - rounder;
}

static isorand_pair pair_of(isorand_int128 x)
{
    const double high = (double)x;
    return (isorand_pair){high, (double)(x - (isorand_int128)high)};
}

/* x / N^2 */
static isorand_pair over_rows_squared(isorand_int128 x, const frame *f)
{
    const double square = (double)f->rows * f->rows, inverse = 1 / square;
    return multiply_pairs(pair_of(x), (isorand_pair){inverse, fma(-inverse, square, 1) / square});
}

/* N^2 times a row's square about the mean. The rows are still the plain digits, and `totals` their sums. */
static isorand_pair square_of_row(const value_space *s, const exact_line *line, const isorand_line *totals, size_t c,
                                  size_t row, double n)
{
    isorand_pair offset = {0, 0};
    for (size_t j = line->sums.planes; j-- > 0;) {
        const isorand_pair sum = exact_sum(offset.high, n * s->rows[j][row].reals[c] - totals[j].reals[c]);
        offset = exact_sum(sum.high, sum.low + offset.low);
    }
    return multiply_pairs(offset, offset);
}

/* The squares need not be exact: an upper plane is, and the lower one rounds within the form's doubt. */
static void load_squares(const matrix_worker *w, exact_line *line, const isorand_line *totals, size_t c)
{
    const sum_contrast *whole = &w->run->plan.contrast;
    const frame *f = frame_of(line->t->sets);
    isorand_line *low = w->exact.rows[ISORAND_MOST_PLANES], *high = w->exact.rows[ISORAND_MOST_PLANES + 1];
    const double n = f->rows;
    isorand_pair all = {0, 0};
    for (size_t row = 0; row < f->rows; row++) {
        const isorand_pair square = square_of_row(&w->exact, line, totals, c, row, n);
        all = add_pairs(all, square);
        if (line->square_planes > 0)
            high[row].reals[c] = square.high, low[row].reals[c] = square.low;
    }
    const int grain = all.high > 0 ? ilogb(all.high) - 49 : 0;
    for (size_t row = 0; line->square_planes > 0 && row < f->rows; row++) {
        const double upper = to_multiple(high[row].reals[c], grain);
        low[row].reals[c] += high[row].reals[c] - upper;
        high[row].reals[c] = upper;
    }
    const isorand_pair total = multiply_pairs(exact_sum(all.high, all.low), over_rows_squared(whole->total, f));
    line->form.total_high.reals[c] = total.high;
    line->form.total_low.reals[c] = total.low;
    line->form.doubt.reals[c] = (total.high + fabs(line->form.own.high) * all.high) * (n * n * 0x1p-100 + 0x1p-94);
}

static void load_digits(const matrix_worker *w, const exact_line *line, const column_set *set, size_t c)
{
    const double scale = far_value(1, -set->binary.exponents[0]), *x = set->x[0];
    const size_t units = frame_of(set)->units;
    isorand_line *rest = w->exact.rows[0];
    for (size_t row = 0; row < units; row++)
        rest[row].reals[c] = x[row] * scale;
    for (size_t j = line->sums.planes; j-- > 1;) {
        isorand_line *plane = w->exact.rows[j];
        const int grain = (int)(j * line->c.plane_bits);
        for (size_t row = 0; row < units; row++) {
            plane[row].reals[c] = to_multiple(rest[row].reals[c], grain);
            rest[row].reals[c] -= plane[row].reals[c];
        }
    }
}

static isorand_line sum_of_rows(const isorand_line *rows, size_t first, size_t end)
{
    isorand_line sum = {.reals = {0}};
    for (size_t row = first; row < end; row++)
        for (size_t c = 0; c < COLUMNS; c++)
            sum.reals[c] += rows[row].reals[c];
    return sum;
}

static void scale_rows(isorand_line *rows, size_t first, size_t end, double factor)
{
    for (size_t row = first; row < end; row++)
        for (size_t c = 0; c < COLUMNS; c++)
            rows[row].reals[c] *= factor;
}

/* Turns a plane's digits into what each row adds to D, times its weight. In a test, D starts from its value with every
 * row in the second group; or with swaps, with every pair swapped. */
static void apply_contrast(const matrix_plan *plan, exact_line *line, size_t j, isorand_line *rows)
{
    const frame *f = frame_of(line->t->sets);
    const size_t first_end = f->group_ends[0];
    const isorand_line firsts = sum_of_rows(rows, 0, first_end), seconds = sum_of_rows(rows, first_end, f->units);
    const double first = line->c.first, second = line->c.second;
    const bool is_test = scheme_of(line->t->sets)->is_test;
    for (size_t c = 0; c < COLUMNS; c++) {
        line->observed[j].reals[c] = first * firsts.reals[c] + second * seconds.reals[c];
        line->sums.constants[j].reals[c] =
            is_test ? second * firsts.reals[c] + (plan->is_folded ? first : second) * seconds.reals[c] : 0;
    }
    for (size_t pair = 0; plan->is_folded && pair < plan->rows; pair++)
        for (size_t c = 0; c < COLUMNS; c++)
            rows[pair].reals[c] -= rows[plan->rows + pair].reals[c];
    scale_rows(rows, 0, is_test ? plan->rows : first_end, is_test ? first - second : first);
    scale_rows(rows, is_test ? plan->rows : first_end, plan->rows, second);
}

/* Two different means of decimals lie at least a last place over the divisor apart. */
static void find_near_values(exact_line *line, const column_set *set, size_t c)
{
    const double observed = set->observed[0], far = 2 * set->tie_reach[0] + 0x1p-50 * fabs(observed);
    const double factor = isorand_whole_decimals(set);
    line->low.reals[c] = observed - far;
    line->high.reals[c] = observed + far;
    line->near_is_tied[c] = factor > 0 && 4 * far * factor * line->c.divisor < 1;
}

/* Returns false if none of the columns suits. Those that do not are left with zeros. */
static bool load_line(const matrix_worker *w, exact_line *line)
{
    const matrix_plan *plan = &w->run->plan;
    const column_set *sets = line->t->sets + line->first;
    const frame *f = frame_of(sets);
    bool suits[COLUMNS] = {false};
    for (size_t c = 0; c < line->count; c++) {
        const uint32_t planes = planes_for(sets + c, &line->c);
        if (planes == 0)
            leave(w, sets + c);
        suits[c] = !is_left(w, sets + c);
        line->sums.planes = (uint32_t)isorand_max(line->sums.planes, suits[c] ? planes : 0);
    }
    for (size_t j = 0; j < line->sums.planes; j++)
        memset(w->exact.rows[j], 0, f->units * sizeof *w->exact.rows[j]);
    for (size_t c = 0; c < line->count; c++) {
        if (!suits[c])
            continue;
        load_digits(w, line, sets + c, c);
        line->scale.reals[c] = far_value(1, sets[c].binary.exponents[0]);
        find_near_values(line, sets + c, c);
    }
    if (plan->contrast.divisor == 0) {
        const isorand_int128 common_square = (isorand_int128)line->c.common * line->c.common;
        isorand_line totals[ISORAND_MOST_PLANES];
        line->form.top = (double)(plan->contrast.top * common_square);
        line->form.own = over_rows_squared(plan->contrast.own, f);
        line->form.drag = over_rows_squared(plan->contrast.drag * common_square, f);
        for (size_t j = 0; j < line->sums.planes; j++)
            totals[j] = sum_of_rows(w->exact.rows[j], 0, f->units);
        for (size_t c = 0; c < line->count; c++)
            if (suits[c])
                load_squares(w, line, totals, c);
    }
    for (size_t j = 0; j < line->sums.planes; j++)
        apply_contrast(plan, line, j, w->exact.rows[j]);
    return line->sums.planes > 0;
}

static void multiply_plane(const matrix_worker *w, size_t plane, const piece *first, const piece *end)
{
    const matrix_plan *plan = &w->run->plan;
    const isorand_matrix_loops *loops = plan->isa->matrix;
    const isorand_line *rows = w->exact.rows[plane];
    for (size_t word = words_of(plan); word-- > 0;) {
        const uint32_t octets = octets_between(plan, word, word + 1);
        loops->tabulate_reals(rows + word * ISORAND_WORD_ROWS, octets, w->table);
        for (const piece *p = first; p < end; p++) {
            isorand_line *sums = w->exact.sums[plane] + (size_t)(p - first) * PIECE;
            loops->add_reals(w->table, octets, p->ones + word * WORD_STEP, p->twos ? p->twos + word * WORD_STEP : NULL,
                             p->count, word + 1 == words_of(plan), sums);
            if (word == 0)
                loops->add_heavy_rows(rows, p->heavy, p->heavy_count, sums);
        }
    }
}

/* Equal sums of the doubles say nothing of the decimals. */
static bool has_observed_sums(const exact_line *line, const column_set *set, size_t r, size_t c)
{
    bool are_equal = set->decimal.width == 0;
    for (size_t j = 0; j < line->sums.planes; j++)
        are_equal &= line->sums.sums[j][r].reals[c] == line->observed[j].reals[c];
    return are_equal;
}

static void tally_values(matrix_worker *w, const exact_line *line, const piece *p)
{
    const column_set *sets = line->t->sets + line->first;
    isorand_tally *tallies = &w->tallies[number_of(w, sets)];
    uint64_t less[COLUMNS] = {0}, greater[COLUMNS] = {0};
    isorand_open_columns near[PIECE];
    uint32_t open = 0;
    const size_t count = w->run->plan.isa->rounding->count_outside(w->exact.values, p->count, &line->low, &line->high,
                                                                   less, greater, near);
    for (size_t c = 0; c < line->count; c++) {
        add_tally(&tallies[c],
                  (isorand_tally){less[c], line->near_is_tied[c] ? p->count - less[c] - greater[c] : 0, greater[c], 0});
        open |= (uint32_t)(!line->near_is_tied[c] && !is_left(w, sets + c)) << c;
    }
    for (size_t j = 0; open && j < count; j++) {
        for (uint32_t columns = near[j].columns & open; columns; columns &= columns - 1) {
            const size_t c = (size_t)__builtin_ctz(columns), r = near[j].replicate;
            if (has_observed_sums(line, sets + c, r, c))
                tallies[c].tied++;
            else if (may_settle(w, line->t, line->first + c, p))
                isorand_settle_from_bits(w, sets + c, p, r, NULL, &tallies[c]);
        }
    }
}

static void settle_unrounded(matrix_worker *w, const exact_line *line, const piece *p)
{
    isorand_line *values = w->exact.values, infinities;
    uint64_t less[COLUMNS] = {0}, greater[COLUMNS] = {0};
    isorand_open_columns unrounded[PIECE];
    isorand_tally unused = {0};
    for (size_t c = 0; c < COLUMNS; c++)
        infinities.reals[c] = HUGE_VAL;
    const size_t count =
        w->run->plan.isa->rounding->count_outside(values, p->count, &infinities, &infinities, less, greater, unrounded);
    for (size_t j = 0; j < count; j++) {
        for (uint32_t columns = unrounded[j].columns & ((1u << line->count) - 1); columns; columns &= columns - 1) {
            const size_t c = (size_t)__builtin_ctz(columns), r = unrounded[j].replicate;
            if (may_settle(w, line->t, line->first + c, p))
                isorand_settle_from_bits(w, line->t->sets + line->first + c, p, r, &values[r].reals[c], &unused);
        }
    }
}

static void store_values(const matrix_worker *w, const exact_line *line, const piece *p)
{
    const run_request *request = w->run->request;
    const column_set *sets = line->t->sets + line->first;
    const isorand_line *values = w->exact.values;
    const size_t step = request->values.replicate_step;
    enum { AHEAD = 16 };
    double *out[COLUMNS];
    bool are_neighbours = line->count == COLUMNS;
    for (size_t c = 0; c < line->count; c++) {
        out[c] = values_at(&request->values, sets + c, p->first);
        are_neighbours &= out[c] == out[0] + c;
    }
    for (size_t r = 0; are_neighbours && r < p->count; r++) {
        for (size_t c = 0; c < COLUMNS && r + AHEAD < p->count; c += COLUMNS - 1)
            __builtin_prefetch(out[c] + (r + AHEAD) * step, 1);
        memcpy(out[0] + r * step, values[r].reals, sizeof values[r].reals);
    }
    if (step == 1 && line->count == COLUMNS) {
        w->run->plan.isa->matrix->unzip(values, p->count, out);
        return;
    }
    for (size_t c = 0; !are_neighbours && c < line->count; c++)
        for (size_t r = 0; r < p->count; r++)
            out[c][r * step] = values[r].reals[c];
}

static void finish_piece(matrix_worker *w, exact_line *line, const piece *p, size_t at)
{
    const isorand_rounding_loops *loops = w->run->plan.isa->rounding;
    for (size_t j = 0; j < line->sums.planes; j++)
        line->sums.sums[j] = w->exact.sums[j] + at;
    for (size_t j = 0; j < line->square_planes; j++)
        line->form.squares[j] = w->exact.sums[ISORAND_MOST_PLANES + j] + at;
    if (w->run->plan.contrast.divisor > 0) {
        loops->quotients(&line->sums, line->c.divisor, &line->scale, p->count, w->exact.values);
    } else {
        loops->roots(&line->sums, &line->form, p->count, w->exact.values);
        settle_unrounded(w, line, p);
    }
    if (!scheme_of(line->t->sets)->is_test)
        tally_values(w, line, p);
    if (w->run->request->values.values)
        store_values(w, line, p);
}

void isorand_value_tile(matrix_worker *w, tile *t)
{
    const matrix_plan *plan = &w->run->plan;
    for (size_t column = 0; column < t->set_count; column += COLUMNS) {
        exact_line line = {.t = t,
                           .first = column,
                           .count = isorand_min(t->set_count - column, COLUMNS),
                           .c = reduce(&plan->contrast, frame_of(t->sets)),
                           .square_planes = plan->is_curved ? 2 : 0};
        if (!load_line(w, &line))
            continue;
        for (const piece *first = t->pieces, *end; first < t->end; first = end) {
            end = end_of_sharing(first, t->end);
            for (size_t j = 0; j < line.sums.planes; j++)
                multiply_plane(w, j, first, end);
            for (size_t j = 0; j < line.square_planes; j++)
                multiply_plane(w, ISORAND_MOST_PLANES + j, first, end);
            for (const piece *p = first; p < end; p++)
                finish_piece(w, &line, p, (size_t)(p - first) * PIECE);
        }
    }
}
