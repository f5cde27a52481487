#include "designs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/weights/blocks.h"
#include "backend/weights/poisson.h"
#include "backend/weights/strata.h"
#include "cpu/resample.h"

void *zeroed(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    if (!block)
        abort();
    return block;
}

void fill_words(isorand_array array, uint64_t first, uint64_t count, void *out)
{
    static isorand_device *cpu;
    array.seed = DESIGN_SEED;
    array.dtype = array.dtype == ISORAND_U64 ? ISORAND_U64 : ISORAND_U32;
    if ((!cpu && (isorand_open(&cpu, "cpu") || isorand_set_threads(cpu, 1))) ||
        isorand_fill(cpu, &array, first, count, isorand_host_mem(out, count * isorand_dtype_size(array.dtype)))) {
        fprintf(stderr, "%s\n", isorand_last_error());
        abort();
    }
}

/* Unequal parts, none of them empty. */
static void divide(uint32_t first, uint32_t end, uint32_t parts, uint32_t *ends)
{
    for (uint64_t j = 1; j <= parts; j++)
        ends[j - 1] = first + (uint32_t)(j + (end - first - parts) * j * j / parts / parts);
}

/* A list holds its bin's units in a random order. Its lane marks those before the pivot, which is off the quantile. */
static void add_orders(isorand_design *d, uint32_t *limbs)
{
    const isorand_resample_job *job = &d->job;
    isorand_order *orders = zeroed(job->orders, sizeof *orders);
    uint32_t *units = zeroed((size_t)job->orders * job->units, sizeof *units);
    for (uint32_t j = 0; j < job->orders; j++) {
        const uint32_t bin = j % job->bins, first = bin > 0 ? d->bin_ends[bin - 1] : 0,
                       length = d->bin_ends[bin] - first;
        const uint32_t complement = job->draw >= DRAW_SWAPS && j % 2 == 1, level = 0x12345678u + j * 0x9e3779b9u;
        const uint32_t taken = job->draw < DRAW_SWAPS ? length : job->draw == DRAW_SWAPS ? length / 2 : job->chosen;
        uint32_t *list = units + d->order_unit_count;
        orders[j] = (isorand_order){(uint32_t)d->order_unit_count,
                                    length,
                                    isorand_high((uint64_t)length * level),
                                    bin,
                                    j,
                                    complement ? length - taken : taken,
                                    complement,
                                    0,
                                    level};
        fill_words((isorand_array){.op = ISORAND_PERMUTATION, .sample_size = length}, (uint64_t)j * length, length,
                   list);
        for (uint32_t i = 0; i < length; i++) {
            list[i] += first;
            limbs[(size_t)list[i] * job->lanes + j] = i < orders[j].pivot;
        }
        d->order_unit_count += length;
    }
    d->orders = orders;
    d->order_units = units;
}

/* The entries are two permutations of the units, and the items random places among them. */
static void add_scans(isorand_design *d, uint32_t count)
{
    enum { TRIMMED_LIMBS = 9 };
    const uint32_t n = d->job.units;
    isorand_scan *scans = zeroed(count, sizeof *scans);
    uint32_t *data = zeroed((size_t)count * n * (2 + TRIMMED_LIMBS), sizeof *data);
    for (uint32_t j = 0; j < count; j++) {
        const uint32_t kind = j % (SCAN_RUNS + 1), at = (uint32_t)d->scan_data_count,
                       entries = kind == SCAN_TRIMMED ? n : 2 * n;
        const uint32_t item_words = kind == SCAN_TRIMMED ? TRIMMED_LIMBS
                                    : kind == SCAN_RUNS  ? 2
                                                         : 4,
                       items = kind == SCAN_RUNS ? n % 70 + 1 : n;
        const uint32_t words = kind == SCAN_RUNS      ? items
                               : kind == SCAN_TRIMMED ? 1 + TRIMMED_LIMBS
                               : kind == SCAN_RANKS   ? 7
                                                      : 3 + kind;
        scans[j] = (isorand_scan){kind,
                                  d->job.draw >= DRAW_SWAPS && j % 2 == 1,
                                  at,
                                  entries,
                                  at + entries,
                                  items,
                                  item_words,
                                  (uint32_t)isorand_record_words(&d->job),
                                  words,
                                  n,
                                  0,
                                  0xcccccccc,
                                  2};
        fill_words((isorand_array){.op = ISORAND_PERMUTATION, .sample_size = n}, (uint64_t)j * n, entries, data + at);
        fill_words((isorand_array){.op = ISORAND_BITS}, j, (uint64_t)items * item_words, data + at + entries);
        for (size_t i = 0; kind != SCAN_TRIMMED && i < (size_t)items * item_words; i += 2) {
            uint32_t *run = data + at + entries + i, half = i % 4 > 0 ? n : 0;
            run[0] = half + run[0] % n;
            run[1] = run[0] + run[1] % (half + n + 1 - run[0]);
        }
        d->scan_data_count += entries + (uint64_t)items * item_words;
        d->job.scan_words += words;
    }
    d->job.scans = count;
    d->scans = scans;
    d->scan_data = data;
}

