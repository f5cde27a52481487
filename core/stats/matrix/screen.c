/* A column's short integers, and bounds that allow for their rounding and for its tie rule. */
#include "screen.h"

#include <float.h>
#include <string.h>

#include "core/stats/terms.h"

enum { MOST_UNITS = 1 << 17 };    /* a thread's space is some 500 bytes for each */
enum { SHORT_SQUARES = 1 << 15 }; /* below which any screen holds whole numbers exactly */

bool isorand_plan_matrix(matrix_plan *plan, const panel *p, const isorand_resample_job *job, const isorand_isa *isa)
{
    const frame *f = &p->draws->frame;
    const settings *s = p->draws->settings;
    const bool knows_rule = job->draw == DRAW_COUNTS || job->draw == DRAW_SPLIT || job->draw == DRAW_STRATA_SPLIT ||
                            job->draw == DRAW_SWAPS;
    if (!s->definition->contrast || !knows_rule || f->unit_starts || f->groups > 2 || f->units > MOST_UNITS)
        return false;
    const sum_contrast c = s->definition->contrast(f->group_rows);
    const uint32_t rows = f->units / f->copies;
    *plan = (matrix_plan){.isa = isa,
                          .contrast = c,
                          .rows = rows,
                          .padded_rows = (uint32_t)isorand_div_up(rows, ISORAND_WORD_ROWS) * ISORAND_WORD_ROWS,
                          .is_folded = f->copies == 2,
                          .is_curved = c.own != 0,
                          .gain = (double)(c.first - c.second)};
    if (c.divisor == 0) {
        plan->own_share = (double)c.own / (double)c.total;
        plan->top_share = (double)c.top / (double)c.total * plan->gain * plan->gain;
        plan->drag_share = (double)c.drag / (double)c.total * (plan->gain / f->rows) * (plan->gain / f->rows);
    }
    return true;
}

static bool is_studentized(const matrix_plan *plan)
{
    return plan->contrast.divisor == 0;
}

/* With d the first group's sum about the mean, a studentized contrast rises with d |d| / (Q + own_share * Q1). */
double isorand_score_of(const matrix_plan *plan, double value, double unit)
{
    return is_studentized(plan) ? copysign(1 / (plan->top_share / (value * value) + plan->drag_share), value)
                                : value / unit * fabs(value / unit);
}

double isorand_score_unit(const panel *p)
{
    double unit = 0;
    for (const column_set *set = p->sets; set < p->sets + p->set_count; set++)
        unit = fmax(unit, fabs(set->observed[0]));
    return unit > 0 ? unit : 1;
}

isorand_directions isorand_directions_of(const panel *p)
{
    const isorand_alternative alternative = p->draws->settings->alternative;
    return (isorand_directions){alternative == ISORAND_LESS ? -1.0f : 1.0f,
                                alternative == ISORAND_GREATER ? 1.0f : -1.0f};
}

/* How far a value may be from the decimal that it stands for. */
static double decimal_doubt(const column_set *set)
{
    return set->decimal.width > 0 ? epsilon_of(set) * fmax(set->largest, (double)FLT_MIN) : 0;
}

static double signed_root(double x)
{
    return copysign(sqrt(fabs(x)), x);
}

static void find_ties(const matrix_plan *plan, totals *t, centred_column *column)
{
    const column_set *set = column->set;
    const double reach = set->rule == ISORAND_TIES_DECIMAL ? 0 : set->tie_reach[0];
    double observed = set->observed[0];
    if (!is_studentized(plan)) {
        column->reach = 1.001 * reach * (double)plan->contrast.divisor / plan->gain;
        return;
    }
    if (set->decimal.width > 0 && plan->is_curved) {
        fraction exact;
        isorand_observed_totals(t, set, &set->decimal);
        isorand_finish(t, &exact, &observed);
    }
    const double rounded = copysign(0x1p-40, observed);
    column->least_score = isorand_score_of(plan, observed * (1 - rounded) - reach, 1);
    column->most_score = isorand_score_of(plan, observed * (1 + rounded) + reach, 1);
    if (set->rule != ISORAND_TIES_DECIMAL) {
        const double least = signed_root(column->least_score), most = signed_root(column->most_score);
        column->reach = 1.001 * sqrt(column->squares) * (most - least + 0x1p-40 * (fabs(most) + fabs(least)));
    }
}

