/* Inverting the test. The p-value is a step function of the null, and need not fall steadily away from the estimate, so
 * a search for one crossing could stop short. This one halves a range of observed t, the far half first, and passes
 * over a range only when bounds show that too few replicates reach the observed t anywhere in it. A replicate that is
 * settled for a range is not looked at again inside it, so the whole search costs a few passes over the replicates. */
#include "wild.h"

#define NEAREST 0x1p-60
#define FURTHEST 0x1p40 /* a test that accepts this accepts all */

typedef struct {
    const wild_model *m;
    const curve *curves;
    uint32_t *order;
    uint32_t needed;
    double side;
} search;

/* Sizes of the observed t. The first `open` of the order may reach some of them, and `reaching` others reach them all.
 */
typedef struct {
    double near, far;
    uint32_t open, reaching;
} range;

/* The library's fmin and fmax are calls, for the sake of NaN. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

/* A replicate reaches d where (top[1] + top[0] / d)^2 is at least its bottom. The first is monotone inside its square
 * and the second is convex, so each has its extremes at the range's ends or at a single turn. */
static void settle(const search *s, range *r)
{
    const double near = s->side * r->near, far = s->side * r->far, over_near = 1 / near, over_far = 1 / far;
    const double slack = (1 - s->m->tolerance) * (1 - s->m->tolerance);
    const double vanishing = vanishing_at(s->m, far) * over_far * over_far;
    const uint32_t count = r->open;
    uint32_t open = 0, reaching = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t replicate = s->order[i];
        const curve *c = &s->curves[replicate];
        const double near_top = c->top[1] + c->top[0] * over_near, far_top = c->top[1] + c->top[0] * over_far;
        const double most_top = greater(near_top * near_top, far_top * far_top);
        const double least_top = lesser(lesser(near_top * near_top, far_top * far_top), near_top * far_top);
        const double near_bottom = bottom_at(c, near), far_bottom = bottom_at(c, far);
        double least_bottom = lesser(near_bottom, far_bottom);
        if ((c->bottom[1] + c->bottom[2] * near) * (c->bottom[1] + c->bottom[2] * far) < 0)
            least_bottom = c->bottom[0] - c->bottom[1] * c->bottom[1] / c->bottom[2];
        const bool may_reach = most_top >= greater(slack * least_bottom, vanishing);
        const bool must_reach = least_top >= greater(slack * greater(near_bottom, far_bottom), vanishing);
        s->order[i] = s->order[open];
        s->order[open] = replicate;
        open += may_reach & !must_reach;
        reaching += must_reach;
    }
    r->open = open;
    r->reaching += reaching;
}

/* 0 if the test accepts nothing in the range. The depth is at most 20 quadruplings and 112 halvings. */
static double furthest_in(const search *s, range r) // NOLINT(misc-no-recursion)
{
    if (r.near > NEAREST || r.far < 0x1p-20) /* every replicate reaches a t of 0, so such a range settles little */
        settle(s, &r);
    if (r.reaching + r.open < s->needed)
        return 0;
    if (r.reaching >= s->needed || r.far - r.near <= 0x1p-50 * r.far)
        return r.far;
    const double middle = lesser(4 * greater(r.near, 1), (r.near + r.far) / 2);
    const double found = furthest_in(s, (range){middle, r.far, r.open, r.reaching});
    return found > 0 ? found : furthest_in(s, (range){r.near, middle, r.open, r.reaching});
}

double isorand_furthest_accepted(const wild_model *m, const curve *curves, uint32_t count, uint32_t needed, double side,
                                 uint32_t *order)
{
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    const double found = furthest_in(&(search){m, curves, order, needed, side}, (range){NEAREST, FURTHEST, count, 0});
    return found == FURTHEST ? HUGE_VAL : found;
}