static void add_blocks(isorand_design *d, design_recipe r)
{
    uint32_t *rule = zeroed(BLOCKS_POWERS + 31, sizeof *rule);
    rule[BLOCKS_LEAST_LENGTH] = r.is_circular ? r.run : 1;
    uint64_t power = r.is_circular ? 0 : UINT64_MAX - UINT64_MAX / r.run;
    for (; isorand_high(power) > 0; power = isorand_mul_high(power, power))
        rule[BLOCKS_POWERS + rule[BLOCKS_POWER_COUNT]++] = isorand_high(power);
    d->rule_data = rule;
    d->rule_data_count = BLOCKS_POWERS + rule[BLOCKS_POWER_COUNT];
    if (!isorand_cpu_wants_planes(&d->job)) {
        uint64_t *running = zeroed(((size_t)r.units + 1) * r.lanes, sizeof *running);
        isorand_write_running_sums(d, running);
        d->running_sums = running;
    }
}

static void add_unit_keys(isorand_design *d)
{
    d->rule_data_count = POISSON_UNIT_KEYS + 2 * (uint64_t)isorand_poisson_padded(d->job.units);
    uint32_t *rule = zeroed(d->rule_data_count, sizeof *rule);
    fill_words((isorand_array){.op = ISORAND_BITS, .substream = 2}, 0, d->rule_data_count, rule);
    d->rule_data = rule;
}

/* Their sizes differ widely, and some may be empty. */
static void add_strata(isorand_design *d, uint32_t count)
{
    const uint32_t n = d->job.units;
    d->rule_data_count = 2 * (uint64_t)n + count + 2;
    uint32_t *rule = zeroed(d->rule_data_count, sizeof *rule), *of_unit = rule + 1, *places = of_unit + n,
             *starts = places + n;
    rule[0] = count;
    fill_words((isorand_array){.op = ISORAND_BITS, .substream = 2}, 0, n, of_unit);
    for (size_t unit = 0; unit < n; unit++) {
        of_unit[unit] = isorand_high((uint64_t)isorand_high((uint64_t)of_unit[unit] * of_unit[unit]) * count);
        starts[of_unit[unit] + 2]++;
    }
    for (size_t stratum = 0; stratum < count; stratum++)
        starts[stratum + 2] += starts[stratum + 1];
    for (uint32_t unit = 0; unit < n; unit++)
        places[starts[of_unit[unit] + 1]++] = unit;
    d->rule_data = rule;
}

