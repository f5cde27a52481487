/* From a bootstrap's replicates to its standard error, bias and interval. */
#include <float.h>
#include <isorand/element/xoshiro.h>

#include "results.h"
#include "statistic.h"

/* Moves the values below `bound` to the front, with no branch on them, and returns how many there are. */
static size_t partition(double *x, size_t count, double bound)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = x[i];
        x[i] = x[below];
        x[below] = value;
        below += value < bound;
    }
    return below;
}

/* Moves the k-th smallest to place k, with no larger one before it. */
static void select_kth(double *x, size_t count, size_t k)
{
    for (uint64_t random = count; count > 1;) {
        const double pivot = x[isorand_mul_high(isorand_splitmix_next(&random), count)];
        size_t below = partition(x, count, pivot);
        /* A discrete statistic has many equal values, which must be set apart to get any further. */
        if (below == 0 && (pivot == HUGE_VAL || k < (below = partition(x, count, nextafter(pivot, HUGE_VAL)))))
            return;
        count = k < below ? below : count - below;
        if (k >= below)
            x += below, k -= below;
    }
}

/* Where places k and k + 1 of the sorted values lie in a tail, moves a little more than that tail to the front, by a
 * bound from a sample (Floyd and Rivest, 1975). Returns how many values are left to search, and their own k. */
static size_t narrow_to_tail(const isorand_column_loops *loops, double *x, size_t count, size_t *k)
{
    const size_t samples = isorand_min(count / 8, 256), depth = isorand_min(*k + 2, count - *k);
    if (samples < 32 || depth > count / 8)
        return count;
    const double expected = (double)(depth * samples) / (double)count;
    const size_t rank = (size_t)(expected + 2 * sqrt(expected) + 1);
    const bool is_upper = *k > count / 2;
    double *sample = x + count - samples; /* an earlier search has reordered the front */
    select_kth(sample, samples, is_upper ? samples - 1 - rank : rank);
    const size_t found = loops->gather_between(x, count,
                                               is_upper ? (isorand_range){sample[samples - 1 - rank], HUGE_VAL}
                                                        : (isorand_range){-HUGE_VAL, sample[rank]});
    if (found < depth)
        return count;
    *k -= is_upper ? count - found : 0;
    return found;
}

/* Hyndman and Fan's type 7. Next to an infinite replicate it is infinite. */
static double quantile(const interval_options *how, double *x, size_t count, double p)
{
    const double place = (double)(count - 1) * p;
    size_t k = (size_t)place;
    const double share = place - (double)k;
    count = narrow_to_tail(how->loops, x, count, &k);
    select_kth(x, count, k);
    double next = k + 1 < count ? x[k + 1] : x[k];
    for (size_t i = k + 1; i < count; i++)
        next = x[i] < next ? x[i] : next;
    if (isfinite(next - x[k]))
        return x[k] + share * (next - x[k]);
    return share == 0 || isinf(x[k]) ? x[k] : (1 - share) * x[k] + share * next;
}

size_t isorand_copy_valid(const double *values, size_t step, uint64_t count, double *valid)
{
    if (step == 1 && !isnan(isorand_isa_at(0)->column->add_up(values, count).sizes)) {
        memmove(valid, values, count * sizeof *valid);
        return count;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i * step]))
            valid[kept++] = values[i * step];
    return kept;
}

typedef struct {
    double mean_offset, deviation;
} moments;

/* Two passes over finite values around a centre, scaled so that neither differences nor squares leave the range. */
static moments moments_around(double centre, isorand_range range, const double *x, size_t count)
{
    const double largest = fmax(fabs(range.least - centre), fabs(range.most - centre));
    double sum = 0, squares = 0;
    const double scale = safe_scale(largest), before = fmin(scale, 1), after = fmax(scale, 1);
    centre *= before;
    for (size_t i = 0; i < count; i++)
        sum += (x[i] * before - centre) * after;
    const double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += ((x[i] * before - centre) * after - mean) * ((x[i] * before - centre) * after - mean);
    return (moments){mean / scale, count > 1 ? sqrt(squares / (double)(count - 1)) / scale : (double)NAN};
}

