/* A small table is gathered from, draw by draw. Otherwise draws are counted into bytes, which fit a cache where the
 * table does not, and several replicates share each pass over the table. */
#include "resample.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN = 2048,
    CACHED_LIMBS = 1 << 20,
    CACHED_WEIGHTS = 1 << 21,
    BLOCK_LIMBS = 1 << 16,
    NARROW_BYTES = 1 << 19,
    WIDE_BYTES = 1 << 15,
    FEW_LIMBS = 40,
    GATHERED_LANES = 32,
    WIDELY_SCANNED_UNITS = 1 << 18,
    BATCH_UNITS = 8192,
    BATCH_WORDS = 8192
};

bool isorand_cpu_wants_planes(const isorand_resample_job *job)
{
    /* Gathering takes about a cycle for every 16 lanes while the rows stay near; multiplying has more to set up. */
    const uint64_t bytes = (uint64_t)job->units * job->lanes * 4;
    const bool small = job->lanes <= 4 ? bytes <= NARROW_BYTES : job->lanes <= GATHERED_LANES && bytes <= WIDE_BYTES;
    if (job->draw == DRAW_BLOCKS)
        return job->orders > 0 || job->scans > 0;
    return job->draw == DRAW_COUNTS ? job->orders > 0 || job->scans > 0 || !small : job->draw < DRAW_GROUPS;
}

static uint32_t split_at_once(const isorand_resample_job *job)
{
    return (uint32_t)isorand_min(isorand_max(BATCH_UNITS / job->units, 1), ISORAND_SPLIT_AT_ONCE);
}

isorand_status isorand_resampler_init(isorand_resampler *r, const isorand_isa *isa, const isorand_design *design)
{
    const isorand_resample_job *job = &design->job;
    /* A table too large for the caches is shared by more replicates, while their weights stay a small part of it. */
    const uint64_t sharing = (uint64_t)job->units * job->lanes > CACHED_LIMBS ? isorand_min(job->lanes / 4, 4) : 1;
    /* More lanes would not fit the caches if the scan is long, nor the registers if it is of ranks. */
    const bool scans_widely = job->scans > 0 && job->units <= WIDELY_SCANNED_UNITS && design->scans->kind != SCAN_RANKS;
    const uint32_t scanned = scans_widely ? ISORAND_MOST_SCANNED : ISORAND_TOGETHER;
    const uint64_t unit = job->draw == DRAW_POISSON ? ISORAND_POISSON_BATCH
                          : job->scans > 0          ? scanned
                          : job->draw < DRAW_GROUPS ? ISORAND_TOGETHER * sharing
                                                    : 1;
    const uint64_t batch =
        isorand_max(isorand_min(BATCH_UNITS / job->units, BATCH_WORDS / isorand_record_words(job)) / unit, 1) * unit;
    *r = (isorand_resampler){isa, design, (uint32_t)batch, job->draw == DRAW_POISSON ? 1 : job->units,
                             .scanned = scanned};
    if (design->rule_data && job->draw > DRAW_POISSON && !(r->spare = malloc(2 * sizeof *r->spare * job->units)))
        return fail(ISORAND_ENOMEM, "out of memory for resampling %u units", job->units);
    size_t longest_scan = 0;
    for (size_t j = 0; j < job->scans; j++)
        longest_scan = isorand_max(longest_scan, design->scans[j].entries);
    if (job->scans > 0 && (!(r->totals = malloc(scanned * (longest_scan + 1) * sizeof *r->totals)) ||
                           !(r->interleaved = malloc(scanned * r->step))))
        return fail(ISORAND_ENOMEM, "out of memory for a scan of %zu rows", longest_scan);
    if (job->scans > 0) {
        isorand_advise_huge(r->totals, scanned * longest_scan * sizeof *r->totals);
        isorand_advise_huge(r->interleaved, scanned * r->step);
    }
    r->weights = calloc(batch * r->step + ISORAND_OVERRUN, 1);
    const size_t indices = job->draw == DRAW_SPLIT ? split_at_once(job) * r->step : batch * r->step;
    r->indices = job->draw >= DRAW_SPLIT ? calloc(indices + ISORAND_OVERRUN, sizeof *r->indices) : NULL;
    isorand_advise_huge(r->weights, batch * r->step);
    if (!r->weights || (job->draw >= DRAW_SPLIT && !r->indices))
        return fail(ISORAND_ENOMEM, "out of memory for resampling %u units", job->units);
    return ISORAND_OK;
}

