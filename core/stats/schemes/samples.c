/* The permutation test of paired samples: values swap within rows, and a lone column swaps with its negative.
 * The two columns are stacked as two groups, so pair i is units i and n + i. An exact test counts swaps in binary. */
#include "core/stats/statistic.h"

static uint32_t pairs_of(const isorand_draws *draws)
{
    return draws->frame.units / draws->frame.copies;
}

static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    (void)draws;
    job->draw = DRAW_SWAPS;
    job->bins = 1;
}

static uint64_t count_arrangements(const isorand_draws *draws, double *log10_count)
{
    const uint32_t columns = (uint32_t)isorand_max(draws->own_columns, 2);
    return isorand_count_dealings((dealing){columns, columns, NULL, NULL}, pairs_of(draws), log10_count);
}

static void arrange(const isorand_draws *draws, uint64_t rank, uint32_t *indices)
{
    for (uint32_t i = 0, pairs = pairs_of(draws); i < pairs; i++) {
        indices[i] = rank >> i & 1 ? pairs + i : i;
        indices[pairs + i] = rank >> i & 1 ? i : pairs + i;
    }
}

static void step(const isorand_draws *draws, const isorand_design *d, uint64_t rank, uint32_t *indices,
                 uint8_t *weights, uint64_t *sums)
{
    (void)draws, (void)indices;
    for (uint32_t pair = 0; (rank ^ (rank + 1)) >> pair; pair++) {
        flip_unit(d, pair, weights, sums);
        flip_unit(d, d->job.chosen + pair, weights, sums);
    }
}

static double mean_spread(const column_set *set)
{
    const size_t pairs = frame_of(set)->rows / 2;
    const double scale = safe_scale(set->largest);
    double squares = 0;
    for (size_t i = 0; i < pairs; i++) {
        const double difference = scaled_value(set, i, scale) - scaled_value(set, pairs + i, scale);
        squares += difference * difference;
    }
    return sqrt(squares) / (double)pairs / (statistic_of(set)->tables == ISORAND_ONE_SAMPLE ? 2 : 1) / scale;
}

/* An exact test has at most 33 pairs, and its rank's bits say which of them swap. */
static isorand_status swap_pairs(isorand_device *dev, const isorand_draws *draws, uint64_t r, uint32_t *words,
                                 int64_t *entries)
{
    const uint64_t pairs = pairs_of(draws), count = isorand_div_up(pairs, 32);
    words[0] = isorand_low(r);
    words[1] = isorand_high(r);
    if (!draws->is_exact)
        TRY(isorand_draws_window(dev, draws, (isorand_array){.op = ISORAND_BITS, .dtype = ISORAND_U32}, r * count,
                                 count, words));
    for (uint64_t i = 0; i < pairs; i++) {
        const uint64_t shift = (words[i / 32] >> i % 32 & 1) * pairs;
        entries[i] = (int64_t)(i + shift);
        entries[pairs + i] = (int64_t)(pairs + i - shift);
    }
    return ISORAND_OK;
}

/* More than two columns take a permutation for each row. */
static isorand_status reorder_rows(isorand_device *dev, const isorand_draws *draws, uint64_t r, uint32_t *orders,
                                   int64_t *entries)
{
    const int64_t rows = pairs_of(draws), columns = draws->own_columns;
    TRY(isorand_write_orders(dev, draws, r, pairs_of(draws), draws->own_columns, orders));
    for (int64_t c = 0; c < columns; c++)
        for (int64_t i = 0; i < rows; i++)
            *entries++ = orders[i * columns + c] * rows + i;
    return ISORAND_OK;
}

static isorand_status write_entries(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *scratch, int64_t *entries)
{
    for (uint64_t r = first; r < first + count; r++, entries += entries_of(draws))
        TRY((draws->own_columns > 2 ? reorder_rows : swap_pairs)(dev, draws, r, scratch, entries));
    return ISORAND_OK;
}

const scheme_def isorand_scheme_samples = {
    .title = "a permutation test of samples",
    .moves = "values swap within rows",
    .role = FOR_SAMPLES,
    .tables = ISORAND_ONE_SAMPLE | ISORAND_PAIRED,
    .is_test = true,
    .takes_clusters = true,
    .stacks_columns = true,
    .plan = plan,
    .oracle = isorand_oracle_swaps,
    .exact = &(const enumerator){count_arrangements, arrange, step},
    .mean_spread = mean_spread,
    .write_entries = write_entries,
};
