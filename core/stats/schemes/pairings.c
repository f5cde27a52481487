/* The permutation test of pairings: the second column is reordered against the first. A statistic of the caller's own
 * may depend on the order of the rows, so there every column is reordered, as in SciPy. */
#include "core/stats/panel.h"

static dealing orders_of(const isorand_draws *draws)
{
    return (dealing){draws->frame.units, draws->frame.units, NULL, NULL};
}

static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    (void)draws;
    job->draw = DRAW_PAIRINGS;
}

static uint64_t count_arrangements(const isorand_draws *draws, double *log10_count)
{
    return isorand_count_dealings(orders_of(draws), isorand_max(draws->own_columns, 1), log10_count);
}

static void arrange(const isorand_draws *draws, uint64_t rank, uint32_t *indices)
{
    isorand_deal_units(orders_of(draws), draws->arrangements, rank, indices);
}

static isorand_status write_entries(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *orders, int64_t *entries)
{
    const int64_t rows = draws->frame.units;
    for (uint64_t r = first; r < first + count; r++) {
        TRY(isorand_write_orders(dev, draws, r, draws->own_columns, draws->frame.units, orders));
        for (int64_t c = 0; c < draws->own_columns; c++)
            for (int64_t i = 0; i < rows; i++)
                *entries++ = c * rows + orders[c * rows + i];
    }
    return ISORAND_OK;
}

const scheme_def isorand_scheme_pairings = {
    .title = "a permutation test of pairings",
    .moves = "the columns are reordered against each other",
    .role = FOR_PAIRINGS,
    .tables = ISORAND_PAIRED,
    .is_test = true,
    .fixes_first_column = true,
    .plan = plan,
    .oracle = isorand_oracle_permutation,
    .exact = &(const enumerator){count_arrangements, arrange, NULL},
    .write_entries = write_entries,
};
