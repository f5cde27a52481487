/* The right values in the wrong place: from the first difference on, element i is the expected element i + k. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "evidence.h"

enum { REACH_BITS = 20, REACH = 1 << REACH_BITS, MAX_PROBE = 256, MAX_PLACES = 16 };

/* A source, and how far it can be read outside the window. */
typedef struct {
    const isorand_source *source;
    uint64_t before, after;
} extent;

/* Lists the first few distances from the first difference at which `in` has what `of` has there. */
static isorand_status find_places(const isorand_comparison *c, const isorand_source *of, extent in, int64_t *places,
                                  size_t *found)
{
    const uint64_t at = c->diff->first_index, rest = c->count - at;
    const uint64_t length = isorand_min((uint64_t)fmin(ceil(2 * CONVINCING_BITS / c->bits), MAX_PROBE), rest);
    const int64_t end = (int64_t)isorand_min(rest + isorand_min(in.after, REACH), REACH + length);
    uint64_t probe[MAX_PROBE];
    TRY(isorand_read_wide(of, at, length, probe));
    for (int64_t from = -(int64_t)isorand_min(at + in.before, REACH); end - from >= (int64_t)length;) {
        const uint64_t count = isorand_min((uint64_t)(end - from), CHECK_PIECE), starts = count - length + 1;
        TRY(isorand_read_wide(in.source, at + (uint64_t)from, count, c->want));
        for (uint64_t i = 0; i < starts && *found < MAX_PLACES; i++)
            if (c->want[i] == probe[0] && memcmp(c->want + i, probe, length * sizeof *probe) == 0)
                places[(*found)++] = from + (int64_t)i;
        from += (int64_t)starts;
    }
    return ISORAND_OK;
}

/* Looks for `of` in `in`, and keeps the smallest shift that holds for all that they have in common. */
static isorand_status search(const isorand_comparison *c, const isorand_source *of, extent in, int sign, int64_t *best)
{
    const uint64_t at = c->diff->first_index, rest = c->count - at;
    const uint64_t searched = isorand_min(isorand_max(c->count, isorand_max(in.before, in.after)), REACH);
    int64_t places[MAX_PLACES];
    size_t found = 0;
    TRY(find_places(c, of, in, places, &found));
    for (size_t j = 0; j < found; j++) {
        const uint64_t common = isorand_min(rest, rest + isorand_min(in.after, REACH) - (uint64_t)places[j]);
        const isorand_guess guess = {RELATION_EQUAL, in.source, of, at + (uint64_t)places[j], at, common, 0, 0};
        bool holds = (*best == 0 || llabs(places[j]) < llabs(*best)) &&
                     isorand_convinces(c, common, 2 + (int)log2((double)searched));
        if (holds)
            TRY(isorand_try_guess(c, &guess, &holds));
        *best = holds ? sign * places[j] : *best;
    }
    return ISORAND_OK;
}

isorand_status isorand_find_shift(const isorand_comparison *c)
{
    const extent expected = {&c->expected, c->stream ? c->stream->before : 0, c->stream ? c->stream->after : 0};
    int64_t shift = 0;
    if (!isorand_convinces(c, c->count - c->diff->first_index, 0))
        return ISORAND_OK;
    TRY(search(c, &c->actual, expected, 1, &shift));
    TRY(search(c, &c->expected, (extent){&c->actual, 0, 0}, -1, &shift));
    c->diff->shift = shift;
    if (shift != 0)
        isorand_conclude(c, ISORAND_CAUSE_SHIFT,
                         "the right values, shifted by %lld: from index %" PRIu64 " on, %s i is %s i %c %lld",
                         (long long)shift, (c->stream ? c->stream->first : 0) + c->diff->first_index,
                         c->stream ? "element" : "the second array's element",
                         c->stream ? "the request's element" : "the first's element", shift > 0 ? '+' : '-',
                         llabs(shift));
    return ISORAND_OK;
}
