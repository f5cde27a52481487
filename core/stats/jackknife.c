/* Leaving a unit out is a subtraction from the sums, or a shift of places in a sorted list, so all of the jackknife
 * takes time in proportion to the rows. */
#include <stdlib.h>

#include "judge.h"
#include "scans.h"
#include "terms.h"

typedef uint32_t place_pair[2];

/* Where a list's two order statistics lie without each unit: one place further for each row that is not there. */
static void find_places(const frame *f, const sorted_list *list, place_pair *places)
{
    const uint32_t first = start_of(f->group_ends, list->group), end = f->group_ends[list->group];
    for (uint32_t unit = first; unit < end; unit++) {
        const uint64_t rows = isorand_max(f->group_rows[list->group] - rows_of(f, unit), 1);
        places[unit][0] = (uint32_t)rank_of(list, rows);
        places[unit][1] = (uint32_t)isorand_min(places[unit][0] + 1, rows - 1);
    }
    for (uint32_t i = 0; i < list->length; i++)
        for (int j = 0; j < 2; j++)
            places[list->units[i]][j] += i <= places[list->units[i]][j];
}

ISORAND_INLINE void subtract_unit(size_t w, totals *t, uint32_t group, uint32_t unit)
{
    const size_t terms = t->set->term_count;
    uint64_t *sums = sum_of(w, t, group, 0);
    sum_terms(w, t->set, t->encoding, unit, unit + 1, sums);
    for (size_t j = 0; j < terms; j++)
        wide_sub(w, sums + j * w, t->encoding->observed_sums + (group * terms + j) * w, sums + j * w);
}

/* `places` has a row of units for each quantile, or is NULL to leave the brackets as they were observed. */
static void leave_out(totals *t, uint32_t group, uint32_t unit, const place_pair *places)
{
    const column_set *set = t->set;
    const frame *f = frame_of(set);
    t->rows[group] = f->group_rows[group] - rows_of(f, unit);
    if (set->term_count > 0)
        BY_WIDTH(t->encoding->width, subtract_unit, t, group, unit);
    for (size_t j = group; places && j < set->list_count; j += f->groups, places += f->units) {
        const sorted_list *list = &set->lists[j];
        t->brackets[j] = bracket_of(list, t->rows[group], list->values[places[unit][0]], list->values[places[unit][1]]);
    }
}

static void measure_changes(const totals *t, size_t results, double *changes)
{
    const statistic_def *statistic = statistic_of(t->set);
    fraction exact;
    const bool is_defined = isorand_finish(t, &exact, statistic->change ? NULL : changes);
    for (size_t j = 0; j < results; j++)
        changes[j] = !is_defined         ? (double)NAN
                     : statistic->change ? statistic->change(t, &exact)
                                         : changes[j] - t->set->observed[j];
}

static bool is_short_contrast(const column_set *set)
{
    const frame *f = frame_of(set);
    if (!set->isa || !statistic_of(set)->contrast || set->variable_count != 1 || f->unit_starts ||
        scheme_of(set)->is_test)
        return false;
    const uint64_t divisor = statistic_of(set)->contrast(f->group_rows).divisor;
    return divisor > 0 && set->binary.bits[0] + 2 * bits_of(divisor) + 2 < 127 && bits_of(divisor) <= 53;
}

/* Without a row, a contrast's top and divisor are the same for all of a group but for that row's own value. So the
 * changes are those of isorand_fraction_change, bit for bit, from one product each. */
