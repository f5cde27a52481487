/* Writes the design that devices run: the weight rule, every unit's limbs, and the sorted lists. */
#include <string.h>

#include "run.h"
#include "terms.h"

typedef struct {
    const isorand_design *design;
    const isorand_isa *isa;
    uint32_t *limbs;
} limb_table;

ISORAND_INLINE void split_band(size_t w, const limb_table *table, term_reader t, band b, uint32_t unit, uint32_t end,
                               size_t first_lane)
{
    const size_t unit_step = table->design->unit_step, lane_step = table->design->lane_step, count = b.limbs;
    const uint32_t *unit_starts = frame_of(t.set)->unit_starts;
    uint32_t *restrict lanes = table->limbs + first_lane * lane_step;
    const size_t skipped = w <= 4 ? 0 : b.first_word, words = w <= 4 ? w : isorand_div_up(count, 2);
    for (uint64_t whole[MAX_WIDTH], *value = whole + skipped; unit < end; unit++) {
        if (unit_starts)
            sum_term(w, t, unit_starts[unit], unit_starts[unit + 1], whole);
        else
            term_of_row(w, t, unit, whole);
        /* Where the bands below add up to less than 0, they have borrowed 1 from this one. */
        for (size_t j = 0; skipped > 0 && whole[skipped - 1] >> 63 && j < words && ++value[j] == 0; j++)
            continue;
        uint32_t *lane = lanes + unit * unit_step;
        EACH_WORD (j, words) {
            if (2 * j < count)
                lane[2 * j * lane_step] = isorand_low(value[j]) ^ (2 * j + 1 == count ? ISORAND_SIGN_BIT : 0);
            if (2 * j + 1 < count)
                lane[(2 * j + 1) * lane_step] = isorand_high(value[j]) ^ (2 * j + 2 == count ? ISORAND_SIGN_BIT : 0);
        }
    }
}

/* A few units at a time, so that their rows and lanes stay in the cache from one term to the next. */
ISORAND_INLINE isorand_status split_units(size_t w, const limb_table *table, const column_set *set, const encoding *e,
                                          watch *watcher)
{
    enum { RUN = ISORAND_SPLIT_ROWS };
    const isorand_design *d = table->design;
    const uint32_t units = frame_of(set)->units;
    uint64_t work = 0;
    for (uint32_t unit = 0; unit < units; unit += RUN) {
        size_t lane = e->first_lane;
        const uint32_t count = (uint32_t)isorand_min(units - unit, RUN);
        for (const band *b = e->bands; b < e->bands + e->band_count; lane += b++->limbs) {
            uint32_t *limbs = table->limbs + unit * d->unit_step + lane * d->lane_step;
            if (frame_of(set)->unit_starts ||
                !isorand_split_rows(table->isa, set, e, *b, unit, count, limbs, d->unit_step, d->lane_step))
                split_band(w, table, reader_of(set, e, b->term), *b, unit, unit + count, lane);
        }
        TRY(report_at_times(watcher, &work, 2 * w * RUN * e->band_count));
    }
    return ISORAND_OK;
}

/* Whether a list's rows are those that the first group's weights leave out. */
static bool is_complement(const isorand_design *d, const sorted_list *list)
{
    return list->group >= d->job.bins;
}

static isorand_status write_limbs(void *context, arena *memory, watch *w, column_set *sets, size_t set_count)
{
    const limb_table *table = context;
    const isorand_design *d = table->design;
    (void)memory;
    for (const column_set *set = sets; set < sets + set_count; set++) {
        if (set->is_undefined)
            continue;
        for (const encoding *e = &set->binary; e && e->width > 0; e = e->is_decimal ? NULL : &set->decimal)
            TRY(BY_WIDTH(e->width, split_units, table, set, e, w));
        if (set->second_order)
            TRY(BY_WIDTH(set->second_order->binary.width, split_units, table, set->second_order,
                         &set->second_order->binary, w));
        for (const sorted_list *list = set->lists; list < set->lists + set->list_count; list++)
            for (size_t i = 0, pivot = is_complement(d, list) ? 0 : rank_of(list, list->length); i < pivot; i++)
                table->limbs[list->units[i] * d->unit_step + list->lane * d->lane_step]++;
    }
    return ISORAND_OK;
}