isorand_design make_design(design_recipe r)
{
    const uint32_t bins = r.bins ? r.bins : 1, strata = r.strata && r.draw == DRAW_COUNTS ? r.strata : 1;
    uint32_t *limbs = zeroed((size_t)r.units * r.lanes + ISORAND_LIMB_PADDING, sizeof *limbs);
    uint32_t *bin_ends = zeroed(bins, sizeof *bin_ends), *segment_ends = zeroed(bins * strata, sizeof *segment_ends);
    isorand_product_digit *digits = r.draw == DRAW_PAIRINGS ? zeroed(r.lanes, sizeof *digits) : NULL;
    isorand_design d = {.job = {.stream = {DESIGN_SEED, DESIGN_SUBSTREAM},
                                .draw = r.draw,
                                .refuses_words = 1,
                                .units = r.units,
                                .chosen = r.chosen ? r.chosen : (r.units + 2) / 3,
                                .segments = bins * strata,
                                .bins = bins,
                                .orders = r.orders,
                                .lanes = r.lanes},
                        .segment_ends = segment_ends,
                        .bin_ends = bin_ends,
                        .digits = digits,
                        .limbs = limbs,
                        .unit_step = r.lanes,
                        .lane_step = 1,
                        .used_lanes = r.lanes - r.unused_lanes};
    divide(0, r.units - bins * (strata - 1), bins, bin_ends);
    for (uint32_t bin = 0; bin < bins; bin++) {
        bin_ends[bin] += (bin + 1) * (strata - 1);
        divide(bin > 0 ? bin_ends[bin - 1] : 0, bin_ends[bin], strata, segment_ends + bin * strata);
    }
    fill_words((isorand_array){.op = ISORAND_BITS}, 0, (uint64_t)r.units * r.lanes, limbs);
    for (size_t unit = 0; unit < r.units; unit++)
        memset(limbs + unit * r.lanes + d.used_lanes, 0, r.unused_lanes * sizeof *limbs);
    for (uint32_t lane = 0; digits && lane < d.used_lanes; lane++) {
        const uint32_t digit = lane % (2 * r.paired_limbs);
        digits[lane] = (isorand_product_digit){lane - digit, lane - digit + r.paired_limbs, r.paired_limbs, digit};
    }
    add_orders(&d, limbs);
    add_scans(&d, r.scans);
    if (r.draw == DRAW_BLOCKS)
        add_blocks(&d, r);
    if (r.draw == DRAW_POISSON)
        add_unit_keys(&d);
    if (r.draw == DRAW_STRATA_SPLIT || r.draw == DRAW_STRATA_GROUPS)
        add_strata(&d, r.strata);
    return d;
}

void free_design(isorand_design *d)
{
    const void *const blocks[] = {d->segment_ends, d->bin_ends, d->orders,    d->order_units, d->digits,
                                  d->limbs,        d->scans,    d->scan_data, d->rule_data,   d->running_sums};
    for (size_t j = 0; j < sizeof blocks / sizeof *blocks; j++)
        free((void *)blocks[j]);
}

static void draw_blocks(const isorand_design *d, uint64_t replicate, uint32_t *drawn)
{
    const uint32_t n = d->job.units, *rule = d->rule_data;
    uint64_t *words = zeroed(n, sizeof *words);
    fill_words((isorand_array){.op = ISORAND_BITS, .dtype = ISORAND_U64, .substream = DESIGN_SUBSTREAM}, replicate * n,
               n, words);
    for (uint32_t j = 0, place = 0, start, chance; place < n; j++) {
        uint32_t length = rule[BLOCKS_LEAST_LENGTH], reach = UINT32_MAX;
        isorand_block_start(words[j], n, &start, &chance);
        for (uint32_t k = rule[BLOCKS_POWER_COUNT]; k-- > 0;)
            isorand_block_step(chance, rule[BLOCKS_POWERS + k], k, &reach, &length);
        for (uint32_t i = 0; i < length && place < n; i++)
            drawn[place++] = (start + i) % n;
    }
    free(words);
}

static uint32_t poisson_weight(const isorand_design *d, uint64_t replicate, size_t unit)
{
    const uint32_t *rule = d->rule_data, *key = rule + POISSON_UNIT_KEYS + unit;
    isorand_block b = {
        {key[0], key[isorand_poisson_padded(d->job.units)], isorand_low(replicate / 8), isorand_high(replicate / 8)}};
    isorand_philox4x32(&b, 1, isorand_join(rule[POISSON_KEY_HIGH], rule[POISSON_KEY_LOW]));
    return isorand_poisson_weight((uint16_t)(b.word[replicate % 8 / 2] >> replicate % 2 * 16));
}