static void change_contrast(const column_set *set, uint32_t group, uint32_t first, uint32_t end, double *changes)
{
    const frame *f = frame_of(set);
    const encoding *e = &set->binary;
    isorand_int128 sums[2] = {0, 0};
    uint64_t rows[2] = {0, 0};
    for (size_t j = 0; j < f->groups; j++) {
        sums[j] = (isorand_int128)((uint128)e->observed_sums[j * e->width + 1] << 64 | e->observed_sums[j * e->width]);
        rows[j] = f->group_rows[j] - (j == group);
    }
    const sum_contrast all = statistic_of(set)->contrast(f->group_rows), rest = statistic_of(set)->contrast(rows);
    const isorand_int128 base = (rest.first * sums[0] + rest.second * sums[1]) * all.divisor -
                                (all.first * sums[0] + all.second * sums[1]) * rest.divisor;
    const isorand_int128 factor = (isorand_int128)(group == 0 ? rest.first : rest.second) * all.divisor;
    const double divisor = (double)all.divisor * (double)rest.divisor;
    for (uint32_t row = first; row < end; row++) {
        const isorand_scaled x = binary_integer(set->x[0][row], e->exponents[0]);
        const uint128 top = (uint128)base - ((uint128)(factor * x.digits) << x.shift);
        const far_double rounded = wide_round(2, (const uint64_t[]){(uint64_t)top, (uint64_t)(top >> 64)});
        changes[row] = far_value(rounded.fraction / divisor, rounded.exponent + e->exponents[0]);
    }
}

static isorand_status jackknife_of_contrast(const column_set *set, watch *w, double *changes)
{
    enum { RUN = 1 << 16 };
    const frame *f = frame_of(set);
    uint64_t work = 0;
    for (uint32_t group = 0, row = 0, end; group < f->groups; group++) {
        for (; row < f->group_ends[group]; row = end) {
            end = (uint32_t)isorand_min(row + RUN, f->group_ends[group]);
            change_contrast(set, group, row, end, changes);
            TRY(report_at_times(w, &work, 8 * (uint64_t)(end - row)));
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_jackknife(const column_set *set, totals *t, watch *w, uint32_t stride, size_t results,
                                 double *changes)
{
    const frame *f = frame_of(set);
    if (set->scan_count > 0)
        return isorand_jackknife_of_scans(set, t, w, changes);
    if (stride == 1 && is_short_contrast(set))
        return jackknife_of_contrast(set, w, changes);
    const uint64_t unit_work = 16 * (uint64_t)set->binary.width * (set->term_count + set->binary.width) + 16;
    const bool moves_places = set->list_count > 0 && !scheme_of(set)->is_test; /* a test's lists are pooled */
    place_pair *places = moves_places ? calloc((size_t)set->list_count / f->groups * f->units, sizeof *places) : NULL;
    if (moves_places && !places)
        return fail(ISORAND_ENOMEM, "out of memory for a jackknife of %u units", f->units);
    for (size_t j = 0; moves_places && j < set->list_count; j++)
        find_places(f, &set->lists[j], places + j / f->groups * f->units);
    isorand_status status = ISORAND_OK;
    uint64_t work = 0;
    for (uint32_t group = 0, unit = 0; group < f->groups; group++) {
        isorand_observed_totals(t, set, &set->binary);
        for (; unit < f->group_ends[group] && status == ISORAND_OK; unit += stride, changes += results) {
            leave_out(t, group, unit, (const place_pair *)places);
            measure_changes(t, results, changes);
            status = report_at_times(w, &work, unit_work);
        }
    }
    free(places);
    return status;
}

/* Each segment counts as a sample. The changes are scaled by the largest, so that their cubes stay in range. */
double isorand_acceleration_of(const frame *f, const double *changes, size_t step, bool *is_flat)
{
    double largest = 0, squares = 0, cubes = 0;
    for (size_t unit = 0; unit < f->units; unit++)
        largest = fabs(changes[unit * step]) > largest ? fabs(changes[unit * step]) : largest;
    const double half = largest > 0x1p1022 ? 0.5 : 1, scale = largest > 0 ? largest * half : 1;
    for (size_t segment = 0; segment < f->segments; segment++) {
        const size_t first = start_of(f->segment_ends, segment), end = f->segment_ends[segment];
        const double n = (double)(end - first), base = changes[first * step] * half;
        double mean = 0;
        for (size_t unit = first; unit < end; unit++)
            mean += (changes[unit * step] * half - base) / scale;
        for (size_t unit = first; unit < end && n > 1; unit++) {
            const double u = (n - 1) / n * (mean / n - (changes[unit * step] * half - base) / scale);
            squares += u * u;
            cubes += u * u * u;
        }
    }
    *is_flat = squares == 0;
    return *is_flat ? 0 : isnan(cubes) ? (double)NAN : cubes / (6 * squares * sqrt(squares));
}
