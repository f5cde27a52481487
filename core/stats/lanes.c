/* Writes the design that devices run: which lanes each outcome has, and every unit's limbs. */
#include <string.h>

#include "records.h"
#include "terms.h"

static bool is_pairings(const model *m)
{
    return m->design.job.draw == DRAW_PAIRINGS;
}

/* For pairings a row holds only the two variables, in as many limbs each, and their product takes that many sums. */
static uint64_t assign_lanes(model *m)
{
    uint64_t lanes = m->unit_starts != NULL; /* a cluster's rows */
    for (outcome *o = m->outcomes; o < m->outcomes + m->outcome_count; o++) {
        reading *const readings[] = {&o->binary, &o->decimal};
        for (size_t j = 0; j < 2 && !o->missing; j++) {
            readings[j]->first_lane = (uint32_t)lanes;
            if (readings[j]->width && is_pairings(m))
                lanes += product_lanes(readings[j]);
            else if (readings[j]->width)
                for (size_t t = 0; t < m->terms; t++)
                    lanes += readings[j]->limbs[t];
        }
        lanes += o->missing || m->lists == 0 ? 0 : m->variables;
    }
    return lanes;
}

ISORAND_INLINE void split_term(size_t w, const model *m, bool decimal, term t, uint32_t unit, uint32_t end,
                               size_t count, uint32_t *restrict lanes)
{
    const size_t unit_step = m->design.unit_step, lane_step = m->design.lane_step;
    for (uint64_t value[MAX_WIDTH]; unit < end; unit++) {
        if (m->unit_starts)
            sum_term(w, m, decimal, t, m->unit_starts[unit], m->unit_starts[unit + 1], value);
        else
            term_of_row(w, m, decimal, t, unit, value);
        uint32_t *lane = lanes + unit * unit_step;
        EACH_WORD (j, w) {
            if (2 * j < count)
                lane[2 * j * lane_step] = isorand_low(value[j]) ^ (2 * j + 1 == count ? ISORAND_SIGN_BIT : 0);
            if (2 * j + 1 < count)
                lane[(2 * j + 1) * lane_step] = isorand_high(value[j]) ^ (2 * j + 2 == count ? ISORAND_SIGN_BIT : 0);
        }
    }
}

/* A few units at a time, so that their rows and lanes stay in the cache from one term to the next. */
ISORAND_INLINE void split_units(size_t w, const model *m, const outcome *o, const reading *r, uint32_t *limbs)
{
    enum { RUN = 256 };
    for (uint32_t unit = 0; unit < m->units; unit += RUN) {
        size_t lane = r->first_lane;
        EACH_TERM (j, t, m, o, r) {
            const size_t count = !is_pairings(m) ? r->limbs[j] : j < 2 ? product_lanes(r) / 2 : 0;
            if (count > 0)
                split_term(w, m, r->decimal, t, unit, (uint32_t)isorand_min(unit + RUN, m->units), count,
                           limbs + lane * m->design.lane_step);
            lane += count;
        }
    }
}

static void describe_products(const model *m, reading *r, isorand_product_digit *digits)
{
    const uint32_t limbs = (uint32_t)product_lanes(r) / 2;
    uint64_t sums[2 * MAX_WIDTH] = {0};
    for (uint32_t digit = 0; digit < 2 * limbs; digit++)
        digits[r->first_lane + digit] = (isorand_product_digit){r->first_lane, r->first_lane + limbs, limbs, digit};
    isorand_add_products(&m->design, r->first_lane, NULL, sums);
    join_lanes(r->width, r->identity, sums, product_lanes(r), 0);
}

