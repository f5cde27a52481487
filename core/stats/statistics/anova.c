/* The F of a one-way analysis of variance. With L the least common multiple of the groups' sizes, and
 * A = L * sum(S_g^2 / n_g), it is (N A - L S^2) (N - k) / ((L Sxx - A) N (k - 1)). */
#include "core/stats/statistic.h"

/* L, and then L over each size, in `words` words each. */
typedef struct {
    size_t words;
    uint64_t *numbers;
} multiples;

/* Returns its words, with a top bit to spare; or MAX_WIDTH if it grows too long. */
static size_t common_multiple(const frame *f, uint64_t *multiple)
{
    uint64_t quotient[MAX_WIDTH];
    size_t w = 2;
    wide_set(MAX_WIDTH, multiple, 1);
    for (size_t group = 0; group < f->groups && w < MAX_WIDTH; group++) {
        uint64_t a = f->group_rows[group], b = wide_divide(w, quotient, multiple, a);
        for (uint64_t rest; b != 0; a = b, b = rest)
            rest = a % b;
        wide_scale(w, multiple, multiple, f->group_rows[group] / a);
        w += multiple[w - 1] != 0;
    }
    return w == MAX_WIDTH || multiple[w - 2] >> 63 ? w : w - 1;
}

static isorand_status declare(column_set *set, arena *memory)
{
    const frame *f = frame_of(set);
    uint64_t multiple[MAX_WIDTH];
    multiples *m;
    if (f->rows == f->groups)
        return fail(ISORAND_EINVAL,
                    "each of the %u groups has one row, and f_oneway needs some variation within groups", f->groups);
    if (f->unit_starts && f->copies == 1)
        return fail(ISORAND_EINVAL,
                    "f_oneway needs groups of fixed sizes, and moving clusters changes them; test the clusters' means");
    ARENA_ALLOC(memory, m, 1);
    m->words = common_multiple(f, multiple);
    ARENA_ALLOC(memory, m->numbers, (f->groups + 1) * m->words);
    for (size_t j = 0; j <= f->groups; j++)
        wide_divide(m->words, m->numbers + j * m->words, multiple, j > 0 ? f->group_rows[j - 1] : 1);
    set->own = m;
    set->allows_decimal_rule = true;
    set->extra_bits = 64 * (uint32_t)(m->words - 1) + bits_of(multiple[m->words - 1]) + 1;
    return isorand_declare_moments(set, memory, 2, 3);
}

ISORAND_INLINE void times_multiple(size_t w, uint64_t *r, const multiples *m, size_t number, const uint64_t *a)
{
    uint64_t factor[MAX_WIDTH];
    wide_extend(w, factor, m->words, m->numbers + number * m->words);
    wide_mul(w, r, a, factor);
}

ISORAND_INLINE void f_ratio_in(size_t w, const totals *t, fraction *exact)
{
    const frame *f = frame_of(t->set);
    uint64_t a[MAX_WIDTH], sum[MAX_WIDTH], squares[MAX_WIDTH], square[MAX_WIDTH], part[MAX_WIDTH];
    wide_set(w, a, 0);
    wide_set(w, sum, 0);
    wide_set(w, squares, 0);
    for (size_t group = 0; group < f->groups; group++) {
        wide_mul(w, square, sum_of(w, t, group, 0), sum_of(w, t, group, 0));
        times_multiple(w, part, t->set->own, group + 1, square);
        wide_add(w, a, a, part);
        wide_add(w, sum, sum, sum_of(w, t, group, 0));
        wide_add(w, squares, squares, sum_of(w, t, group, 1));
    }
    wide_mul(w, square, sum, sum);
    times_multiple(w, part, t->set->own, 0, square);
    wide_scale(w, exact->top, a, f->rows);
    wide_sub(w, exact->top, exact->top, part);
    wide_scale(w, exact->top, exact->top, f->rows - f->groups);
    times_multiple(w, exact->bottom, t->set->own, 0, squares);
    wide_sub(w, exact->bottom, exact->bottom, a);
    wide_scale(w, exact->bottom, exact->bottom, (uint64_t)f->rows * (f->groups - 1));
}
FRACTION_BY_WIDTH(f_ratio)

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_quotient(t, exact, 0);
}

const statistic_def isorand_statistic_f_oneway = {
    .name = "f_oneway",
    .about = "the F of a one-way analysis of variance, of groups or columns",
    .roles = FOR_INDEPENDENT | FOR_SAMPLES,
    .tables = ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS | ISORAND_PAIRED,
    .usual_alternative = ISORAND_GREATER, /* equal means are no evidence of a difference */
    .declare = declare,
    .values = values,
    .fraction = f_ratio,
    .null_spread = 1,
};