/* Each list's pivot is where its quantile is expected. Lists that were sorted as one share their units. */
static void describe_lists(isorand_design *d, const column_set *set, isorand_order *orders, uint32_t *units)
{
    const frame *f = frame_of(set);
    for (size_t j = 0; j < set->list_count; j++) {
        const sorted_list *list = &set->lists[j];
        size_t twin = 0;
        while (set->lists[twin].units != list->units)
            twin++;
        orders[j] = (isorand_order){.first = twin < j ? orders[twin].first : (uint32_t)d->order_unit_count,
                                    .length = list->length,
                                    .pivot = (uint32_t)rank_of(list, list->length),
                                    .bin = is_complement(d, list) ? 0 : list->group,
                                    .lane = list->lane,
                                    .weight = f->unit_starts ? 0 : (uint32_t)f->group_rows[list->group],
                                    .complement = is_complement(d, list),
                                    .level_low = isorand_low(list->level_bits),
                                    .level_high = isorand_high(list->level_bits)};
        if (twin == j) {
            memcpy(units + d->order_unit_count, list->units, list->length * sizeof *units);
            d->order_unit_count += list->length;
        }
    }
}

static uint32_t append_scan_data(isorand_design *d, uint32_t *data, const uint32_t *more, size_t count)
{
    memcpy(data + d->scan_data_count, more, count * sizeof *data);
    d->scan_data_count += count;
    return (uint32_t)(d->scan_data_count - count);
}

static isorand_status describe_scans(isorand_design *d, arena *memory, const panel *p)
{
    uint64_t size = 0, count = 0;
    for (const column_set *set = p->sets; set < p->sets + p->set_count; set++)
        for (const scan *s = set->scans; !set->is_undefined && s && s < set->scans + set->scan_count; s++, count++)
            size += s->device.entries + (uint64_t)s->device.items * s->device.item_words;
    if (size > UINT32_MAX)
        return fail(ISORAND_EINVAL, "the sorted lists of %u rows are too long for this statistic; use fewer rows",
                    p->draws->frame.rows);
    isorand_scan *scans;
    uint32_t *data, word = (uint32_t)isorand_record_words(&d->job) - d->job.scan_words;
    ARENA_ALLOC(memory, scans, count);
    ARENA_ALLOC(memory, data, size);
    d->scans = scans, d->scan_data = data, d->job.scans = (uint32_t)count;
    for (const column_set *set = p->sets; set < p->sets + p->set_count; set++) {
        for (const scan *s = set->scans; !set->is_undefined && s && s < set->scans + set->scan_count; s++, scans++) {
            *scans = s->device;
            scans->first_entry = append_scan_data(d, data, s->entries, scans->entries);
            scans->first_item = append_scan_data(d, data, s->items, (size_t)scans->items * scans->item_words);
            scans->first_word = word;
            word += scans->words;
        }
    }
    return ISORAND_OK;
}

static void describe_products(const encoding *e, isorand_product_digit *digits)
{
    const uint32_t limbs = e->lane_count / 2;
    for (uint32_t digit = 0; digit < e->lane_count; digit++)
        digits[e->first_lane + digit] = (isorand_product_digit){e->first_lane, e->first_lane + limbs, limbs, digit};
}

