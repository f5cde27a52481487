/* The Poisson bootstrap: each unit has an independent weight that depends on its key, and not on the other rows. */
#include "backend/weights/poisson.h"

#include "core/stats/panel.h"
#include "core/stats/results.h"

static isorand_status settle(settings *s, const isorand_table *table)
{
    (void)table;
    s->method = s->given.method ? s->method : ISORAND_PERCENTILE; /* which rows in pieces can have too */
    if (!s->definition)
        return fail(ISORAND_EINVAL, "the Poisson bootstrap takes no function; give a named statistic of sums, or a "
                                    "formula such as sum(a) / sum(b)");
    if (s->method == METHOD_STUDENTIZED)
        return fail(ISORAND_EINVAL,
                    "the Poisson bootstrap gives no studentized interval; choose another method or resampling");
    return ISORAND_OK;
}

static isorand_status prepare(isorand_draws *draws, const isorand_table *table, arena *memory)
{
    const frame *f = &draws->frame;
    const size_t padded = isorand_poisson_padded(f->units);
    const isorand_block key =
        isorand_v1_block((isorand_v1){draws->settings->seed, draws->settings->substream}, ISORAND_POISSON_KEY_BLOCK, 0);
    uint32_t *rule;
    draws->rule_data_count = POISSON_UNIT_KEYS + 2 * padded;
    ARENA_ALLOC(memory, rule, draws->rule_data_count);
    rule[POISSON_KEY_LOW] = key.word[0];
    rule[POISSON_KEY_HIGH] = key.word[1];
    for (uint32_t unit = 0; unit < f->units; unit++) {
        const uint64_t own = key_of_row(table, table_row_of(f, unit));
        rule[POISSON_UNIT_KEYS + unit] = isorand_low(own);
        rule[POISSON_UNIT_KEYS + padded + unit] = isorand_high(own);
    }
    draws->rule_data = rule;
    return ISORAND_OK;
}

static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    (void)draws;
    job->draw = DRAW_POISSON;
}

/* tools/quality/poisson_coverage.py shows where the default interval falls short. */
static uint32_t interval_flags(const isorand_draws *draws)
{
    enum { ENOUGH = 100 };
    bool is_few = false;
    for (size_t group = 0; group < draws->frame.groups; group++)
        is_few |= size_of(draws->frame.group_ends, group) < ENOUGH;
    return is_few && !needs_jackknife(draws->settings) ? ISORAND_FEW_POISSON_UNITS : 0;
}

const scheme_def isorand_scheme_poisson = {
    .title = "the Poisson bootstrap",
    .moves = "each gets a Poisson weight",
    .role = FOR_BOOTSTRAP,
    .tables = ISORAND_ONE_SAMPLE | ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS | ISORAND_PAIRED,
    .takes_clusters = true,
    .most_weight = POISSON_MOST_WEIGHT,
    .settle = settle,
    .prepare = prepare,
    .plan = plan,
    .oracle = isorand_oracle_poisson,
    .interval_flags = interval_flags,
};