double isorand_finite_spread(double *valid, size_t count)
{
    const size_t below_infinity = partition(valid, count, HUGE_VAL),
                 lowest = partition(valid, below_infinity, -DBL_MAX);
    const double *finite = valid + lowest;
    count = below_infinity - lowest;
    return count > 1
               ? moments_around(*finite, isorand_isa_at(0)->column->find_range(finite, count), finite, count).deviation
               : 0;
}

static void find_error_and_bias(const interval_options *how, const double *x, size_t count, result *r)
{
    const isorand_range range = how->loops->find_range(x, count);
    const bool rises = range.most == HUGE_VAL, falls = range.least == -HUGE_VAL;
    const moments m = rises || falls ? (moments){(rises ? HUGE_VAL : 0) - (falls ? HUGE_VAL : 0), HUGE_VAL}
                                     : moments_around(r->statistic, range, x, count);
    r->flags |= rises || falls ? ISORAND_INFINITE_REPLICATES : 0;
    r->bias = m.mean_offset;
    r->standard_error = m.deviation;
}

/* A denominator that reaches 0 gives a ratio the tails of a Cauchy distribution. Nine in ten replicates then lie within
 * half a standard error, where for a normal one it would be four. */
static bool is_unstable(const double *x, size_t count, const result *r)
{
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        near += fabs(x[i] - r->statistic) < r->standard_error / 2;
    return isfinite(r->standard_error) && 10 * near > 9 * count;
}

/* The replicates of N units in H segments have a variance too small by (N - H) / N, and it is itself only an estimate,
 * of N - H degrees of freedom. Groups of unequal sizes are combined by Welch and Satterthwaite's rule, as if all their
 * units varied alike; for one group, or groups of one size, that changes nothing. */
static void find_expansion(const frame *f, interval_options *how)
{
    double wanted = 0, drawn = 0, uncertainty = 0;
    for (uint32_t group = 0, segment = 0; group < f->groups; group++) {
        const double units = size_of(f->group_ends, group);
        double degrees = units;
        for (; segment < f->segments && f->segment_ends[segment] <= f->group_ends[group]; segment++)
            degrees--;
        if (degrees == 0) {
            how->error_factor = how->width_factor = (double)NAN;
            return;
        }
        wanted += 1 / units;
        drawn += degrees / (units * units);
        uncertainty += 1 / (units * units * degrees);
    }
    const uint32_t degrees = (uint32_t)(wanted * wanted / uncertainty + 1e-6);
    how->error_factor = sqrt(wanted / drawn);
    how->width_factor = how->error_factor * (how->z != 0 ? isorand_t_quantile(how->alpha, degrees) / how->z : 1);
}

interval_options isorand_interval_options(const isorand_draws *draws)
{
    const settings *s = draws->settings;
    const double alpha = (1 - s->confidence_level) / (s->alternative == ISORAND_TWO_SIDED ? 2 : 1);
    interval_options how = {
        s->method, s->alternative, alpha, isorand_normal_quantile(alpha), 1, 1, .loops = isorand_isa_at(0)->column};
    how.flags = s->scheme->interval_flags ? s->scheme->interval_flags(draws) : 0;
    how.divides = s->definition && s->definition->divides && s->definition->divides(s);
    if (s->method == ISORAND_EXPANDED)
        find_expansion(&draws->frame, &how);
    return how;
}

static bool is_accelerated(const interval_options *how)
{
    return how->method == ISORAND_BCA || how->method == ISORAND_EXPANDED;
}

