/* The block bootstrap of a series: stationary (Politis and Romano, 1994) or circular (Politis and Romano, 1992). */
#include "backend/weights/blocks.h"

#include <strings.h>

#include "core/stats/elementary.h"
#include "core/stats/panel.h"

static double lagged_products(const double *x, size_t count, size_t lag)
{
    double sums[4] = {0, 0, 0, 0};
    for (size_t i = 0; i + lag < count; i++)
        sums[i % 4] += x[i] * x[i + lag];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The lags that matter: twice the first from which several autocorrelations in a row are insignificant.
 * Fills `products` that far. */
static size_t find_window(const double *x, size_t count, size_t quiet_lags, size_t most, double *products)
{
    const double n = (double)count, significant = 2 * sqrt(isorand_log(n) / isorand_log(10) / n);
    size_t window = most, quiet = 0;
    double early = 0, late = 0; /* the squares that a lag leaves out at each end */
    for (size_t lag = 0; lag <= most && (lag <= window || quiet < quiet_lags); lag++) {
        products[lag] = lagged_products(x, count, lag);
        if (quiet == quiet_lags || lag == most || lag + 1 >= count)
            continue;
        early += x[lag] * x[lag];
        late += x[count - 1 - lag] * x[count - 1 - lag];
        quiet = fabs(products[lag]) < significant * sqrt((products[0] - early) * (products[0] - late)) ? quiet + 1 : 0;
        if (quiet == quiet_lags)
            window = isorand_min(2 * isorand_max(lag + 1 - quiet_lags, 1), most);
    }
    return window;
}

/* Politis and White's rule (2004) with the correction of Patton, Politis and White (2009), and the tuning of the Python
 * package arch. `x` is centred. */
static double best_length(const double *x, size_t count, bool is_circular, size_t quiet_lags, size_t most,
                          double *products)
{
    const size_t window = find_window(x, count, quiet_lags, most, products);
    const double n = (double)count;
    double slope = 0, spectrum = products[0];
    for (size_t lag = 1; lag <= window; lag++) {
        const double taper = fmin(1, 2 * (1 - (double)lag / (double)window));
        slope += 2 * taper * (double)lag * products[lag];
        spectrum += 2 * taper * products[lag];
    }
    const double cube = (is_circular ? 1.5 : 1) * (slope / spectrum) * (slope / spectrum) * n;
    return isnan(cube) ? 1 : fmin(isorand_pow(cube, 1.0 / 3), ceil(fmin(3 * sqrt(n), n / 3)));
}

/* Several columns share their blocks, so they take the longest that any of them needs. */
static isorand_status choose_length(settings *s, const isorand_table *table, arena *memory)
{
    double *x, *products;
    ARENA_ALLOC(memory, x, table->rows);
    ARENA_ALLOC(memory, products, (size_t)sqrt((double)table->rows) + 16);
    s->block_length = 1;
    for (size_t c = 0; c < table->column_count; c++) {
        size_t count = 0, digits = 0;
        double largest = 0, mean = 0;
        for (const double *value = table->columns[c]; value < table->columns[c] + table->rows; value++)
            if (!isnan(*value))
                largest = fmax(largest, fabs(x[count++] = *value));
        const int exponent = largest > 0 ? -ilogb(largest) : 0;
        for (size_t i = 0; i < count; i++)
            mean += (x[i] = far_value(x[i], exponent)) / (double)count;
        for (size_t i = 0; i < count; i++)
            x[i] -= mean;
        for (size_t left = count; left >= 10; left /= 10)
            digits++;
        const size_t quiet_lags = isorand_max(digits, 5), most = (size_t)ceil(sqrt((double)count)) + quiet_lags;
        if (count > 1)
            s->block_length = fmax(s->block_length,
                                   best_length(x, count, s->block_type == BLOCKS_CIRCULAR, quiet_lags, most, products));
    }
    s->block_length = s->block_type == BLOCKS_CIRCULAR ? ceil(s->block_length) : s->block_length;
    return ISORAND_OK;
}

static isorand_status settle(settings *s, const isorand_table *table)
{
    char *end;
    if (table->group)
        return fail(ISORAND_EINVAL,
                    "blocks are drawn from one series; pair the columns of several, and give no groups");
    s->method = s->given.method ? s->method : ISORAND_PERCENTILE;
    if (s->method != ISORAND_PERCENTILE && s->method != ISORAND_BASIC)
        return fail(ISORAND_EINVAL,
                    "blocks give percentile or basic intervals; the other methods take the rows as independent");
    if (strcasecmp(s->block, "auto") == 0) {
        arena memory = {NULL, NULL, 0};
        const isorand_status status = table->columns
                                          ? choose_length(s, table, &memory)
                                          : fail(ISORAND_EINVAL, "an automatic block length needs the series' values");
        isorand_arena_release(&memory);
        return status;
    }
    s->block_length = isorand_read_real(s->block, &end);
    if (*end || !(s->block_length >= 1) ||
        (s->block_type == BLOCKS_CIRCULAR && s->block_length != floor(s->block_length)))
        return fail(ISORAND_EINVAL,
                    "%s '%.64s' must be auto or a length of 1 or more, and for circular blocks a whole one",
                    s->given.block, s->block);
    return ISORAND_OK;
}

static isorand_status prepare(isorand_draws *draws, const isorand_table *table, arena *memory)
{
    enum { MOST_POWERS = 31 };
    const settings *s = draws->settings;
    uint32_t *rule, powers = 0;
    (void)table;
    if (s->block_length > draws->frame.units)
        return fail(ISORAND_EINVAL, "a block of %g rows is longer than the series, which has %u", s->block_length,
                    draws->frame.units);
    ARENA_ALLOC(memory, rule, BLOCKS_POWERS + MOST_POWERS);
    uint64_t power = s->block_type == BLOCKS_CIRCULAR ? 0 : (uint64_t)((1 - 1 / s->block_length) * 0x1p64);
    for (; powers < MOST_POWERS && isorand_high(power) > 0; power = isorand_mul_high(power, power))
        rule[BLOCKS_POWERS + powers++] = isorand_high(power);
    rule[BLOCKS_LEAST_LENGTH] = s->block_type == BLOCKS_CIRCULAR ? (uint32_t)s->block_length : 1;
    rule[BLOCKS_POWER_COUNT] = powers;
    draws->rule_data = rule;
    draws->rule_data_count = BLOCKS_POWERS + powers;
    return ISORAND_OK;
}

static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    (void)draws;
    job->draw = DRAW_BLOCKS;
}