bool isorand_can_centre(const column_set *set)
{
    return !(set->is_undefined || set->variable_count != 1 || set->largest > 0x1p400 ||
             (set->largest > 0 && set->largest < 0x1p-400));
}

bool isorand_centre_column(const matrix_plan *plan, const column_set *set, totals *t, centred_column *column)
{
    if (!isorand_can_centre(set))
        return false;
    const isorand_column_loops *loops = plan->isa->column;
    const frame *f = frame_of(set);
    const double *x = set->x[0], factor = isorand_whole_decimals(set);
    double *y = column->values;
    column->set = set;
    column->is_whole = factor > 0;
    column->factor = factor > 0 ? factor : 1;
    column->reach = column->least_score = column->most_score = 0;
    column->levels.count = 0;
    /* The mean is measured from the first value, so that an offset costs nothing. */
    const double first = column->is_whole ? rint(x[0] * factor) : x[0];
    const double mean = loops->shift(x, f->units, column->factor, column->is_whole, first, y).sum / f->units;
    const isorand_column_sums all = loops->shift(y, f->units, 1, false, column->is_whole ? rint(mean) : mean, y);
    column->sum = all.sum;
    column->squares = all.squares;
    column->doubt = column->is_whole ? 0 : 0x1p-50 * sqrt(all.squares) + decimal_doubt(set);
    for (size_t i = 0; plan->is_folded && i < plan->rows; i++)
        y[i] -= y[plan->rows + i];
    memset(y + plan->rows, 0, (plan->padded_rows - plan->rows) * sizeof *y);
    column->first_sum = loops->add_up(y, f->group_ends[0]).sum;
    find_ties(plan, t, column);
    if (!column->is_whole || column->squares >= SHORT_SQUARES)
        isorand_find_levels(&column->levels, set, column->reach, plan->is_curved);
    return true;
}

static rounding quantise_term(const matrix_plan *plan, const centred_column *column, screen_width width, bool squares,
                              int32_t *integers)
{
    const isorand_column_loops *loops = plan->isa->column;
    const double room = (double)((UINT32_C(1) << width.bits) - 1);
    double widest = 0; /* of the sums within a span */
    for (size_t first = 0; first < plan->rows; first += width.span) {
        const isorand_column_sums s =
            loops->add_up(column->values + first, isorand_min(plan->rows - first, width.span));
        const double own = squares ? s.squares : (s.sizes + fabs(s.sum)) / 2;
        widest = own > widest ? own : widest;
    }
    const bool is_exact = column->is_whole ? widest <= room : column->squares == 0 && column->doubt == 0;
    const double scale = is_exact ? 1 : (room - width.span / 2.0 - 1) / fmax(widest, squares ? 0x1p-920 : 0x1p-460);
    const isorand_column_sums lost = loops->quantise(column->values, plan->padded_rows, squares, scale, integers);
    /* The last part covers the rounding of all these doubles, none of which is above 2^31. */
    return (rounding){scale, lost.sum / 2, lost.sizes / 2 + plan->padded_rows * 0x1p-19, is_exact};
}

static int32_t clamped(double x)
{
    return x > INT32_MAX ? INT32_MAX : x > -INT32_MAX ? (int32_t)x : -INT32_MAX;
}

