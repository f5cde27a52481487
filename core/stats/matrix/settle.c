/* One replicate of one column, exactly, from its weights. */
#include "core/stats/terms.h"
#include "screen.h"

typedef struct {
    totals totals;
    const uint8_t *weights;
} settlement;

static const uint8_t *given_weights(const totals *t)
{
    return ((const settlement *)t)->weights;
}

ISORAND_INLINE void add_rows(size_t w, const totals *t, const uint8_t *weights, size_t first, size_t end,
                             uint64_t *sums)
{
    for (size_t j = 0; j < t->set->term_count; j++, sums += w) {
        const term_reader reader = reader_of(t->set, t->encoding, j);
        uint64_t value[MAX_WIDTH];
        wide_set(w, sums, 0);
        for (size_t row = first; row < end; row++) {
            if (weights[row] == 0)
                continue;
            term_of_row(w, reader, row, value);
            wide_scale(w, value, value, weights[row]);
            wide_add(w, sums, sums, value);
        }
    }
}

/* A test's weights choose the first group among all the rows, and the second has the rest. */
ISORAND_INLINE void find_totals_in(size_t w, const settlement *s, totals *t)
{
    const frame *f = frame_of(t->set);
    const size_t terms = t->set->term_count;
    const bool is_test = scheme_of(t->set)->is_test;
    for (size_t group = 0; group < (is_test ? 1 : f->groups); group++) {
        const size_t first = start_of(f->group_ends, group), end = is_test ? f->units : f->group_ends[group];
        if (!isorand_sum_by_digits(t->set, t->encoding, s->weights, first, end, sum_of(w, t, group, 0)))
            add_rows(w, t, s->weights, first, end, sum_of(w, t, group, 0));
    }
    for (size_t j = 0; is_test && j < terms; j++) {
        uint64_t *rest = sum_of(w, t, 1, j);
        wide_sub(w, rest, t->encoding->observed_sums + j * w, sum_of(w, t, 0, j));
        wide_add(w, rest, rest, t->encoding->observed_sums + (terms + j) * w);
    }
}

static void find_totals(const void *context, totals *t)
{
    BY_WIDTH(t->encoding->width, find_totals_in, context, t);
}

void isorand_settle(const column_set *set, const uint8_t *weights, const totals *t, double *value, isorand_tally *tally)
{
    settlement s = {*t, weights};
    s.totals.set = set;
    s.totals.replay = given_weights;
    isorand_judge(&s.totals, find_totals, &s, 1, &(value_buffer){.values = value}, tally);
}