void isorand_resampler_release(isorand_resampler *r)
{
    free(r->weights);
    free(r->spare);
    free(r->interleaved);
    free(r->totals);
    free(r->indices);
}

void isorand_cpu_bits(const isorand_resampler *r, isorand_kernel kernel, uint64_t first, uint64_t count, void *out)
{
    const isorand_v1 stream = r->design->job.stream;
    isorand_cpu_window(r->isa, kernel, &(isorand_job){.key = stream.seed, .counter = {0, stream.substream}}, first,
                       count, out);
}

/* Draws `count` units of a segment. A word is refused only if its product's low half is below the span. */
static void draw_units(const isorand_resampler *r, const uint32_t *words, uint32_t count, uint64_t index,
                       uint32_t start, uint32_t span, uint32_t *units)
{
    enum { PIECE = 128 };
    const isorand_resample_job *job = &r->design->job;
    if (!r->isa->resample->scale_words(words, count, span, start, units) || !job->refuses_words)
        return;
    for (uint32_t done = 0; done < count; done += PIECE) {
        const uint32_t n = (uint32_t)isorand_min(count - done, PIECE);
        if (!r->isa->resample->scale_words(words + done, n, span, start, units + done))
            continue;
        for (uint32_t i = done; i < done + n; i++)
            if (words[i] * span < span && words[i] * span < (0 - span) % span)
                units[i] = start + (uint32_t)isorand_v1_integer(job->stream, index + i, span);
    }
}