/* The curve on which the score lies between `least` and `most`, for numbers within `doubt` of the column's. */
static isorand_screen_curve curve_between(const matrix_plan *plan, const centred_column *column,
                                          const quantised_column *q, double least, double most, double doubt)
{
    const frame *f = frame_of(column->set);
    const rounding numbers = q->of_numbers, squares = plan->is_curved ? q->of_squares : (rounding){.scale = 1};
    const double n = f->units, n1 = f->group_ends[0], mean = column->sum / n, s = numbers.scale, own = plan->own_share;
    const double centre = s * (plan->is_folded ? column->first_sum / 2 : n1 * mean) - numbers.middle;
    const double slack = numbers.error + 2 * n * doubt * s, largest_sum = s * sqrt(2 * n * column->squares);
    /* The height is Q + own_share * Q1, and Q1 is the first group's squares - 2 * mean * its sum + n1 * mean^2. */
    const double per_sum = -2 * own * mean * s, per_square = own * s * (s / squares.scale);
    const double base = s * (s * (column->squares + (own * n1 - n) * mean * mean)) + per_sum * numbers.middle +
                        per_square * squares.middle;
    const double error = fabs(per_sum) * numbers.error + fabs(per_square) * squares.error +
                         (1 + fabs(own)) * 4 * doubt * s * (largest_sum + n * doubt * s);
    const double tallest = s * (s * column->squares) * (1 + 4 * fabs(own)) + 2 * error, score = (least + most) / 2;
    return (isorand_screen_curve){
        .centre = (float)centre,
        .slack = (float)(slack + 0x1p-20 * (slack + fabs(centre) + fmin(largest_sum, 0x1p30))),
        .base = (float)(score * base),
        .per_sum = (float)(score * per_sum),
        .per_square = (float)(score * per_square),
        .margin = (float)(fabs(score) * error + (most - least + 0x1p-20 * fabs(score)) * tallest + 0x1p-90)};
}

/* The scores are those of the values as doubles, whatever the tie rule. */
isorand_screen_curve isorand_score_curve(const matrix_plan *plan, const centred_column *column,
                                         const quantised_column *q, double unit)
{
    const double doubt = column->doubt + decimal_doubt(column->set) * column->factor;
    isorand_screen_curve curve = curve_between(plan, column, q, 1, 1, doubt);
    if (!is_studentized(plan)) {
        const double root = unit * column->factor * q->of_numbers.scale * (double)plan->contrast.divisor / plan->gain;
        curve.base = (float)(root * root);
        curve.margin = 0x1p-20f * curve.base + FLT_MIN;
    }
    return curve;
}

static int32_t first_sum_of(const column_set *set, const int32_t *integers)
{
    int32_t sum = 0;
    for (size_t row = 0; row < frame_of(set)->group_ends[0]; row++)
        sum += integers[row];
    return sum;
}

void isorand_quantise(const matrix_plan *plan, const centred_column *column, screen_width width, quantised_column *q)
{
    const column_set *set = column->set;
    const rounding numbers = q->of_numbers = quantise_term(plan, column, width, false, q->numbers);
    const double observed = column->first_sum * numbers.scale - numbers.middle;
    const double error = numbers.error + (column->reach + 2 * column->doubt * frame_of(set)->units) * numbers.scale;
    bool is_exact = numbers.is_exact;
    q->bounds = (isorand_screen_bounds){clamped(ceil(observed - error)), clamped(floor(observed + error)), 0};
    if (plan->is_curved) {
        q->of_squares = quantise_term(plan, column, width, true, q->squares);
        q->curve = curve_between(plan, column, q, column->least_score, column->most_score, column->doubt);
        is_exact &= q->of_squares.is_exact;
    }
    if (!is_exact && column->levels.count == 0)
        return;
    const int32_t tied = first_sum_of(set, q->numbers);
    const isorand_screen_bounds ties = is_exact || plan->is_curved
                                           ? (isorand_screen_bounds){tied, tied, 1}
                                           : (isorand_screen_bounds){q->bounds.low, q->bounds.high, 1};
    if (is_exact || isorand_only_ties_between(&column->levels, q->numbers, plan->is_curved ? q->squares : NULL,
                                              (int64_t)ties.low - tied, (int64_t)ties.high - tied)) {
        q->bounds = ties;
        q->curve.tied_squares = plan->is_curved ? first_sum_of(set, q->squares) : 0;
    }
}
