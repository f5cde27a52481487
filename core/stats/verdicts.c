/* Judges the records that a device made for a batch of replicates, outcome by outcome. */
#include "judge.h"

static void judge_orders(const model *m, const outcome *o, const isorand_order *orders, const record_batch *batch)
{
    const isorand_resample_job *job = &m->design.job;
    for (size_t j = 0; j < batch->count; j++) {
        const uint64_t *record = batch->records + j * isorand_record_words(job);
        const uint64_t *places = record + (size_t)job->bins * job->lanes + (orders - m->design.orders);
        bracket brackets[2];
        for (size_t list = 0; list < m->lists; list++) {
            const uint64_t total =
                orders[list].weight ? orders[list].weight : record[(size_t)orders[list].bin * job->lanes];
            brackets[list] = isorand_bracket(m, total, o->sorted[list][isorand_low(places[list])],
                                             o->sorted[list][isorand_high(places[list])]);
        }
        judge_brackets(m, o, brackets, batch->values ? batch->values + j * m->outcome_count : NULL, batch->tallies);
    }
}

static void judge_exactly(const model *m, const outcome *o, const record_batch *batch, size_t j, workspace *space)
{
    const uint64_t *record = batch->records + j * isorand_record_words(&m->design.job);
    double own[MAX_VARIABLES];
    double *values =
        values_for(m, o, batch->values ? batch->values + j * m->outcome_count * m->per_outcome : NULL, own);
    space->replicate = batch->first + j;
    const int decimal = o->decimal.width ? isorand_judge_moments(m, o, &o->decimal, record, space, NULL) : 0;
    const int binary = values || !o->decimal.width ? isorand_judge_moments(m, o, &o->binary, record, space, values) : 0;
    tally_sums(m, o, decimal, binary, values, batch->tallies);
}

/* The loop that can estimate this outcome, if there is one: its sums must fit doubles, and stay clear of their ends. */
static isorand_estimate_loop *choose_estimate(const model *m, const outcome *o, const isorand_isa *isa,
                                              isorand_estimate *e)
{
    const reading *r = &o->binary;
    const isorand_statistic t = m->study.statistic;
    if ((t != ISORAND_MEAN && t != ISORAND_PEARSON) || !is_bootstrap(m) || m->unit_starts || m->units >> 20 ||
        r->width > 4 || r->exponents[0] < -900 || r->exponents[0] > 700)
        return NULL;
    *e = (isorand_estimate){
        isorand_record_words(&m->design.job), r->limbs, m->units, {0}, far_value(1, r->exponents[0])};
    for (size_t v = 0; v < m->variables; v++)
        e->largest[v] = far_value(1, (int)r->bits[v]);
    return t == ISORAND_MEAN ? isa->estimate->means : isa->estimate->correlations;
}

/* No rule ties a replicate that is this far from the observed value, so an estimate settles it. */
static void judge_sums(const model *m, const outcome *o, const isorand_isa *isa, const record_batch *batch,
                       workspace *space)
{
    isorand_estimate e;
    isorand_estimate_loop *estimate = choose_estimate(m, o, isa, &e);
    const double observed = o->observed[0];
    const double far = o->rule == ISORAND_TIES_TOLERANCE ? 0x1p-44 * fabs(observed) : 16 * tie_epsilon(m) * o->largest;
    for (size_t j = 0; !estimate && j < batch->count; j++)
        judge_exactly(m, o, batch, j, space);
    for (size_t first = 0; estimate && first < batch->count; first += ISORAND_ESTIMATED) {
        const size_t count = isorand_min(batch->count - first, ISORAND_ESTIMATED);
        double values[ISORAND_ESTIMATED];
        uint64_t settled = 0, less = 0;
        estimate(&e, batch->records + first * e.words + o->binary.first_lane, count, values);
        for (size_t j = 0; j < count; j++) {
            if (!(fabs(values[j] - observed) > far)) {
                judge_exactly(m, o, batch, first + j, space);
                continue;
            }
            if (batch->values)
                batch->values[(first + j) * m->outcome_count] = values[j];
            settled++;
            less += values[j] < observed;
        }
        batch->tallies->less += less;
        batch->tallies->greater += settled - less;
    }
}

void isorand_judge_records(const model *m, const isorand_isa *isa, record_batch batch, workspace *space)
{
    const isorand_order *orders = m->design.orders;
    for (const outcome *o = m->outcomes; o < m->outcomes + m->outcome_count; o++) {
        for (size_t j = 0; o->missing && j < batch.count; j++)
            judge_missing(m, batch.values ? batch.values + j * m->outcome_count * m->per_outcome : NULL, batch.tallies);
        if (!o->missing && m->lists > 0)
            judge_orders(m, o, orders, &batch), orders += m->lists;
        else if (!o->missing)
            judge_sums(m, o, isa, &batch, space);
        batch.values = batch.values ? batch.values + m->per_outcome : NULL;
        batch.tallies += m->per_outcome;
    }
}
