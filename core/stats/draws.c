/* A study's draws written out, for a statistic that the caller computes. They are windows of the public streams. */
#include "draws.h"

#include <stdlib.h>

#include "backend/float_mode.h"

static bool is_reordered_in_parts(const isorand_draws *d)
{
    return d->m.study.scheme == ISORAND_PAIRINGS || (d->m.study.scheme == ISORAND_SAMPLES && d->columns > 2);
}

static isorand_status check_groups(const model *m)
{
    const uint32_t least = is_bootstrap(m) ? 2 : 1;
    if (m->study.scheme == ISORAND_INDEPENDENT && m->samples < 2)
        return fail(ISORAND_EINVAL, "an independent permutation test needs two groups or more");
    for (uint32_t s = 0; s < m->samples; s++) {
        const uint32_t size = m->sample_ends[s] - start_of(m->sample_ends, s);
        if (size < least)
            return fail(ISORAND_EINVAL, "sample %u has %u %s%s, and needs at least %u", s + 1, size,
                        m->study.cluster ? "cluster" : "row", size == 1 ? "" : "s", least);
    }
    return ISORAND_OK;
}

static isorand_status count_arrangements(isorand_draws *d)
{
    model *m = &d->m;
    double log10_count = 0;
    if (is_reordered_in_parts(d)) {
        const bool pairings = m->study.scheme == ISORAND_PAIRINGS;
        d->parts = pairings ? (uint32_t)isorand_max(d->columns - 1, 1) : m->rows;
        d->part = (model){.study.scheme = ISORAND_PAIRINGS, .units = pairings ? m->rows : d->columns};
        d->part.arrangements = isorand_count_arrangements(&d->part, &log10_count);
        log10_count *= d->parts;
        m->arrangements = 1;
        for (uint32_t j = 0; j < d->parts && m->arrangements < UINT64_MAX; j++)
            if (__builtin_mul_overflow(m->arrangements, d->part.arrangements, &m->arrangements))
                m->arrangements = UINT64_MAX;
    } else if (!is_bootstrap(m)) {
        m->arrangements = isorand_count_arrangements(m, &log10_count);
    }
    return isorand_check_arrangements(m, log10_count);
}

static ISORAND_NOINLINE isorand_status lay_out(isorand_draws *d, const isorand_study *study, isorand_units *units)
{
    model *m = &d->m;
    const bool by_columns = study->scheme == ISORAND_SAMPLES || study->scheme == ISORAND_PAIRINGS;
    uint32_t *order = NULL;
    TRY(isorand_check_drawing(study));
    if (by_columns && (study->group || study->column_count == 0 || study->column_count > MAX_GROUPS))
        return fail(ISORAND_EINVAL, "a test of samples or pairings takes 1 to %d columns, without groups", MAX_GROUPS);
    *m = (model){.study = *study, .samples = 1, .per_outcome = 1};
    m->study.column_count = 0;
    TRY(isorand_find_units(m, &order));
    TRY(check_groups(m));
    d->columns = !by_columns ? 1 : (uint32_t)isorand_max(study->column_count, study->scheme == ISORAND_SAMPLES ? 2 : 1);
    d->width = (uint64_t)d->columns * m->units;
    TRY(count_arrangements(d));
    *units = (isorand_units){m->units, m->samples,     m->segments,    d->width,        m->arrangements,
                             order,    m->unit_starts, m->sample_ends, m->segment_ends, {0}};
    return ISORAND_OK;
}

isorand_status isorand_draws_open(isorand_draws **draws, const isorand_study *study, isorand_units *units)
{
    if (!draws || !study || !units)
        return fail(ISORAND_EINVAL, "isorand_draws_open was given NULL");
    *draws = calloc(1, sizeof **draws);
    if (!*draws)
        return fail(ISORAND_ENOMEM, "out of memory for a study's draws");
    const isorand_float_mode mode = isorand_enter_default_mode();
    const isorand_status status = lay_out(*draws, study, units);
    isorand_restore_mode(mode);
    if (status != ISORAND_OK) {
        isorand_draws_close(*draws);
        *draws = NULL;
    }
    return status;
}

void isorand_draws_close(isorand_draws *draws)
{
    if (draws)
        isorand_release_model(&draws->m);
    free(draws);
}

static isorand_status window(isorand_device *dev, const model *m, isorand_array array, uint64_t first, uint64_t count,
                             void *out)
{
    array.profile = m->study.profile;
    array.seed = m->study.seed;
    array.substream = m->study.substream;
    return isorand_fill(dev, &array, first, count, isorand_host_mem(out, count * isorand_dtype_size(array.dtype)));
}