static isorand_status describe_sets(isorand_design *d, arena *memory, const panel *p)
{
    const frame *f = &p->draws->frame;
    isorand_order *orders;
    uint32_t *units;
    isorand_product_digit *digits = NULL;
    ARENA_ALLOC(memory, orders, p->orders);
    ARENA_ALLOC(memory, units, p->orders / f->groups * f->rows);
    if (p->draws->settings->scheme->fixes_first_column)
        ARENA_ALLOC(memory, digits, d->job.lanes);
    d->orders = orders, d->order_units = units, d->digits = digits;
    for (const column_set *set = p->sets; set < p->sets + p->set_count; set++) {
        if (set->is_undefined)
            continue;
        describe_lists(d, set, orders + set->first_order, units);
        if (digits) {
            describe_products(&set->binary, digits);
            describe_products(&set->decimal, digits);
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_describe_draws(isorand_design *d, const panel *p)
{
    const frame *f = &p->draws->frame;
    const settings *s = p->draws->settings;
    if (p->lanes > INT32_MAX || (s->scheme->fixes_first_column && p->lanes * f->units > INT32_MAX) ||
        p->orders / f->groups * f->rows > UINT32_MAX)
        return fail(ISORAND_EINVAL,
                    "%u rows of these values need %" PRIu64 " exact sums, which is too many; use fewer rows or columns",
                    f->rows, p->lanes);
    *d = (isorand_design){.job = {.stream = {s->seed, s->substream},
                                  .refuses_words = s->profile == ISORAND_V1,
                                  .units = f->units,
                                  .chosen = f->group_ends[0],
                                  .segments = f->segments,
                                  .bins = f->groups,
                                  .orders = (uint32_t)p->orders,
                                  .scan_words = (uint32_t)p->scan_words},
                          .segment_ends = f->segment_ends,
                          .rule_data = p->draws->rule_data,
                          .rule_data_count = p->draws->rule_data_count,
                          .used_lanes = (uint32_t)p->lanes};
    /* A short row is padded to whole vectors, which a CPU adds in one pass. */
    d->job.lanes = (uint32_t)(p->lanes <= 32 ? UINT64_C(1) << bits_of(isorand_max(p->lanes, 4) - 1)
                                             : isorand_div_up(p->lanes, 4) * 4);
    s->scheme->plan(p->draws, &d->job);
    d->bin_ends = f->group_ends + f->groups - d->job.bins; /* the first group's bin alone spans all the units */
    if (s->method == METHOD_STUDENTIZED) {
        d->job.bins = f->segments;
        d->bin_ends = f->segment_ends;
    }
    return ISORAND_OK;
}

isorand_status isorand_write_design(isorand_design *d, arena *memory, const isorand_cpu *cpu, const panel *p,
                                    bool for_cpu_draws, watch *w)
{
    const frame *f = &p->draws->frame;
    TRY(isorand_describe_draws(d, p));
    TRY(describe_sets(d, memory, p));
    TRY(describe_scans(d, memory, p));
    const bool planes = for_cpu_draws && isorand_cpu_wants_planes(&d->job);
    d->unit_step = planes ? 1 : d->job.lanes;
    d->lane_step = planes ? isorand_div_up(f->units, ISORAND_MAX_LANES) * ISORAND_MAX_LANES : 1;
    limb_table table = {d, cpu->isa, NULL};
    ARENA_ALLOC(memory, table.limbs,
                (planes ? d->used_lanes * d->lane_step : f->units * d->unit_step) + ISORAND_LIMB_PADDING);
    d->limbs = table.limbs;
    for (uint32_t lane = 0; lane < counting_lanes(p->draws); lane++)
        for (uint32_t unit = 0; unit < f->units; unit++)
            table.limbs[unit * d->unit_step + lane * d->lane_step] = lane == 0 ? rows_of(f, unit) : 1;
    TRY(isorand_for_sets(cpu, p, 8 * (uint64_t)f->rows, NULL, w, write_limbs, &table));
    if (d->job.draw == DRAW_BLOCKS && !isorand_cpu_wants_planes(&d->job)) {
        uint64_t *running;
        ARENA_ALLOC(memory, running, ((size_t)f->units + 1) * d->job.lanes);
        isorand_write_running_sums(d, running);
        d->running_sums = running;
    }
    return ISORAND_OK;
}
