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

isorand_status isorand_jackknife(const column_set *set, totals *t, watch *w, uint32_t stride, size_t results,
                                 double *changes)
{
    const frame *f = frame_of(set);
    if (set->scan_count > 0)
        return isorand_jackknife_of_scans(set, t, w, changes);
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
