/* A run on the oracle: no lanes, weights or sorted lists, only each replicate's rows, written out. */
#include <string.h>

#include "judge.h"

typedef struct {
    workspace space;
    const model *m;
    uint32_t *indices;
    uint8_t *weights;
    double *values;
} slow_run;

static const uint8_t *count_indices(workspace *space)
{
    const slow_run *run = (slow_run *)space;
    memset(run->weights, 0, run->m->units);
    for (size_t i = 0; i < (is_bootstrap(run->m) ? run->m->units : run->m->sample_ends[0]); i++)
        run->weights[run->indices[i]]++;
    return run->weights;
}

/* Writes out a variable's values in one sample of the replicate, and returns how many. */
static size_t write_out(const slow_run *run, const outcome *o, size_t sample, size_t variable, double *values)
{
    const model *m = run->m;
    size_t count = 0;
    for (uint32_t place = start_of(m->sample_ends, sample); place < m->sample_ends[sample]; place++) {
        const uint32_t unit = m->study.scheme == ISORAND_PAIRINGS && variable == 0 ? place : run->indices[place];
        for (size_t row = first_row_of(m, unit); row < first_row_of(m, unit + 1); row++)
            values[count++] = o->x[variable][row] + 0.0;
    }
    return count;
}

static void sum_slowly(slow_run *run, const outcome *o, const reading *r)
{
    const model *m = run->m;
    double *x = run->values, *y = x + (size_t)m->units * m->largest_unit;
    memset(run->space.moments, 0, (size_t)m->samples * m->terms * r->width * sizeof(uint64_t));
    for (size_t sample = 0; sample < m->samples; sample++) {
        uint64_t *terms = run->space.moments + sample * m->terms * r->width;
        for (size_t a = 0; a < m->variables; a++) {
            const size_t count = run->space.counts[sample] = write_out(run, o, sample, a, x);
            for (size_t i = 0; i < count; i++)
                isorand_oracle_add_product(terms + a * r->width, r->width, isorand_integer_of(m, r, a, x[i]),
                                           (isorand_scaled){1, 0});
            for (size_t b = a; b < m->variables && m->terms > m->variables; b++) {
                write_out(run, o, sample, b, y);
                for (size_t i = 0; i < count; i++)
                    isorand_oracle_add_product(terms + product_term(m, a, b) * r->width, r->width,
                                               isorand_integer_of(m, r, a, x[i]), isorand_integer_of(m, r, b, y[i]));
            }
        }
    }
}

static void judge_outcome(slow_run *run, const outcome *o, double *values, isorand_tally *tallies)
{
    const model *m = run->m;
    if (o->missing) {
        judge_missing(m, values, tallies);
    } else if (m->lists > 0) {
        bracket brackets[2];
        for (size_t list = 0; list < m->lists; list++) {
            const size_t count =
                write_out(run, o, m->samples == 2 ? list : 0, m->variables == 2 ? list : 0, run->values);
            const uint64_t rank = isorand_rank_of(m, count);
            isorand_oracle_sort(run->values, count);
            brackets[list] =
                isorand_bracket(m, count, run->values[rank], run->values[isorand_min(rank + 1, count - 1)]);
        }
        judge_brackets(m, o, brackets, values, tallies);
    } else {
        int verdict = 0;
        double own[MAX_VARIABLES];
        if (o->decimal.width) {
            sum_slowly(run, o, &o->decimal);
            verdict = isorand_judge_moments(m, o, &o->decimal, NULL, &run->space, NULL);
        }
        sum_slowly(run, o, &o->binary);
        values = values_for(m, o, values, own);
        tally_sums(m, o, verdict, isorand_judge_moments(m, o, &o->binary, NULL, &run->space, values), values, tallies);
    }
}

isorand_status isorand_run_slowly(model *m, uint64_t first, uint64_t count, double *values, isorand_tally *tallies)
{
    slow_run run = {.space.weights = count_indices, .m = m};
    TRY(isorand_make_workspace(m, &run.space));
    GRAB(m, run.indices, m->units);
    GRAB(m, run.weights, m->units);
    GRAB(m, run.values, 2 * (size_t)m->units * m->largest_unit);
    const uint64_t per_report = isorand_div_up(1 << 18, (uint64_t)m->rows * m->outcome_count);
    for (uint64_t done = 0; done < count; done++) {
        if (done % per_report == 0)
            TRY(report_progress(m, done, count));
        if (m->study.flags & ISORAND_ENUMERATE)
            isorand_arrangement(m, first + done, run.indices);
        else
            TRY(isorand_oracle_indices(&m->study, m->segment_ends, m->units, first + done, run.indices));
        for (size_t j = 0; j < m->outcome_count; j++)
            judge_outcome(&run, &m->outcomes[j],
                          values ? values + (done * m->outcome_count + j) * m->per_outcome : NULL,
                          tallies + j * m->per_outcome);
    }
    return ISORAND_OK;
}