static isorand_status resample(isorand_device *dev, const model *m, uint64_t first, uint64_t count, int64_t *entries)
{
    isorand_array draw = {.op = ISORAND_INTEGER, .dtype = ISORAND_I64, .integer.high = m->units};
    if (m->segments == 1)
        return window(dev, m, draw, first * m->units, count * m->units, entries);
    for (uint64_t r = first; r < first + count; r++, entries += m->units) {
        for (uint32_t segment = 0; segment < m->segments; segment++) {
            const uint32_t start = start_of(m->segment_ends, segment), end = m->segment_ends[segment];
            draw.integer.high = end - start;
            TRY(window(dev, m, draw, r * m->units + start, end - start, entries + start));
            for (uint32_t place = start; place < end && start > 0; place++)
                entries[place] += start;
        }
    }
    return ISORAND_OK;
}

/* Permutations [first, first + count) of a model's units: its arrangements in an exact test, and otherwise the
 * stream's. */
static isorand_status permute(isorand_device *dev, const model *m, const model *of, uint64_t first, uint64_t count,
                              uint32_t *scratch, int64_t *entries)
{
    const uint64_t n = of->units;
    if (!(m->study.flags & ISORAND_ENUMERATE))
        return window(dev, m, (isorand_array){.op = ISORAND_PERMUTATION, .dtype = ISORAND_I64, .sample_size = n},
                      first * n, count * n, entries);
    for (uint64_t rank = first; rank < first + count; rank++) {
        isorand_arrangement(of, rank, scratch);
        for (size_t i = 0; i < n; i++)
            *entries++ = scratch[i];
    }
    return ISORAND_OK;
}

/* An exact test has at most 33 pairs, and its rank's bits say which of them swap. */
static isorand_status swap_pairs(isorand_device *dev, const model *m, uint64_t r, uint32_t *words, int64_t *entries)
{
    const uint64_t pairs = m->units, count = isorand_div_up(pairs, 32);
    words[0] = isorand_low(r);
    words[1] = isorand_high(r);
    if (!(m->study.flags & ISORAND_ENUMERATE))
        TRY(window(dev, m, (isorand_array){.op = ISORAND_BITS, .dtype = ISORAND_U32}, r * count, count, words));
    for (uint64_t i = 0; i < pairs; i++) {
        const uint64_t shift = (words[i / 32] >> i % 32 & 1) * pairs;
        entries[i] = (int64_t)(i + shift);
        entries[pairs + i] = (int64_t)(pairs + i - shift);
    }
    return ISORAND_OK;
}

/* An exact test's rank has a digit for each part. A random replicate takes consecutive permutations. */
static isorand_status reorder_parts(isorand_device *dev, const isorand_draws *d, uint64_t r, uint32_t *scratch,
                                    int64_t *orders, int64_t *entries)
{
    const model *m = &d->m;
    const int64_t n = m->rows, k = d->columns;
    if (!(m->study.flags & ISORAND_ENUMERATE))
        TRY(permute(dev, m, &d->part, r * d->parts, d->parts, scratch, orders));
    else
        for (size_t j = 0; j < d->parts; j++, r /= d->part.arrangements)
            TRY(permute(dev, m, &d->part, r % d->part.arrangements, 1, scratch, orders + j * d->part.units));
    const int64_t fixed = k - d->parts;
    for (int64_t c = 0; c < k; c++)
        for (int64_t i = 0; i < n; i++)
            *entries++ = m->study.scheme == ISORAND_SAMPLES ? orders[i * k + c] * n + i
                         : c < fixed                        ? i
                                                            : c * n + orders[(c - fixed) * n + i];
    return ISORAND_OK;
}

isorand_status isorand_draws_fill(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                  int64_t *entries)
{
    if (!dev || !draws || (!entries && count > 0))
        return fail(ISORAND_EINVAL, "isorand_draws_fill was given NULL");
    const model *m = &draws->m;
    const uint64_t limit = m->study.flags & ISORAND_ENUMERATE ? m->arrangements : ISORAND_FIRST_SORT_KEY / draws->width;
    TRY(check_range(first, count, limit));
    if (is_bootstrap(m))
        return resample(dev, m, first, count, entries);
    uint32_t *scratch = calloc(draws->width + 2, sizeof *scratch);
    int64_t *orders = calloc(is_reordered_in_parts(draws) ? draws->width : 1, sizeof *orders);
    isorand_status status = ISORAND_OK;
    if (!scratch || !orders)
        status = fail(ISORAND_ENOMEM, "out of memory for a replicate of %" PRIu64 " entries", draws->width);
    else if (m->study.scheme == ISORAND_INDEPENDENT)
        status = permute(dev, m, m, first, count, scratch, entries);
    else
        for (uint64_t r = first; r < first + count && status == ISORAND_OK; r++, entries += draws->width)
            status = is_reordered_in_parts(draws) ? reorder_parts(dev, draws, r, scratch, orders, entries)
                                                  : swap_pairs(dev, m, r, scratch, entries);
    free(scratch);
    free(orders);
    return status;
}