static void count_draws(const uint32_t *drawn, size_t count, bool is_far, uint8_t *restrict weights)
{
    enum { AHEAD = 64 };
    size_t i = 0;
    for (; is_far && i + AHEAD < count; i++) {
        __builtin_prefetch(weights + drawn[i + AHEAD], 1);
        weights[drawn[i]]++;
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        weights[drawn[i]]++;
}

/* The replicates' draws are one run of words. They are added to `records` if that is given, and counted otherwise. */
static void bootstrap(const isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records)
{
    const isorand_design *d = r->design;
    const uint64_t end = (first + count) * d->job.units;
    _Alignas(64) uint32_t words[RUN + ISORAND_MAX_LANES], units[RUN + ISORAND_MAX_LANES];
    uint32_t place = 0, segment = 0, bin = 0;
    size_t replicate = 0;
    for (uint64_t index = first * d->job.units; index < end;) {
        const uint32_t made = (uint32_t)isorand_min(end - index, RUN - index % 4);
        isorand_cpu_bits(r, KERNEL_v1_bits_32, index, made, words);
        memset(words + made, 0xff, ISORAND_MAX_LANES * sizeof *words); /* whole vectors are scaled */
        for (uint32_t at = 0, n; at < made; at += n, index += n) {
            const uint32_t start = segment > 0 ? d->segment_ends[segment - 1] : 0, stop = d->segment_ends[segment];
            uint8_t *restrict weights = r->weights + replicate * r->step;
            n = (uint32_t)isorand_min(made - at, stop - place);
            /* With one segment, the whole run is drawn at once. */
            const uint32_t *drawn = d->job.segments == 1 ? units + at : units;
            if (d->job.segments > 1 || at == 0)
                draw_units(r, words + at, d->job.segments == 1 ? made : n, index, start, stop - start, units);
            if (records)
                r->isa->resample->add_rows(d->limbs, d->job.lanes, d->used_lanes, drawn, n,
                                           records + (replicate * d->job.bins + bin) * d->job.lanes);
            else
                count_draws(drawn, n, d->job.units > CACHED_WEIGHTS, weights);
            place += n;
            segment += place == stop;
            bin += place == d->bin_ends[bin];
            if (place == d->job.units)
                place = segment = bin = 0, replicate++;
        }
    }
}

/* A byte for each bit of some words. */
static void spread_bits(const uint32_t *words, size_t count, uint8_t *bytes)
{
    for (size_t j = 0; j < 4 * count; j++) {
        const uint64_t bits = isorand_load(1, words, j) * UINT64_C(0x0101010101010101) & 0x8040201008040201u;
        memcpy(bytes + 8 * j, &(uint64_t){(bits + 0x7f7f7f7f7f7f7f7fu) >> 7 & 0x0101010101010101u}, 8);
    }
}

static void swap(const isorand_resampler *r, uint64_t first, uint32_t count)
{
    const isorand_resample_job *job = &r->design->job;
    const size_t pairs = job->units / 2, per_replicate = isorand_first_swap_word(job, 1);
    const uint64_t end = isorand_first_swap_word(job, first + count);
    uint32_t words[RUN];
    uint8_t *weights = r->weights;
    size_t word = 0;
    for (uint64_t index = isorand_first_swap_word(job, first); index < end; index += RUN) {
        const size_t made = isorand_min(end - index, RUN);
        isorand_cpu_bits(r, KERNEL_v1_bits_32, index, made, words);
        for (size_t at = 0, n; at < made; at += n) {
            n = isorand_min(made - at, per_replicate - word);
            spread_bits(words + at, n, weights + pairs + 32 * word); /* what overruns is written again */
            if ((word += n) < per_replicate)
                continue;
            for (size_t pair = 0; pair < pairs; pair++)
                weights[pair] = weights[pairs + pair] ^ 1;
            word = 0, weights += r->step;
        }
    }
}

static isorand_status permute(const isorand_resampler *r, uint64_t first, uint32_t count)
{
    const isorand_plan plan = isorand_permutation_plan(&r->design->job, first, count);
    TRY(isorand_cpu_sort(&(isorand_cpu){.isa = r->isa, .threads = 1}, &plan, r->indices));
    for (size_t j = 0; r->design->rule_data && j < count; j++)
        isorand_deal_within_strata(r->design->rule_data, r->design->job.units, r->spare, r->indices + j * r->step);
    return ISORAND_OK;
}

static void mark_chosen(const isorand_resample_job *job, const uint32_t *indices, uint8_t *weights)
{
    for (size_t i = 0; i < job->units; i++)
        weights[indices[i]] = i < job->chosen;
}

/* Two groups need no sort, only the threshold between them; unless two keys agree in their high halves right there. */
static isorand_status split(const isorand_resampler *r, uint64_t first, uint32_t count)
{
    const isorand_resample_job *job = &r->design->job;
    for (uint32_t done = 0, n; done < count; done += n) {
        n = (uint32_t)isorand_min(count - done, split_at_once(job));
        const isorand_plan plan = isorand_permutation_plan(job, first + done, n);
        const uint32_t *keys =
            isorand_cpu_high_halves(r->isa, &plan.job, plan.job.first, plan.job.count, ISORAND_SIGN_BIT, r->indices);
        uint8_t *weights = r->weights + done * r->step;
        const uint64_t marked = r->isa->resample->mark_smallest(keys, job->units, n, job->chosen, weights);
        for (size_t j = 0; j < n; j++) {
            if (marked >> j & 1)
                continue;
            TRY(permute(r, first + done + j, 1)); /* over the keys, which are done with */
            mark_chosen(job, r->indices, weights + j * r->step);
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_cpu_weigh(isorand_resampler *r, uint64_t first, uint32_t count)
{
    switch (r->design->job.draw) {
    case DRAW_SPLIT: return split(r, first, count);
    case DRAW_SWAPS: swap(r, first, count); break;
    case DRAW_BLOCKS: isorand_cpu_blocks(r, first, count, NULL); break;
    case DRAW_STRATA_SPLIT:
        TRY(permute(r, first, count));
        for (size_t j = 0; j < count; j++)
            mark_chosen(&r->design->job, r->indices + j * r->step, r->weights + j * r->step);
        break;
    default: memset(r->weights, 0, count * r->step); bootstrap(r, first, count, NULL);
    }
    return ISORAND_OK;
}

void isorand_record_of_indices(const isorand_resampler *r, const uint32_t *indices, uint64_t *record)
{
    const isorand_design *d = r->design;
    memset(record, 0, isorand_record_words(&d->job) * sizeof *record);
    for (size_t bin = 0, start = 0; d->job.draw != DRAW_PAIRINGS && bin < d->job.bins; start = d->bin_ends[bin++])
        r->isa->resample->add_rows(d->limbs, d->job.lanes, d->used_lanes, indices + start,
                                   d->bin_ends[bin] - (uint32_t)start, record + bin * d->job.lanes);
    for (size_t lane = 0; d->job.draw == DRAW_PAIRINGS && lane < d->used_lanes; lane += 2 * d->digits[lane].limbs)
        isorand_add_products(d, lane, indices, record + lane);
}

void isorand_record_orders(const isorand_design *d, const uint8_t *weights, uint64_t *record)
{
    for (size_t j = 0; j < d->job.orders; j++) {
        const uint64_t *sums = record + (size_t)d->orders[j].bin * d->job.lanes;
        record[(size_t)d->job.bins * d->job.lanes + j] =
            isorand_select(d->orders[j], d->order_units, weights, sums[0], sums[d->orders[j].lane], false);
    }
}

/* Too little to repay setting up the vectors. */
static void add_few(const isorand_resampler *r, size_t start, size_t end, uint32_t replicates, uint64_t *sums)
{
    const isorand_design *d = r->design;
    for (size_t lane = 0, words = isorand_record_words(&d->job); lane < d->used_lanes; lane++) {
        for (size_t j = 0; j < replicates; j++) {
            uint64_t sum = 0;
            for (size_t unit = start; unit < end; unit++)
                sum += (uint64_t)d->limbs[lane * d->lane_step + unit] * r->weights[j * r->step + unit];
            sums[j * words + lane] = sum;
        }
    }
}

/* Block by block of the table, so that each is read from memory once for the whole batch. */
static void add_bin(const isorand_resampler *r, size_t start, size_t end, uint32_t replicates, uint64_t *sums)
{
    const isorand_design *d = r->design;
    const size_t words = isorand_record_words(&d->job), units = isorand_min(end - start, RUN);
    const size_t lanes = BLOCK_LIMBS / units;
    if (units * d->used_lanes <= FEW_LIMBS) {
        add_few(r, start, end, replicates, sums);
        return;
    }
    for (; start < end; start += units)
        for (size_t lane = 0; lane < d->used_lanes; lane += lanes)
            for (size_t j = 0; j < replicates; j += ISORAND_TOGETHER)
                r->isa->resample->add_weighted(
                    d->limbs + lane * d->lane_step + start, d->lane_step,
                    (uint32_t)isorand_min(d->used_lanes - lane, lanes), r->weights + j * r->step + start, r->step,
                    (uint32_t)isorand_min(end - start, units), sums + j * words + lane, words);
}

isorand_status isorand_cpu_resample(isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records)
{
    const isorand_design *d = r->design;
    const size_t words = isorand_record_words(&d->job);
    if (d->job.draw >= DRAW_GROUPS) {
        TRY(permute(r, first, count));
        for (size_t j = 0; j < count; j++)
            isorand_record_of_indices(r, r->indices + j * r->step, records + j * words);
        return ISORAND_OK;
    }
    memset(records, 0, r->batch * words * sizeof *records);
    if (d->job.draw == DRAW_POISSON) {
        isorand_cpu_poisson(r, first, count, records);
        return ISORAND_OK;
    }
    if (d->lane_step == 1) {
        (d->job.draw == DRAW_BLOCKS ? isorand_cpu_blocks : bootstrap)(r, first, count, records);
        return ISORAND_OK;
    }
    TRY(isorand_cpu_weigh(r, first, count));
    for (size_t bin = 0, start = 0; bin < d->job.bins; start = d->bin_ends[bin++])
        add_bin(r, start, d->bin_ends[bin], count, records + bin * d->job.lanes);
    for (size_t j = 0; j < count && d->job.orders > 0; j++)
        isorand_record_orders(d, r->weights + j * r->step, records + j * words);
    for (size_t j = 0; j < count && d->job.scans > 0; j += r->scanned)
        isorand_record_scans(r, r->scanned, r->weights + j * r->step, records + j * words);
    return ISORAND_OK;
}
