/* From a device's records (backend/resample.h) back to totals. */
#include <string.h>

#include "judge.h"
#include "terms.h"

typedef struct {
    const isorand_design *design;
    const uint64_t *words;
} record;

/* Only the sum of products changes with the pairing. */
ISORAND_INLINE void read_products(size_t w, const record *r, totals *t)
{
    const encoding *e = t->encoding;
    uint64_t *products = sum_of(w, t, 0, product_term(t->set, 0, 1));
    for (size_t j = 0; j < t->set->term_count * w; j++)
        t->sums[j] = e->observed_sums[j];
    join_lanes(w, products, r->words + e->first_lane, e->lane_count, 0);
    wide_sub(w, products, products, e->product_bias);
}

ISORAND_INLINE void read_sums(size_t w, const record *r, totals *t)
{
    const isorand_resample_job *job = &r->design->job;
    const encoding *e = t->encoding;
    const frame *f = frame_of(t->set);
    const size_t terms = t->set->term_count;
    if (e->product_bias) {
        read_products(w, r, t);
        return;
    }
    for (size_t group = 0; group < isorand_min(job->bins, f->groups); group++) {
        const uint64_t *lanes = r->words + group * job->lanes + e->first_lane;
        uint64_t *sums = t->sums + group * terms * w;
        const uint64_t units = scheme_of(t->set)->most_weight
                                   ? r->words[group * job->lanes + counting_lanes(t->set->draws) - 1]
                                   : size_of(f->group_ends, group);
        for (const band *b = e->bands, *end = b + e->band_count; b < end; lanes += b++->limbs) {
            uint64_t *sum = sums + b->term * w, upper[MAX_WIDTH];
            if (w <= 4 || b->first_word == 0) {
                join_lanes(w, sum, lanes, b->limbs, units);
            } else {
                join_lanes(w - b->first_word, upper, lanes, b->limbs, units);
                wide_add(w - b->first_word, sum + b->first_word, sum + b->first_word, upper);
            }
        }
    }
    for (size_t j = 0; job->bins < f->groups && j < terms; j++) { /* the second group has the rest */
        uint64_t *rest = t->sums + (terms + j) * w;
        wide_sub(w, rest, e->observed_sums + j * w, t->sums + j * w);
        wide_add(w, rest, rest, e->observed_sums + (terms + j) * w);
    }
}

/* Where a studentized interval has the devices sum each segment by itself, a group is the sum of its segments. */
static void join_segments(const record *r, const totals *t, uint64_t *joined)
{
    const frame *f = frame_of(t->set);
    const size_t lanes = r->design->job.lanes, first = t->encoding->first_lane;
    for (size_t group = 0, segment = 0; group < f->groups; group++, joined += lanes) {
        joined[0] = 0;
        memset(joined + first, 0, t->encoding->lane_count * sizeof *joined);
        for (; segment < f->segments && f->segment_ends[segment] <= f->group_ends[group]; segment++) {
            joined[0] += first > 0 ? r->words[segment * lanes] : 0;
            for (size_t lane = first; lane < first + t->encoding->lane_count; lane++)
                joined[lane] += r->words[segment * lanes + lane];
        }
    }
}

static void read_record(const void *context, totals *t)
{
    const record *r = context;
    const isorand_resample_job *job = &r->design->job;
    const column_set *set = t->set;
    const frame *f = frame_of(set);
    const record joined = {r->design, t->joined_record};
    if (job->bins > f->groups) {
        join_segments(r, t, t->joined_record);
        r = &joined;
    }
    for (size_t group = 0; counting_lanes(set->draws) && group < f->groups; group++)
        t->rows[group] = group < job->bins ? r->words[group * job->lanes] : f->rows - r->words[0];
    if (set->term_count > 0)
        BY_WIDTH(t->encoding->width, read_sums, r, t);
    const uint64_t *places = r->words + (size_t)job->bins * job->lanes + set->first_order;
    t->scanned = r->words + (size_t)job->bins * job->lanes + job->orders + set->first_scan_word;
    for (size_t j = 0; j < set->list_count; j++) {
        const sorted_list *list = &set->lists[j];
        t->brackets[j] = bracket_of(list, t->rows[list->group], list->values[isorand_low(places[j])],
                                    list->values[isorand_high(places[j])]);
    }
}

/* Consecutive replicates of the totals' set. */
typedef struct {
    const panel *p;
    const isorand_design *design;
    const uint64_t *records;
    uint64_t first, words, value_step;
    const value_buffer *buffer;
    double *values;
    isorand_tally *tallies;
} batch;

static void judge_exactly(const batch *b, size_t j, totals *t)
{
    t->replicate = b->first + j;
    isorand_judge(t, read_record, &(record){b->design, b->records + j * b->words}, b->p->results_per_set, b->buffer,
                  b->tallies);
}

/* An estimate settles each replicate that it can round, and that is out of reach of a tie. */
static void judge_by_estimates(const batch *b, size_t count, const isorand_isa *isa, totals *t)
{
    const column_set *set = t->set;
    const double observed = set->observed[0], far = 2 * set->tie_reach[0] + 0x1p-50 * fabs(observed);
    for (size_t first = 0; first < count; first += ISORAND_ESTIMATED) {
        const size_t n = isorand_min(count - first, ISORAND_ESTIMATED);
        double values[ISORAND_ESTIMATED];
        uint64_t settled = 0, less = 0;
        statistic_of(set)->estimate(
            &(estimated_totals){set, isa->estimate, b->records + first * b->words, n, b->words, b->design->job.lanes},
            values);
        for (size_t j = 0; j < n; j++) {
            if (!(fabs(values[j] - observed) > far)) {
                judge_exactly(b, first + j, t);
                continue;
            }
            if (b->values)
                b->values[(first + j) * b->value_step] = values[j];
            settled++;
            less += values[j] < observed;
        }
        add_tally(b->tallies, (isorand_tally){.less = less, .greater = settled - less});
    }
}

void isorand_judge_records(const panel *p, const isorand_design *design, const isorand_isa *isa, uint64_t first,
                           uint64_t count, const uint64_t *records, totals *t, const value_buffer *values,
                           isorand_tally *tallies)
{
    batch b = {p,      design, records, first, isorand_record_words(&design->job), values->replicate_step,
               values, NULL,   tallies};
    for (t->set = p->sets; t->set < p->sets + p->set_count; t->set++, b.tallies += p->results_per_set) {
        const bool can_estimate = isorand_can_estimate(t->set, isa);
        b.values = values_at(values, t->set, first);
        if (can_estimate)
            judge_by_estimates(&b, count, isa, t);
        for (size_t j = 0; !can_estimate && j < count; j++)
            judge_exactly(&b, j, t);
    }
}
