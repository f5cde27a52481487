/* The permutation test of independent groups within strata: units move between the groups, but only inside a stratum.
 */
#include <stdlib.h>

#include "backend/weights/strata.h"
#include "core/stats/panel.h"

typedef struct {
    double rows, first_rows, sum, squares;
} stratum_sums;

/* Whether the replicates of the first group's sum centre more than their standard deviation away from its share of the
 * whole. `sums` has zeros for every label, and is left so. */
static bool is_confounded(const isorand_table *t, const double *x, stratum_sums *sums)
{
    double origin = (double)NAN, expected = 0, variance = 0;
    stratum_sums all = {0, 0, 0, 0};
    for (size_t row = 0; row < t->rows; row++) {
        if (isnan(x[row]) || t->strata[row] >= t->rows)
            continue;
        stratum_sums *s = &sums[t->strata[row]];
        origin = isnan(origin) ? x[row] : origin;
        *s = (stratum_sums){s->rows + 1, s->first_rows + (t->group[row] == 0), s->sum + (x[row] - origin),
                            s->squares + (x[row] - origin) * (x[row] - origin)};
    }
    for (stratum_sums *s = sums; s < sums + t->rows; *s++ = (stratum_sums){0, 0, 0, 0}) {
        if (s->rows == 0)
            continue;
        all = (stratum_sums){all.rows + s->rows, all.first_rows + s->first_rows, all.sum + s->sum, 0};
        expected += s->first_rows * s->sum / s->rows;
        variance += s->first_rows * (s->rows - s->first_rows) / (s->rows * fmax(s->rows - 1, 1)) *
                    (s->squares - s->sum * s->sum / s->rows);
    }
    const double shift = expected - all.first_rows * all.sum / all.rows;
    return shift * shift > variance && fabs(shift) > 0x1p-30 * fabs(expected);
}

/* Strata that differ both in their values and in the groups' shares move the replicates off 0. */
static isorand_status settle(settings *s, const isorand_table *table)
{
    if (s->adjust != ADJUST_MAX_T || s->alternative != ISORAND_TWO_SIDED || !table->columns || !table->group)
        return ISORAND_OK;
    stratum_sums *sums = calloc(table->rows + 1, sizeof *sums);
    if (!sums)
        return fail(ISORAND_ENOMEM, "out of memory for the strata of %" PRIu64 " rows", table->rows);
    uint32_t column = 0;
    while (column < table->column_count && !is_confounded(table, table->columns[column], sums))
        column++;
    free(sums);
    return column == table->column_count
               ? ISORAND_OK
               : fail(ISORAND_EINVAL,
                      "a two-sided max-T needs replicates that centre on 0, and those of column %u do not, because the "
                      "strata differ both in its values and in the groups' shares; subtract each stratum's mean from "
                      "every column first, or adjust by bh",
                      column + 1);
}

static isorand_status prepare(isorand_draws *draws, const isorand_table *table, arena *memory)
{
    const frame *f = &draws->frame;
    uint32_t *rule, *ranks;
    draws->rule_data_count = 2 * (uint64_t)f->units + f->strata + 2;
    ARENA_ALLOC(memory, rule, draws->rule_data_count + 1);
    TRY(isorand_rank_labels(f, memory, table->strata, table->rows, "stratum", &ranks, &rule[0]));
    uint32_t *of_unit = rule + 1, *places = of_unit + f->units, *starts = places + f->units;
    for (uint32_t unit = 0; unit < f->units; unit++)
        starts[(of_unit[unit] = ranks[table_row_of(f, unit)]) + 2]++;
    for (size_t stratum = 0; stratum < f->strata; stratum++)
        starts[stratum + 2] += starts[stratum + 1];
    for (uint32_t unit = 0; unit < f->units; unit++)
        places[starts[of_unit[unit] + 1]++] = unit;
    draws->rule_data = rule;
    if (f->segments == f->strata && f->groups > 1)
        return fail(ISORAND_EINVAL, "no stratum has rows of more than one group, so none can move");
    return ISORAND_OK;
}

static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    job->draw = draws->frame.groups == 2 ? DRAW_STRATA_SPLIT : DRAW_STRATA_GROUPS;
    job->bins = draws->frame.groups == 2 ? 1 : draws->frame.groups;
}

/* A stratum's places, as a dealing among the groups that have any. `ends` has room for all groups. */
static dealing dealing_of(const frame *f, isorand_strata strata, uint32_t stratum, uint32_t *ends)
{
    const uint32_t *places = strata.places + strata.starts[stratum];
    dealing d = {strata.starts[stratum + 1] - strata.starts[stratum], 0, ends, NULL};
    for (uint32_t j = 0, group = 0; j < d.units; ends[d.groups - 1] = ++j) {
        d.groups += j == 0 || places[j] >= f->group_ends[group];
        while (places[j] >= f->group_ends[group])
            group++;
    }
    return d;
}

static uint64_t count_arrangements(const isorand_draws *draws, double *log10_count)
{
    const isorand_strata strata = isorand_strata_of(draws->rule_data, draws->frame.units);
    uint32_t ends[MAX_GROUPS];
    uint64_t count = 1;
    *log10_count = 0;
    for (uint32_t stratum = 0; stratum < strata.count; stratum++) {
        double log10_own;
        if (__builtin_mul_overflow(
                count, isorand_count_dealings(dealing_of(&draws->frame, strata, stratum, ends), 1, &log10_own), &count))
            count = UINT64_MAX;
        *log10_count += log10_own;
    }
    return count;
}

/* A rank has a digit for each stratum. */
static void arrange(const isorand_draws *draws, uint64_t rank, uint32_t *indices)
{
    const isorand_strata strata = isorand_strata_of(draws->rule_data, draws->frame.units);
    uint32_t ends[MAX_GROUPS];
    for (uint32_t stratum = 0; stratum < strata.count; stratum++) {
        dealing d = dealing_of(&draws->frame, strata, stratum, ends);
        const uint64_t count = isorand_count_dealings(d, 1, NULL);
        d.places = strata.places + strata.starts[stratum];
        isorand_deal_units(d, count, rank % count, indices);
        rank /= count;
    }
}

static isorand_status write_entries(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *indices, int64_t *entries)
{
    const uint32_t units = draws->frame.units;
    uint32_t *spare = malloc(2 * (size_t)units * sizeof *spare);
    isorand_status status = spare ? ISORAND_OK : fail(ISORAND_ENOMEM, "out of memory for %u units", units);
    for (uint64_t r = first; r < first + count && status == ISORAND_OK; r++) {
        if (draws->is_exact)
            arrange(draws, r, indices);
        else if ((status = isorand_write_orders(dev, draws, r, 1, units, indices)) == ISORAND_OK)
            isorand_deal_within_strata(draws->rule_data, units, spare, indices);
        for (size_t i = 0; i < units && status == ISORAND_OK; i++)
            *entries++ = indices[i];
    }
    free(spare);
    return status;
}

const scheme_def isorand_scheme_stratified = {
    .title = "a stratified permutation test",
    .moves = "rows move between the groups, inside their strata",
    .role = FOR_INDEPENDENT,
    .tables = ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS,
    .is_test = true,
    .takes_clusters = true,
    .takes_strata = true,
    .settle = settle,
    .prepare = prepare,
    .plan = plan,
    .oracle = isorand_oracle_stratified,
    .exact = &(const enumerator){count_arrangements, arrange, NULL},
    .mean_spread = isorand_independent_spread,
    .write_entries = write_entries,
};