/* Each list's pivot is where its quantile is expected. Two samples share a lane, in different bins. */
static void describe_lists(model *m, const outcome *o, isorand_order *orders, uint32_t *units, uint32_t *limbs)
{
    isorand_design *d = &m->design;
    for (uint32_t list = 0; list < m->lists; list++) {
        const uint32_t length = (uint32_t)isorand_list_length(m, list);
        const bool complement = list == 1 && !is_bootstrap(m);
        orders[list] = (isorand_order){complement ? orders[0].first : (uint32_t)d->order_unit_count,
                                       length,
                                       (uint32_t)isorand_rank_of(m, length),
                                       d->job.bins == 2 ? list : 0,
                                       o->binary.first_lane + (m->variables == 2 ? list : 0),
                                       m->unit_starts ? 0 : (uint32_t)isorand_list_weight(m, list),
                                       complement,
                                       isorand_low(m->fixed_level),
                                       isorand_high(m->fixed_level)};
        if (complement)
            continue;
        memcpy(units + d->order_unit_count, o->sorted_units[list], length * sizeof *units);
        d->order_unit_count += length;
        for (size_t i = 0; i < orders[list].pivot; i++)
            limbs[o->sorted_units[list][i] * d->unit_step + orders[list].lane * d->lane_step]++;
    }
}

static isorand_status describe_draws(model *m)
{
    const isorand_study *s = &m->study;
    isorand_design *d = &m->design;
    isorand_resample_job *job = &d->job;
    job->stream = (isorand_v1){s->seed, s->substream};
    job->refuses_words = s->profile == ISORAND_V1;
    job->draw = is_bootstrap(m)                 ? DRAW_COUNTS
                : s->scheme == ISORAND_SAMPLES  ? DRAW_SWAPS
                : s->scheme == ISORAND_PAIRINGS ? DRAW_PAIRINGS
                : m->samples == 2               ? DRAW_SPLIT
                                                : DRAW_GROUPS;
    const bool first_only = job->draw == DRAW_SWAPS || job->draw == DRAW_SPLIT;
    job->units = m->units;
    job->chosen = m->sample_ends[0];
    job->segments = m->segments;
    job->bins = first_only ? 1 : m->samples;
    d->segment_ends = m->segment_ends;
    d->bin_ends = m->sample_ends + first_only;
    const uint64_t lanes = assign_lanes(m);
    if (lanes > INT32_MAX || (is_pairings(m) && lanes * m->units > INT32_MAX))
        return fail(ISORAND_EINVAL,
                    "%u rows of these values need %" PRIu64 " exact sums, which is too many; use fewer rows or columns",
                    m->rows, lanes);
    d->used_lanes = (uint32_t)lanes;
    /* A short row is padded to whole vectors, which a CPU adds in one pass. */
    job->lanes =
        (uint32_t)(lanes <= 32 ? UINT64_C(1) << bits_of(isorand_max(lanes, 4) - 1) : isorand_div_up(lanes, 4) * 4);
    for (size_t j = 0; j < m->outcome_count; j++)
        job->orders += m->outcomes[j].missing ? 0 : m->lists;
    return ISORAND_OK;
}

isorand_status isorand_write_design(model *m, bool for_cpu_draws)
{
    TRY(describe_draws(m));
    isorand_design *d = &m->design;
    const bool planes = for_cpu_draws && isorand_cpu_wants_planes(&d->job);
    d->unit_step = planes ? 1 : d->job.lanes;
    d->lane_step = planes ? isorand_div_up(m->units, ISORAND_MAX_LANES) * ISORAND_MAX_LANES : 1;
    uint32_t *limbs, *units;
    isorand_order *orders;
    isorand_product_digit *digits = NULL;
    GRAB(m, limbs, (planes ? d->used_lanes * d->lane_step : m->units * d->unit_step) + ISORAND_LIMB_PADDING);
    GRAB(m, orders, d->job.orders);
    GRAB(m, units, m->lists ? (size_t)m->outcome_count * m->variables * m->rows : 0);
    if (is_pairings(m))
        GRAB(m, digits, d->job.lanes);
    d->limbs = limbs, d->orders = orders, d->order_units = units, d->digits = digits;
    for (uint32_t unit = 0; m->unit_starts && unit < m->units; unit++)
        limbs[unit * d->unit_step] = m->unit_starts[unit + 1] - m->unit_starts[unit];
    for (outcome *o = m->outcomes; o < m->outcomes + m->outcome_count; o++) {
        if (o->missing)
            continue;
        describe_lists(m, o, orders, units, limbs);
        orders += m->lists;
        for (reading *r = &o->binary; r && r->width; r = r->decimal ? NULL : &o->decimal) {
            BY_WIDTH(r->width, split_units, m, o, r, limbs);
            if (digits)
                describe_products(m, r, digits);
        }
    }
    return ISORAND_OK;
}