static isorand_status write_entries(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *scratch, int64_t *entries)
{
    enum { AT_ONCE = ISORAND_BLOCKS_AT_ONCE };
    const uint32_t units = draws->frame.units;
    const isorand_array bits = {.op = ISORAND_BITS, .dtype = ISORAND_U64};
    uint64_t words[AT_ONCE];
    uint32_t starts[AT_ONCE], lengths[AT_ONCE];
    (void)scratch;
    for (uint64_t r = first; r < first + count; r++) {
        for (uint32_t left = units, done = 0, made; left > 0; done += made) {
            made = (uint32_t)isorand_min((uint64_t)(left / draws->settings->block_length) + 8, AT_ONCE);
            TRY(isorand_draws_window(dev, draws, bits, r * units + done, made, words));
            isorand_isa_at(0)->rules->find_blocks(draws->rule_data, units, words, made, starts, lengths);
            for (size_t j = 0; j < made; j++)
                for (uint32_t unit = starts[j], end = unit + lengths[j]; unit < end && left > 0; unit++, left--)
                    *entries++ = unit < units ? unit : unit - units;
        }
    }
    return ISORAND_OK;
}

/* The replicates' variance falls short by about the share of the series that one block is. */
static uint32_t interval_flags(const isorand_draws *draws)
{
    return 5 * draws->settings->block_length > draws->frame.units ? ISORAND_FEW_BLOCKS : 0;
}

const scheme_def isorand_scheme_blocks = {
    .title = "the block bootstrap",
    .moves = "blocks of neighbouring rows are drawn",
    .role = FOR_BOOTSTRAP,
    .tables = ISORAND_ONE_SAMPLE | ISORAND_PAIRED,
    .settle = settle,
    .prepare = prepare,
    .plan = plan,
    .oracle = isorand_oracle_blocks,
    .mean_spread = isorand_bootstrap_spread,
    .interval_flags = interval_flags,
    .write_entries = write_entries,
};
