/* BCa's acceleration. Leaving a unit out is a subtraction from the sums, or a shift of places in a sorted list,
 * so all of the jackknife takes time in proportion to the rows. */
#include <stdlib.h>
#include <string.h>

#include "terms.h"

ISORAND_INLINE void leave_out(size_t w, const model *m, const outcome *o, workspace *space, size_t sample,
                              uint32_t unit)
{
    uint64_t *terms = space->moments + sample * m->terms * w;
    const uint64_t *observed = o->binary.observed + sample * m->terms * w;
    sum_terms(w, m, o, &o->binary, first_row_of(m, unit), first_row_of(m, unit + 1), terms);
    for (size_t t = 0; t < m->terms; t++)
        wide_sub(w, terms + t * w, observed + t * w, terms + t * w);
    space->counts[sample] = m->sample_rows[sample] - (first_row_of(m, unit + 1) - first_row_of(m, unit));
}

static void changes_of_sums(const model *m, const outcome *o, workspace *space, double *changes)
{
    for (uint32_t sample = 0, unit = 0; sample < m->samples; sample++) {
        memcpy(space->moments, o->binary.observed, (size_t)m->samples * m->terms * o->binary.width * sizeof(uint64_t));
        memcpy(space->counts, m->sample_rows, m->samples * sizeof(uint64_t));
        for (; unit < m->sample_ends[sample]; unit++) {
            BY_WIDTH(o->binary.width, leave_out, m, o, space, sample, unit);
            isorand_change_of_moments(m, o, space, changes + (size_t)unit * m->per_outcome);
        }
    }
}

static uint64_t rows_without(const model *m, size_t list, uint32_t unit)
{
    return isorand_list_weight(m, list) - (first_row_of(m, unit + 1) - first_row_of(m, unit));
}

/* An order statistic of the remaining rows lies one place further for each removed row at or before it. */
static void add_changes_of_list(const model *m, const outcome *o, size_t list, uint32_t (*places)[2], double *changes)
{
    const uint32_t first = m->samples == 2 ? start_of(m->sample_ends, list) : 0,
                   end = m->sample_ends[m->samples == 2 ? list : 0];
    for (uint32_t unit = first; unit < end; unit++) {
        places[unit][0] = (uint32_t)isorand_rank_of(m, rows_without(m, list, unit));
        places[unit][1] = (uint32_t)isorand_min(places[unit][0] + 1, rows_without(m, list, unit) - 1);
    }
    for (uint32_t i = 0; i < isorand_list_length(m, list); i++)
        for (int j = 0; j < 2; j++)
            places[o->sorted_units[list][i]][j] += i <= places[o->sorted_units[list][i]][j];
    const bracket was = o->brackets[list];
    for (uint32_t unit = first; unit < end; unit++) {
        const bracket b = isorand_bracket(m, rows_without(m, list, unit), o->sorted[list][places[unit][0]],
                                          o->sorted[list][places[unit][1]]);
        changes[unit] +=
            (list ? -1 : 1) * ((b.low - was.low) + (b.share * (b.high - b.low) - was.share * (was.high - was.low)));
    }
}

/* Each segment counts as a sample. The changes are scaled by the largest, so that their cubes stay in range. */
double isorand_acceleration_of(const model *m, const double *changes, bool *flat)
{
    const size_t step = m->per_outcome;
    double largest = 0, squares = 0, cubes = 0;
    for (size_t unit = 0; unit < m->units; unit++)
        largest = fabs(changes[unit * step]) > largest ? fabs(changes[unit * step]) : largest;
    for (size_t segment = 0; segment < m->segments; segment++) {
        const size_t first = start_of(m->segment_ends, segment), end = m->segment_ends[segment];
        const double n = (double)(end - first), base = changes[first * step], scale = largest > 0 ? largest : 1;
        double mean = 0;
        for (size_t unit = first; unit < end; unit++)
            mean += (changes[unit * step] - base) / scale;
        for (size_t unit = first; unit < end && n > 1; unit++) {
            const double u = (n - 1) / n * (mean / n - (changes[unit * step] - base) / scale);
            squares += u * u;
            cubes += u * u * u;
        }
    }
    *flat = squares == 0;
    return *flat ? 0 : isnan(cubes) ? (double)NAN : cubes / (6 * squares * sqrt(squares));
}

isorand_status isorand_accelerations(model *m, const outcome *o, workspace *space, double *changes,
                                     double *accelerations, bool *flat)
{
    if (m->lists > 0) {
        uint32_t(*places)[2] = calloc(m->units, sizeof *places);
        if (!places)
            return fail(ISORAND_ENOMEM, "out of memory for a jackknife of %u units", m->units);
        memset(changes, 0, m->units * sizeof *changes);
        for (size_t list = 0; list < m->lists; list++)
            add_changes_of_list(m, o, list, places, changes);
        free(places);
    } else {
        changes_of_sums(m, o, space, changes);
    }
    for (size_t j = 0; j < m->per_outcome; j++)
        accelerations[j] = isorand_acceleration_of(m, changes + j, &flat[j]);
    return ISORAND_OK;
}
