/* Each replicate's largest statistic, for max-T. The screens bound every column's score, so that usually only the one
 * that leads in the end is computed exactly. */
#include <float.h>

#include "matrix.h"

isorand_status isorand_equip_maxima(matrix_worker *w, arena *memory, uint64_t batch)
{
    ARENA_ALLOC(memory, w->maxima, batch);
    ARENA_ALLOC(memory, w->records, batch);
    ARENA_ALLOC(memory, w->rivals, batch);
    return ISORAND_OK;
}

static double *maxima_from(const matrix_run *run, uint64_t replicate)
{
    return run->request->values.maxima + (replicate - run->request->values.first);
}

void isorand_begin_maxima(matrix_worker *w)
{
    const matrix_run *run = w->run;
    for (size_t r = 0; r < run->store->count; r++) {
        w->maxima[r] = maxima_from(run, run->store->first)[r];
        w->records[r] = rounded_down(isorand_score_of(&run->plan, w->maxima[r], run->score_unit));
        w->rivals[r].set = NULL;
    }
}

static void settle_rival(matrix_worker *w, const column_set *set, const piece *p, size_t r, double *maximum)
{
    isorand_tally unused = {0};
    double value;
    isorand_settle_from_bits(w, set, p, r, &value, &unused);
    raise_maximum(set->draws->settings->alternative, value, maximum);
}

/* The most that a score can be, for a distance of at most `distance`. */
static double most_score(double distance, float height, float margin)
{
    const double bottom = (double)height + (double)(distance > 0 ? -margin : margin);
    return bottom > 0 && bottom < HUGE_VAL ? distance * fabs(distance) / bottom : HUGE_VAL;
}

static void meet_rival(matrix_worker *w, tile *t, size_t c, const piece *p, size_t r)
{
    const size_t place = p->first + r - w->run->store->first;
    const quantised_column *q = &w->screen.fine[c];
    const isorand_screen_curve curve = w->screen.fine_scores[c];
    const int32_t sum = isorand_fine_sum(w, q->numbers, p, r);
    const float height =
        isorand_height_of(curve, sum, w->run->plan.is_curved ? isorand_fine_sum(w, q->squares, p, r) : 0);
    const double distance = (double)isorand_directed(w->run->directions, (float)sum - curve.centre);
    const float most = -rounded_down(-most_score(distance + (double)curve.slack, height, curve.margin));
    const float least = rounded_down(-most_score((double)curve.slack - distance, height, curve.margin));
    if (most < w->records[place])
        return;
    rival *leader = &w->rivals[place];
    w->records[place] = least > w->records[place] ? least : w->records[place];
    if (!leader->set || leader->most < w->records[place])
        *leader = (rival){t->sets + c, most};
    else if (may_settle(w, t, c, p))
        settle_rival(w, t->sets + c, p, r, &w->maxima[place]);
}

void isorand_meet_rivals(matrix_worker *w, tile *t, const piece *p, size_t at)
{
    const matrix_run *run = w->run;
    const screen_space *s = &w->screen;
    const isorand_short_sums *sums = s->sums[0] + at, *squares = s->sums[1] ? s->sums[1] + at : NULL;
    const float *records = w->records + (p->first - run->store->first);
    isorand_open_columns rivals[PIECE];
    const size_t count = run->plan.isa->matrix->find_rivals(&s->coarse_scores, run->directions, sums, squares, records,
                                                            p->count, rivals);
    for (size_t j = 0; j < count; j++) {
        const size_t r = rivals[j].replicate;
        for (uint32_t columns = rivals[j].columns & t->screened; columns; columns &= columns - 1) {
            /* The record may have risen since the line was screened. */
            const size_t c = (size_t)__builtin_ctz(columns);
            const isorand_screen_curve curve = isorand_curve_in_line(&s->coarse_scores, c);
            const int32_t sum = isorand_short_sum(sums + r, c);
            const float height = isorand_height_of(curve, sum, squares ? isorand_short_sum(squares + r, c) : 0);
            if (isorand_may_reach(curve, run->directions, height, sum, records[r]))
                meet_rival(w, t, c, p, r);
        }
    }
}

void isorand_finish_maxima(matrix_worker *w, const piece *p)
{
    const matrix_run *run = w->run;
    const matrix_worker *end = run->workers + run->threads;
    for (size_t r = 0, place = p->first - run->store->first; r < p->count; r++, place++) {
        double *maximum = maxima_from(run, p->first + r);
        float record = -HUGE_VALF;
        for (const matrix_worker *other = run->workers; other < end; other++) {
            record = other->records[place] > record ? other->records[place] : record;
            *maximum = other->maxima[place] > *maximum ? other->maxima[place] : *maximum;
        }
        for (const matrix_worker *other = run->workers; other < end; other++)
            if (other->rivals[place].set && other->rivals[place].most >= record)
                settle_rival(w, other->rivals[place].set, p, r, maximum);
    }
}
