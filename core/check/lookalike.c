/* The same seed under another profile, on another card, cut to 32 bits, or made in another type and cast. */
#include <math.h>
#include <stdio.h>

#include "evidence.h"

/* A guess is not worth a longer replay or a larger sort than this. There are under 2^GUESS_BITS of them. */
enum { AFFORDABLE = 1 << 26, GUESS_BITS = 8, CARD_STEP = 256 };

typedef struct {
    const isorand_comparison *c;
    isorand_device *cpu;
    isorand_relation relation;
} search;

/* How far into its stream the request reaches. */
static uint64_t reach(const isorand_comparison *c)
{
    return c->stream->array.region ? c->stream->array.total : c->stream->first + c->count;
}

/* The request moved to another row, without what that row lacks. */
static isorand_array moved(const isorand_comparison *c, const isorand_row *row, uint64_t card)
{
    const isorand_array *asked = &c->stream->array;
    isorand_array a = *asked;
    a.profile = row->profile;
    a.dtype = row->dtype;
    a.card = card;
    a.flags &= ISORAND_USE_STATE | ISORAND_ANY_SPREAD;
    if (a.op == ISORAND_NORMAL && asked->normal.mean == 0 && asked->normal.std == 1)
        isorand_set_defaults(&a);
    if (row->options & ISORAND_NEEDS_TOTAL && a.total == 0)
        a.total = reach(c);
    return a;
}

static void conclude(const isorand_comparison *c, const isorand_array *a)
{
    const isorand_array *asked = &c->stream->array;
    char card[64] = "", type[32] = "";
    const char *name;
    uint64_t threads;
    if (a->card && reach(c) > a->card)
        snprintf(card, sizeof card, " on a card with T = %" PRIu64, a->card);
    for (size_t j = 0; card[0] && (name = isorand_card_at(j, &threads)); j++)
        if (threads == a->card)
            snprintf(card, sizeof card, " on the %s (T = %" PRIu64 ")", name, threads);
    if (a->dtype != asked->dtype)
        snprintf(type, sizeof type, ", made as %s", isorand_dtype_name(a->dtype));
    c->diff->profile = a->profile;
    c->diff->card = card[0] ? a->card : 0;
    if (a->seed != asked->seed) {
        isorand_conclude(c, ISORAND_CAUSE_SEED,
                         "a seed of more than 32 bits, of which JAX keeps the low 32 with x64 off, its default: these "
                         "are the values of %s with seed %" PRIu64 "%s",
                         isorand_profile_name(a->profile), a->seed, type);
    } else if (a->profile != asked->profile) {
        isorand_conclude(c, ISORAND_CAUSE_PROFILE,
                         "the same seed under another profile: these are the values of %s%s%s",
                         isorand_profile_name(a->profile), card, type);
    } else if (a->card != asked->card) {
        isorand_conclude(c, ISORAND_CAUSE_CARD, "another card: these are PyTorch's values%s%s",
                         card[0] ? card : " on any card whose T is at least their number", type);
    } else {
        c->diff->narrowed_to = isorand_coarser(a->dtype, asked->dtype);
        isorand_conclude(c, ISORAND_CAUSE_NARROWED, "another type: these are the same request's values%s and then cast",
                         type);
    }
}

static isorand_status try_array(const search *s, const isorand_row *row, const isorand_array *a)
{
    const isorand_comparison *c = s->c;
    const isorand_array *asked = &c->stream->array;
    const bool replayed = row->access == ISORAND_SERIAL || isorand_profiles[a->profile]->replays_position;
    const uint64_t skipped = a->region ? a->total : c->stream->first;
    isorand_stream other;
    if ((a->profile == asked->profile && a->dtype == asked->dtype && a->card == asked->card &&
         a->seed == asked->seed) ||
        (replayed && isorand_max(skipped, a->position) > AFFORDABLE) ||
        (a->op == ISORAND_PERMUTATION && a->sample_size > AFFORDABLE / 4) ||
        isorand_open_stream(&other, s->cpu, a, c->stream->first, c->count) != ISORAND_OK)
        return ISORAND_OK;
    /* A type coarser than the array's would be near to anything, so it has to be equal. A sample may miss a lone
     * difference, so the guess is also tried where the request first failed. */
    const bool coarse = isorand_significant_bits(a->dtype) < isorand_significant_bits(c->coarser);
    const uint64_t failed = c->first_far < c->count ? c->first_far : c->diff->first_index;
    const isorand_guess all = {coarse ? RELATION_EQUAL : s->relation, &other.source, &c->actual, .count = c->count};
    const isorand_guess far = {all.relation, &other.source, &c->actual, failed, failed, .count = 1};
    bool holds;
    isorand_status status = isorand_try_guess(c, &all, &holds);
    if (status == ISORAND_OK && holds)
        status = isorand_try_guess(c, &far, &holds);
    if (status == ISORAND_OK && holds)
        conclude(c, a);
    isorand_close_stream(&other);
    return status;
}

static isorand_status try_row(const search *s, const isorand_row *row, uint64_t card)
{
    isorand_array a = moved(s->c, row, card);
    TRY(try_array(s, row, &a));
    if (s->c->diff->cause || !isorand_is_jax(a.profile) || a.seed <= UINT32_MAX)
        return ISORAND_OK;
    a.seed = isorand_jax_key(a.seed, false);
    return try_array(s, row, &a);
}

/* The request's own card, the known ones, and the T that the first difference would mark. */
static isorand_status try_cards(const search *s, const isorand_row *row)
{
    const isorand_comparison *c = s->c;
    uint64_t card = c->stream->array.card;
    if (!(row->options & ISORAND_HAS_CARD))
        return try_row(s, row, 0);
    TRY(try_row(s, row, card));
    for (size_t j = 0; !c->diff->cause && isorand_card_at(j, &card); j++)
        TRY(try_row(s, row, card));
    card = (c->stream->first + c->first_far) / CARD_STEP * CARD_STEP;
    return c->diff->cause ? ISORAND_OK : try_row(s, row, card);
}

static isorand_status try_rows(const isorand_comparison *c, isorand_relation relation)
{
    search s = {c, NULL, relation};
    isorand_row row;
    if (!c->stream || !isorand_convinces(c, c->count, GUESS_BITS))
        return ISORAND_OK;
    const isorand_array *asked = &c->stream->array;
    isorand_status status = isorand_open(&s.cpu, "cpu");
    /* The fewest changes first: neither profile nor type, the profile, the type, both. */
    for (int changes = 0; changes < 4; changes++)
        for (size_t j = 0; status == ISORAND_OK && !c->diff->cause && isorand_row_at(j, &row); j++)
            if (row.op == asked->op && (row.profile != asked->profile) + 2 * (row.dtype != asked->dtype) == changes &&
                (row.op != ISORAND_PERMUTATION || changes < 2))
                status = try_cards(&s, &row);
    isorand_close(s.cpu);
    return status;
}

/* Only normals differ between profiles in their last bits alone: JAX's two, and PyTorch's and AUTOMATIC1111's. */
isorand_status isorand_find_twin(const isorand_comparison *c)
{
    return c->stream && c->stream->array.op == ISORAND_NORMAL ? try_rows(c, RELATION_EQUAL) : ISORAND_OK;
}

isorand_status isorand_find_lookalike(const isorand_comparison *c)
{
    return c->first_far < c->count ? try_rows(c, RELATION_NEAR) : ISORAND_OK;
}
