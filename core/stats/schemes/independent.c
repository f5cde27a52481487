/* The permutation test of independent groups: units move between the groups, which keep their sizes. */
#include "core/stats/panel.h"

/* Of two groups only the first is summed, since the second has the rest. */
static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    job->draw = draws->frame.groups == 2 ? DRAW_SPLIT : DRAW_GROUPS;
    job->bins = draws->frame.groups == 2 ? 1 : draws->frame.groups;
}

static dealing dealing_of(const frame *f)
{
    return (dealing){f->units, f->groups, f->group_ends, NULL};
}

static uint64_t count_arrangements(const isorand_draws *draws, double *log10_count)
{
    return isorand_count_dealings(dealing_of(&draws->frame), 1, log10_count);
}

static uint32_t smaller_group(const frame *f)
{
    return size_of(f->group_ends, 1) < size_of(f->group_ends, 0);
}

/* Two groups go in the lexicographic order of the smaller one's members. */
static void arrange(const isorand_draws *draws, uint64_t rank, uint32_t *indices)
{
    const frame *f = &draws->frame;
    if (f->groups > 2) {
        isorand_deal_units(dealing_of(f), draws->arrangements, rank, indices);
        return;
    }
    const uint32_t small = smaller_group(f);
    uint32_t *members = indices + start_of(f->group_ends, small), *others = indices + start_of(f->group_ends, !small);
    for (uint32_t unit = 0, wanted = size_of(f->group_ends, small); unit < f->units; unit++) {
        const uint64_t with_unit = wanted > 0 ? isorand_choose(f->units - unit - 1, wanted - 1) : 0;
        if (rank < with_unit)
            *members++ = unit, wanted--;
        else
            *others++ = unit, rank -= with_unit;
    }
}

static void step(const isorand_draws *draws, const isorand_design *d, uint64_t rank, uint32_t *indices,
                 uint8_t *weights, uint64_t *sums)
{
    const frame *f = &draws->frame;
    const uint32_t small = smaller_group(f), size = size_of(f->group_ends, small);
    uint32_t *members = indices + start_of(f->group_ends, small), moved = size - 1;
    (void)rank;
    while (members[moved] == f->units - size + moved)
        moved--;
    for (uint32_t j = moved; j < size; j++)
        flip_unit(d, members[j], weights, sums);
    for (uint32_t j = moved, unit = members[moved] + 1; j < size; j++)
        flip_unit(d, members[j] = unit++, weights, sums);
}

double isorand_independent_spread(const column_set *set)
{
    const frame *f = frame_of(set);
    const double scale = safe_scale(set->largest), mean = scaled_mean(set, 0, f->rows, scale);
    double squares = 0;
    for (size_t row = 0; row < f->rows; row++)
        squares += (scaled_value(set, row, scale) - mean) * (scaled_value(set, row, scale) - mean);
    return sqrt(squares / (f->rows - 1) * (1 / (double)f->group_rows[0] + 1 / (double)f->group_rows[1])) / scale;
}

static isorand_status write_entries(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *scratch, int64_t *entries)
{
    const uint64_t n = draws->frame.units;
    const isorand_array array = {.op = ISORAND_PERMUTATION, .dtype = ISORAND_I64, .sample_size = n};
    if (!draws->is_exact)
        return isorand_draws_window(dev, draws, array, first * n, count * n, entries);
    for (uint64_t rank = first; rank < first + count; rank++) {
        arrange(draws, rank, scratch);
        for (size_t i = 0; i < n; i++)
            *entries++ = scratch[i];
    }
    return ISORAND_OK;
}

const scheme_def isorand_scheme_independent = {
    .title = "an independent permutation test",
    .moves = "rows move between the groups",
    .role = FOR_INDEPENDENT,
    .tables = ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS,
    .is_test = true,
    .takes_clusters = true,
    .with_strata = &isorand_scheme_stratified,
    .plan = plan,
    .oracle = isorand_oracle_permutation,
    .exact = &(const enumerator){count_arrangements, arrange, step},
    .mean_spread = isorand_independent_spread,
    .write_entries = write_entries,
};