static double end_of(const interval_options *how, bool is_upper, double *x, size_t count, result *r)
{
    double level = is_upper != (how->method == ISORAND_BASIC) ? 1 - how->alpha : how->alpha;
    if (is_accelerated(how)) {
        const double z0 = r->bias_correction, shifted = z0 + (is_upper ? -how->z : how->z),
                     bottom = 1 - r->acceleration * shifted;
        if (!isfinite(z0) || !(bottom > 0)) {
            r->flags |= ISORAND_BCA_UNDEFINED;
            return (double)NAN;
        }
        level = isorand_normal_cdf(z0 + shifted / bottom);
    }
    /* The slack keeps a level such as 1 - 0.975 from falling short by rounding. */
    if (fmin(level, 1 - level) * (double)(count + 1) < 1 - 1e-9)
        r->flags |= ISORAND_EXTREME_QUANTILE;
    const double q = quantile(how, x, count, level), t = r->statistic;
    if (how->method == ISORAND_BASIC)
        return isfinite(2 * t) ? 2 * t - q : t + (t - q);
    return how->method == ISORAND_EXPANDED ? t + how->width_factor * (q - t) : q;
}

void isorand_finish_interval(const interval_options *how, double *valid, isorand_tally tally, bool is_flat, result *r)
{
    const size_t count = tally.less + tally.tied + tally.greater;
    r->n_invalid = tally.invalid;
    r->n_resamples = count + tally.invalid;
    r->flags = !isfinite(r->statistic)    ? ISORAND_UNDEFINED_STATISTIC
               : count < tally.invalid    ? ISORAND_INVALID_REPLICATES | ISORAND_MOSTLY_INVALID
               : isnan(how->error_factor) ? ISORAND_TOO_FEW_UNITS
                                          : 0;
    if (r->flags)
        return;
    r->flags = how->flags | (tally.invalid > 0 ? ISORAND_INVALID_REPLICATES : 0);
    r->bias_correction = isorand_normal_quantile(((double)tally.less + (double)tally.tied / 2) / (double)count);
    if (tally.tied == count) {
        r->flags |= ISORAND_DEGENERATE;
        r->standard_error = r->bias = 0;
        r->low = r->high = r->statistic;
    } else {
        r->flags |= is_flat && is_accelerated(how) ? ISORAND_ZERO_JACKKNIFE_VARIANCE : 0;
        find_error_and_bias(how, valid, count, r);
        r->flags |= how->divides && is_unstable(valid, count, r) ? ISORAND_UNSTABLE_RATIO : 0;
        r->standard_error *= how->error_factor;
        if (how->alternative != ISORAND_LESS)
            r->low = end_of(how, false, valid, count, r);
        if (how->alternative != ISORAND_GREATER)
            r->high = end_of(how, true, valid, count, r);
        if (r->flags & ISORAND_BCA_UNDEFINED)
            r->low = r->high = (double)NAN;
    }
    r->low = how->alternative == ISORAND_LESS ? -HUGE_VAL : r->low;
    r->high = how->alternative == ISORAND_GREATER ? HUGE_VAL : r->high;
}

void isorand_studentize(const interval_options *how, const double *values, const double *errors, size_t step,
                        uint64_t count, double observed_error, double *pivots, result *r)
{
    size_t valid = 0;
    if (isnan(r->standard_error) || r->flags & ISORAND_DEGENERATE)
        return;
    for (size_t i = 0; i < count; i++) {
        const double change = values[i * step] - r->statistic;
        pivots[valid] = change == 0 || isinf(change) ? change : change / errors[i * step];
        valid += isnan(pivots[valid]) ? 0 : 1;
    }
    r->flags |= valid < count ? ISORAND_INVALID_REPLICATES : 0;
    r->flags |= 2 * valid < count || !(observed_error > 0) ? ISORAND_MOSTLY_INVALID : 0;
    r->n_invalid = count - valid;
    const bool has_ends = !(r->flags & ISORAND_MOSTLY_INVALID);
    if (how->alternative != ISORAND_LESS)
        r->low = has_ends ? r->statistic - quantile(how, pivots, valid, 1 - how->alpha) * observed_error : (double)NAN;
    if (how->alternative != ISORAND_GREATER)
        r->high = has_ends ? r->statistic - quantile(how, pivots, valid, how->alpha) * observed_error : (double)NAN;
    if ((how->alternative != ISORAND_LESS && isinf(r->low)) || (how->alternative != ISORAND_GREATER && isinf(r->high)))
        r->flags |= ISORAND_UNBOUNDED_INTERVAL;
}