/* Gives the unit drawn at each place, and the number of places. */
static uint32_t draw(const isorand_design *d, uint64_t replicate, uint32_t *drawn)
{
    const uint32_t n = d->job.units, pairs = n / 2;
    isorand_array array = {.op = ISORAND_BITS, .substream = DESIGN_SUBSTREAM};
    if (d->job.draw == DRAW_BLOCKS) {
        draw_blocks(d, replicate, drawn);
        return n;
    }
    if (d->job.draw == DRAW_POISSON) {
        for (uint32_t unit = 0; unit < n; unit++)
            drawn[unit] = unit;
        return n;
    }
    if (d->job.draw == DRAW_SWAPS) {
        fill_words(array, replicate * ((pairs + 31) / 32), (pairs + 31) / 32, drawn + pairs);
        for (uint32_t i = 0; i < pairs; i++)
            drawn[i] = i + (drawn[pairs + i / 32] >> i % 32 & 1) * pairs;
        return pairs;
    }
    if (d->job.draw == DRAW_CHOICES) {
        array.op = ISORAND_INTEGER;
        array.integer.high = n / d->job.chosen;
        fill_words(array, replicate * d->job.chosen, d->job.chosen, drawn);
        for (uint32_t i = 0; i < d->job.chosen; i++)
            drawn[i] = i + drawn[i] * d->job.chosen;
        return d->job.chosen;
    }
    if (d->job.draw != DRAW_COUNTS) {
        array.op = ISORAND_PERMUTATION;
        array.sample_size = n;
        fill_words(array, replicate * n, n, drawn);
        if (d->rule_data)
            isorand_deal_within_strata(d->rule_data, n, drawn + n, drawn);
        return d->job.draw < DRAW_GROUPS ? d->job.chosen : n;
    }
    array.op = ISORAND_INTEGER;
    for (uint32_t j = 0, start = 0; j < d->job.segments; start = d->segment_ends[j++]) {
        array.integer.low = start;
        array.integer.high = d->segment_ends[j];
        fill_words(array, replicate * n + start, d->segment_ends[j] - start, drawn + start);
    }
    return n;
}

static void add_products(size_t limbs, const uint32_t *row, const uint32_t *partner, uint64_t *sums)
{
    for (size_t a = 0; a < limbs; a++) {
        for (size_t b = 0; b < limbs; b++) {
            const uint64_t product = (uint64_t)row[a] * partner[limbs + b];
            sums[a + b] += isorand_low(product);
            sums[a + b + 1] += isorand_high(product);
        }
    }
}

static uint32_t place_of_rank(const isorand_design *d, const isorand_order *order, const uint32_t *weights,
                              uint64_t rank)
{
    uint32_t place = 0;
    for (uint64_t seen = 0; (seen += weights[d->order_units[order->first + place]] ^ order->complement) <= rank;)
        place++;
    return place;
}

/* The oracle's scans need a study, so these are the CPU's, which the audit holds against them. */
static void scan_on_cpu(const isorand_design *d, const uint32_t *weights, uint64_t *record)
{
    uint8_t *bytes = zeroed(d->job.units, 1);
    uint32_t *totals = zeroed(2 * (size_t)d->job.units + 1, sizeof *totals);
    for (size_t unit = 0; unit < d->job.units; unit++)
        bytes[unit] = (uint8_t)weights[unit];
    for (const isorand_scan *s = d->scans; s < d->scans + d->job.scans; s++)
        isorand_cpu_scan(*s, d->scan_data + s->first_entry, d->scan_data + s->first_item, bytes, totals,
                         record + s->first_word);
    free(bytes);
    free(totals);
}

void plain_record(const isorand_design *d, uint64_t replicate, uint64_t *record)
{
    const size_t lanes = d->job.lanes;
    uint32_t *drawn = zeroed(3 * (size_t)d->job.units + d->rule_data_count, sizeof *drawn),
             *weights = zeroed(d->job.units, sizeof *weights);
    const uint32_t places = draw(d, replicate, drawn);
    memset(record, 0, isorand_record_words(&d->job) * sizeof *record);
    for (size_t place = 0, bin = 0; place < places; place++) {
        const uint32_t *row = d->limbs + drawn[place] * lanes;
        bin += place == d->bin_ends[bin];
        const uint32_t weight = d->job.draw == DRAW_POISSON ? poisson_weight(d, replicate, place) : 1;
        weights[drawn[place]] += weight;
        for (size_t lane = 0; !d->digits && lane < lanes; lane++)
            record[bin * lanes + lane] += (uint64_t)weight * row[lane];
        for (size_t lane = 0; d->digits && lane < d->used_lanes; lane += 2 * d->digits->limbs)
            add_products(d->digits->limbs, d->limbs + place * lanes + lane, row + lane, record + lane);
    }
    for (size_t j = 0; j < d->job.orders; j++) {
        const isorand_order *order = &d->orders[j];
        const uint64_t rank = isorand_high((uint64_t)(order->weight - 1) * order->level_high);
        record[d->job.bins * lanes + j] =
            isorand_join(place_of_rank(d, order, weights, isorand_min(rank + 1, order->weight - 1)),
                         place_of_rank(d, order, weights, rank));
    }
    scan_on_cpu(d, weights, record);
    free(drawn);
    free(weights);
}
