/* From the sums of all the rows to a summary. The statistic finishes them as it does any device's. */
#include <stdlib.h>

#include "backend/weights/poisson.h"
#include "partial.h"
#include "platform/float_mode.h"

/* Of n uniform hashes, the k-th smallest lies near k / n of the way, with a relative error of 1 / sqrt(k). */
static uint64_t clusters_in(const group_sums *group)
{
    if (group->sketch_count < SKETCHED_KEYS)
        return group->sketch_count;
    const double estimate = (SKETCHED_KEYS - 1) * 0x1p64 / (double)group->sketch[SKETCHED_KEYS - 1];
    return (uint64_t)fmin(fmax(estimate, SKETCHED_KEYS), (double)group->records[0]);
}

/* The frame gets each group's true rows. Its units are capped, since it matters only whether they are few. */
static isorand_status take_census(isorand_analysis *a, const row_sums *sums, census *whole)
{
    frame *f = &a->cohorts->draws.frame;
    const char *names[PARTIAL_GROUPS];
    *whole = (census){.omitted = sums->omitted};
    for (uint32_t group = 0; group < sums->group_count; group++) {
        const uint64_t rows = rows_in(sums, group);
        const uint64_t units = sums->shape.has_clusters ? clusters_in(&sums->groups[group]) : rows;
        names[group] = sums->groups[group].name;
        f->group_rows[group] = rows;
        f->group_ends[group] = start_of(f->group_ends, group) + (uint32_t)isorand_min(units, SKETCHED_KEYS);
        whole->rows += rows;
        whole->units += units;
        whole->are_units_estimated |= sums->groups[group].sketch_count == SKETCHED_KEYS;
    }
    a->whole = whole;
    a->digest = sums->digests[0];
    a->has_digest = true;
    a->table.flags = sums->is_from_f32 ? ISORAND_FROM_F32 : 0;
    TRY(isorand_check_groups(&a->cohorts->draws));
    return isorand_copy_names(&a->memory, sums->shape.has_group_names ? names : NULL, sums->group_count,
                              &a->table.group_names);
}

static void read_record(const row_sums *sums, uint64_t number, size_t w, uint64_t *rows, uint64_t *wide_sums)
{
    for (size_t group = 0; group < sums->group_count; group++) {
        const uint64_t *record = sums->groups[group].records + number * record_words(sums);
        rows[group] = record[0];
        for (size_t j = 0; j < sums->term_count; j++, wide_sums += w)
            wide_extend(w, wide_sums, sums->width, record + 1 + j * sums->width);
    }
}

static void read_replicate(const void *sums, totals *t)
{
    read_record(sums, 1 + t->replicate, t->encoding->width, t->rows, t->sums);
}

static isorand_status observe_whole(isorand_analysis *a, const row_sums *sums)
{
    column_set *set = a->kept.sets;
    encoding *e = &set->binary;
    uint64_t rows[PARTIAL_GROUPS];
    set->is_undefined = true;
    if (sums->has_gaps)
        return ISORAND_OK;
    for (size_t v = 0; v < sums->variable_count; v++) {
        e->exponents[v] = sums->ranges[v].low;
        e->bits[v] = (uint32_t)(sums->ranges[v].high - sums->ranges[v].low + 1);
    }
    TRY(isorand_size_sums(set, &a->memory, e, POISSON_MOST_WEIGHT * a->whole->rows));
    read_record(sums, 0, e->width, rows, e->observed_sums);
    return isorand_observe(set, &a->memory, a->kept.results_per_set);
}

static ISORAND_NOINLINE isorand_status summarise(isorand_analysis *a, const isorand_partial *p)
{
    const row_sums *sums = &p->sums;
    census *whole;
    isorand_tally *tallies;
    totals t = {.set = NULL};
    if (sums->group_count == 0)
        return fail(ISORAND_EINVAL, "there are no rows%s", sums->omitted > 0 ? " but those with missing values" : "");
    TRY(isorand_open_model(a, p, sums->shape, sums->group_count));
    const uint64_t count = a->size.replicates, results = a->size.results;
    ARENA_ALLOC(&a->memory, whole, 1);
    ARENA_ALLOC(&a->memory, tallies, results);
    TRY(take_census(a, sums, whole));
    TRY(observe_whole(a, sums));
    ARENA_ALLOC(&a->memory, whole->values, count * results);
    TRY(isorand_make_totals(&t, &a->memory, a->kept.sets, 1));
    const value_buffer values = {.values = whole->values, .replicate_step = results, .set_step = 1};
    for (t.set = a->kept.sets; t.replicate < count; t.replicate++)
        isorand_judge(&t, read_replicate, sums, results, &values, tallies);
    a->size.observed = a->kept.sets->observed;
    TRY(isorand_begin_summary(a, results));
    TRY(isorand_summarise_panel(a, NULL, &a->kept, &values, count, tallies, NULL));
    return isorand_end_summary(a);
}

isorand_status isorand_partial_summarise(const isorand_partial *partial, isorand_analysis **summary)
{
    if (!partial || !summary)
        return fail(ISORAND_EINVAL, "isorand_partial_summarise was given NULL");
    *summary = calloc(1, sizeof **summary);
    if (!*summary)
        return fail(ISORAND_ENOMEM, "out of memory for a summary");
    const isorand_float_mode mode = isorand_enter_default_mode();
    const isorand_status status = summarise(*summary, partial);
    isorand_restore_mode(mode);
    if (status != ISORAND_OK) {
        isorand_analysis_close(*summary);
        *summary = NULL;
    }
    return status;
}

const double *isorand_partial_values(const isorand_analysis *summary)
{
    return summary && summary->whole ? summary->whole->values : NULL;
}
