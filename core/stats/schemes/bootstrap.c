/* The bootstrap: each segment's units are drawn with replacement, as many as it has. */
#include "core/stats/panel.h"

static void plan(const isorand_draws *draws, isorand_resample_job *job)
{
    (void)draws;
    job->draw = DRAW_COUNTS;
}

/* A unit's pull on its group's mean is its sum less the mean for each of its rows. They vary within each segment. */
double isorand_bootstrap_spread(const column_set *set)
{
    const frame *f = frame_of(set);
    const double scale = safe_scale(set->largest);
    double variance = 0;
    for (uint32_t group = 0, segment = 0, unit = 0; group < f->groups; group++) {
        const double rows = (double)f->group_rows[group];
        const double mean = scaled_mean(set, first_row_of(f, unit), first_row_of(f, f->group_ends[group]), scale);
        for (; unit < f->group_ends[group]; segment++) {
            double sum = 0, squares = 0;
            for (; unit < f->segment_ends[segment]; unit++) {
                double pull = 0;
                for (size_t row = first_row_of(f, unit); row < first_row_of(f, unit + 1); row++)
                    pull += scaled_value(set, row, scale) - mean;
                sum += pull;
                squares += pull * pull;
            }
            variance += fmax(0, squares - sum * sum / size_of(f->segment_ends, segment)) / (rows * rows);
        }
    }
    return sqrt(variance) / scale;
}

static isorand_status write_entries(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *scratch, int64_t *entries)
{
    const frame *f = &draws->frame;
    isorand_array draw = {.op = ISORAND_INTEGER, .dtype = ISORAND_I64, .integer.high = f->units};
    (void)scratch;
    if (f->segments == 1)
        return isorand_draws_window(dev, draws, draw, first * f->units, count * f->units, entries);
    for (uint64_t r = first; r < first + count; r++, entries += f->units) {
        for (uint32_t segment = 0; segment < f->segments; segment++) {
            const uint32_t start = start_of(f->segment_ends, segment), end = f->segment_ends[segment];
            draw.integer.high = end - start;
            TRY(isorand_draws_window(dev, draws, draw, r * f->units + start, end - start, entries + start));
            for (uint32_t place = start; place < end && start > 0; place++)
                entries[place] += start;
        }
    }
    return ISORAND_OK;
}

static uint32_t interval_flags(const isorand_draws *draws)
{
    for (size_t segment = 0; segment < draws->frame.segments; segment++)
        if (size_of(draws->frame.segment_ends, segment) == 1)
            return ISORAND_SINGLE_UNIT_STRATA;
    return 0;
}

const scheme_def isorand_scheme_bootstrap = {
    .title = "the bootstrap",
    .role = FOR_BOOTSTRAP,
    .tables = ISORAND_ONE_SAMPLE | ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS | ISORAND_PAIRED,
    .takes_clusters = true,
    .takes_strata = true,
    .plan = plan,
    .oracle = isorand_oracle_bootstrap,
    .mean_spread = isorand_bootstrap_spread,
    .interval_flags = interval_flags,
    .write_entries = write_entries,
};
