/* The 32-bit limbs of many rows' terms, in vectors. terms.h has the plain way, which takes any values. */
#include <stdlib.h>

#include "terms.h"

enum { MOST_LIMBS = 16, FEWEST_ROWS = 16, FURTHEST_EXPONENT = 900 };

/* What makes a variable's values integers; or 0. */
static double scale_of(const column_set *set, const encoding *e, size_t variable)
{
    if (e->is_decimal)
        return isorand_whole_decimals(set);
    return abs(e->exponents[variable]) <= FURTHEST_EXPONENT ? far_value(1, -e->exponents[variable]) : 0;
}

static size_t limbs_of(const encoding *e, term t)
{
    return isorand_div_up(e->bits[t.a] + (t.b == NO_VARIABLE ? 0 : e->bits[t.b]), 32);
}

/* Returns whether the vector loop can take the term. */
static bool scale_rows(const isorand_isa *isa, const column_set *set, const encoding *e, term t, size_t row,
                       isorand_scaled_rows *rows)
{
    if (!isa || !isa->rows->split_limbs || limbs_of(e, t) > MOST_LIMBS)
        return false;
    const bool is_product = t.b != NO_VARIABLE;
    *rows = (isorand_scaled_rows){set->x[t.a] + row, is_product ? set->x[t.b] + row : NULL, scale_of(set, e, t.a),
                                  is_product ? scale_of(set, e, t.b) : 1, e->is_decimal};
    return rows->x_scale != 0 && rows->y_scale != 0;
}

bool isorand_split_rows(const isorand_isa *isa, const column_set *set, const encoding *e, band b, size_t row,
                        size_t count, uint32_t *limbs, size_t row_step, size_t lane_step)
{
    isorand_scaled_rows rows;
    if (count < FEWEST_ROWS || b.first_word > 0 || b.limbs > MOST_LIMBS ||
        !scale_rows(isa, set, e, set->terms[b.term], row, &rows))
        return false;
    if (row_step == 1) {
        isa->rows->split_limbs(&rows, count, b.limbs, limbs, lane_step);
        return true;
    }
    _Alignas(64) uint32_t planes[MOST_LIMBS][ISORAND_SPLIT_ROWS];
    isa->rows->split_limbs(&rows, count, b.limbs, planes[0], ISORAND_SPLIT_ROWS);
    for (size_t limb = 0; limb < b.limbs; limb++)
        for (size_t i = 0; i < count; i++)
            limbs[i * row_step + limb * lane_step] = planes[limb][i];
    return true;
}

/* A few rows at a time, so that they stay in the cache from one term to the next. */
bool isorand_sum_by_limbs(const column_set *set, const encoding *e, size_t first, size_t end, uint64_t *sums)
{
    enum { RUN = 16 * ISORAND_SPLIT_ROWS };
    const size_t w = e->width;
    _Alignas(64) uint32_t planes[MOST_LIMBS][ISORAND_SPLIT_ROWS];
    isorand_scaled_rows rows;
    for (size_t j = 0; j < set->term_count; j++)
        if (end - first < (size_t)4 * FEWEST_ROWS || !scale_rows(set->isa, set, e, set->terms[j], first, &rows))
            return false;
    wide_set(set->term_count * w, sums, 0);
    for (size_t start = first; start < end; start += RUN) {
        const size_t stop = isorand_min(start + RUN, end);
        for (size_t j = 0; j < set->term_count; j++) {
            const size_t limbs = limbs_of(e, set->terms[j]);
            uint64_t lanes[MOST_LIMBS] = {0}, part[MAX_WIDTH];
            for (size_t row = start; row < stop; row += ISORAND_SPLIT_ROWS) {
                const size_t count = isorand_min(stop - row, ISORAND_SPLIT_ROWS);
                scale_rows(set->isa, set, e, set->terms[j], row, &rows);
                set->isa->rows->split_limbs(&rows, count, limbs, planes[0], ISORAND_SPLIT_ROWS);
                for (size_t limb = 0; limb < limbs; limb++)
                    lanes[limb] += set->isa->rows->add_limbs(planes[limb], count);
            }
            join_lanes(w, part, lanes, limbs, stop - start);
            wide_add(w, sums + j * w, sums + j * w, part);
        }
    }
    return true;
}
