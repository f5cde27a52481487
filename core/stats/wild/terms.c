/* From the clusters' scores to the rows of integers that devices add.
 *
 * Take an orthonormal basis of all the regressors, with a direction for each absorbed level that crosses clusters; a
 * level inside one cluster is orthogonal to that cluster's q, and drops out. Let C and A have a row for each cluster:
 * the products of its part of each direction with q, and with the restricted residual. Let a be A's column for q
 * itself. Under weights v the estimate moves by a . v, and the clusters' scores become J = a v - C A'v. The bottom is
 * |J|^2.
 *
 * With many directions, the terms are those of J itself. Otherwise it is shorter to expand the square:
 * |J|^2 = a^2 . v^2 + (A'v) . (W'v), where W = A C'C - 2 a C. */
#include <string.h>

#include "fit.h"

enum { LEAST_RADEMACHER_CLUSTERS = 12, MAX_TABLE_WORDS = 1 << 29 };

/* Choice c of a cluster gives it weight c. Webb's are the roots of 1/2, 1 and 3/2. */
static const double rademacher[] = {1, -1};
static const double webb[] = {-0x1.3988e1409212ep0, -1, -0x1.6a09e667f3bcdp-1,
                              0x1.6a09e667f3bcdp-1, 1,  0x1.3988e1409212ep0};

typedef struct {
    wild_model *m;
    wild_sample sample;
    wild_fit fit;
    frame by_level; /* its units are the levels */
    double *terms;  /* cluster by cluster, for a weight of 1 */
    arena memory;
} builder;

static double *factors_of(const builder *b, size_t cluster, size_t list)
{
    return b->terms + cluster * b->m->terms + TERM_FACTORS + list * b->m->factor_length;
}

static const score *scores_of(const builder *b, size_t cluster)
{
    return b->fit.scores + cluster * b->fit.directions;
}

/* ---- The absorbed levels ---- */

static bool crosses_clusters(const builder *b, uint32_t level)
{
    const frame *f = &b->by_level;
    for (uint32_t i = first_row_of(f, level) + 1; i < first_row_of(f, level + 1); i++)
        if (b->sample.cluster[f->order[i]] != b->sample.cluster[f->order[i - 1]])
            return true;
    return false;
}

static isorand_status count_crossing_levels(builder *b, uint32_t *count)
{
    const wild_sample *s = &b->sample;
    *count = !s->level;
    if (s->level)
        TRY(isorand_build_frame(&b->by_level, &b->memory, &(isorand_table){.rows = s->rows, .cluster = s->level}, NULL,
                                0));
    for (uint32_t level = 0; s->level && level < s->levels; level++)
        *count += crosses_clusters(b, level);
    return ISORAND_OK;
}

/* One direction's scores. They are 0 for the clusters that are not listed. */
typedef struct {
    double *e, *q;
    uint32_t *listed, count;
    bool *is_listed;
} direction;

static void add_score(direction *d, uint32_t cluster, score more, double factor)
{
    if (!d->is_listed[cluster])
        d->listed[d->count++] = cluster;
    d->is_listed[cluster] = true;
    d->e[cluster] += more.e * factor;
    d->q[cluster] += more.q * factor;
}

/* Takes a direction's part out of J; or else makes it column `number` of A. It leaves the direction empty. */
static void use_direction(const builder *b, direction *d, size_t number)
{
    const size_t clusters = b->m->clusters;
    for (const uint32_t *g = d->listed, *end = g + d->count; g < end; g++) {
        double *constants = factors_of(b, *g, LEFT_CONSTANT), *slopes = factors_of(b, *g, LEFT_SLOPE);
        if (!b->m->has_square_factors) {
            constants[number] = d->e[*g];
            slopes[number] = d->q[*g];
        } else if (d->count > clusters / 8) {
            b->sample.loops->add_multiple(constants, -d->e[*g], d->q, clusters);
            b->sample.loops->add_multiple(slopes, -d->q[*g], d->q, clusters);
        } else {
            for (const uint32_t *h = d->listed; h < end; h++) {
                constants[*h] -= d->e[*g] * d->q[*h];
                slopes[*h] -= d->q[*g] * d->q[*h];
            }
        }
    }
    while (d->count > 0) {
        const uint32_t g = d->listed[--d->count];
        d->e[g] = d->q[g] = 0;
        d->is_listed[g] = false;
    }
}

static isorand_status use_directions(builder *b)
{
    const wild_sample *s = &b->sample;
    const frame *f = &b->by_level;
    direction d = {.count = 0};
    size_t number = 0;
    ARENA_ALLOC(&b->memory, d.e, s->clusters);
    ARENA_ALLOC(&b->memory, d.q, s->clusters);
    ARENA_ALLOC(&b->memory, d.listed, s->clusters);
    ARENA_ALLOC(&b->memory, d.is_listed, s->clusters);
    for (; number < b->fit.directions; number++) {
        for (uint32_t g = 0; g < s->clusters; g++)
            add_score(&d, g, scores_of(b, g)[number], 1);
        use_direction(b, &d, number);
    }
    for (uint32_t level = 0; level < s->levels; level++) {
        if (s->level && !crosses_clusters(b, level))
            continue;
        const double height = 1 / sqrt(s->level_rows[level]);
        for (uint32_t g = 0; !s->level && g < s->clusters; g++)
            add_score(&d, g, b->fit.of_cluster[g], height);
        for (uint32_t i = first_row_of(f, level); s->level && i < first_row_of(f, level + 1); i++)
            add_score(&d, s->cluster[f->order[i]], b->fit.of_row[f->order[i]], height);
        use_direction(b, &d, number++);
    }
    return ISORAND_OK;
}

/* ---- The terms ---- */

/* Writes W. The slopes of A are C. */
static isorand_status write_right_factors(builder *b)
{
    const isorand_row_loops *loops = b->sample.loops;
    const size_t length = b->m->factor_length;
    double *gram;
    ARENA_ALLOC(&b->memory, gram, length * length);
    for (size_t g = 0; g < b->m->clusters; g++) {
        const double *c = factors_of(b, g, LEFT_SLOPE);
        for (size_t j = 0; j < length; j++)
            if (c[j] != 0)
                loops->add_multiple(gram + j * length, c[j], c, length);
    }
    for (size_t g = 0; g < b->m->clusters; g++) {
        for (size_t part = 0; part < 2; part++) {
            const double *left = factors_of(b, g, LEFT_CONSTANT + part);
            double *right = factors_of(b, g, RIGHT_CONSTANT + part);
            loops->add_multiple(right, -2 * left[b->fit.directions - 1], factors_of(b, g, LEFT_SLOPE), length);
            for (size_t j = 0; j < length; j++)
                if (left[j] != 0)
                    loops->add_multiple(right, left[j], gram + j * length, length);
        }
    }
    return ISORAND_OK;
}

static isorand_status write_terms(builder *b)
{
    const wild_model *m = b->m;
    ARENA_ALLOC(&b->memory, b->terms, (uint64_t)m->clusters * m->terms);
    for (size_t g = 0; g < m->clusters; g++) {
        const score a = scores_of(b, g)[b->fit.directions - 1];
        const double own[TERM_FACTORS] = {a.e, a.q, a.e * a.e, a.e * a.q, a.q * a.q};
        memcpy(b->terms + g * m->terms, own, (m->has_square_factors ? TERM_BOTTOM : TERM_FACTORS) * sizeof *own);
        if (m->has_square_factors) {
            factors_of(b, g, LEFT_CONSTANT)[g] = a.e;
            factors_of(b, g, LEFT_SLOPE)[g] = a.q;
        }
    }
    TRY(use_directions(b));
    return m->has_square_factors ? ISORAND_OK : write_right_factors(b);
}

/* A term's sizes add up to less than 2^62 of its unit, so with weights below 2 any sum fits 64 bits with its sign. */
static isorand_status write_rows(builder *b, arena *kept, const double *weights, size_t choices)
{
    wild_model *m = b->m;
    const size_t words = m->design.job.lanes / 2;
    double *scales;
    uint64_t *rows, *sums;
    ARENA_ALLOC(&b->memory, scales, m->terms);
    ARENA_ALLOC(&b->memory, sums, words);
    ARENA_ALLOC(kept, m->units, m->terms);
    ARENA_ALLOC(kept, rows, choices * m->clusters * words);
    m->design.rows = rows;
    for (size_t g = 0; g < m->clusters; g++)
        for (size_t j = 0; j < m->terms; j++)
            scales[j] += fabs(b->terms[g * m->terms + j]);
    for (size_t j = 0; j < m->terms; j++) {
        int exponent;
        frexp(fmax(scales[j], 0x1p-300), &exponent);
        scales[j] = far_value(1, 62 - exponent);
        m->units[j] = 1 / scales[j];
    }
    for (const double *weight = weights; weight < weights + choices; weight++) {
        for (const double *x = b->terms; x < b->terms + (size_t)m->clusters * m->terms; x += m->terms, rows += words) {
            for (size_t j = 0; j < m->terms; j++)
                rows[j] = (uint64_t)(int64_t)(x[j] * scales[j] * *weight);
            for (size_t j = TERM_BOTTOM; j < TERM_FACTORS; j++)
                rows[j] = (uint64_t)(int64_t)(x[j] * scales[j] * (*weight * *weight));
            for (size_t j = 0; *weight == 1 && j < m->terms; j++)
                sums[j] += rows[j];
        }
    }
    isorand_calibrate_wild(m, sums);
    return ISORAND_OK;
}

static isorand_status plan_rows(builder *b, const settings *s, uint32_t choices)
{
    wild_model *m = b->m;
    uint32_t crossing;
    TRY(count_crossing_levels(b, &crossing));
    const uint64_t directions = (uint64_t)b->fit.directions + crossing;
    m->has_square_factors = m->clusters <= 2 * directions;
    m->factor_length = m->has_square_factors ? m->clusters : (uint32_t)directions;
    const uint64_t terms = TERM_FACTORS + (m->has_square_factors ? 2 : 4) * (uint64_t)m->factor_length,
                   words = isorand_div_up(terms, ISORAND_STRIP) * ISORAND_STRIP;
    if (words > MAX_TABLE_WORDS / choices / m->clusters)
        return fail(
            ISORAND_EINVAL,
            "%u clusters with %u predictors and %u absorbed levels that cross them need %.1f GiB of scores, and "
            "the limit is 4; use fewer of one of those",
            m->clusters, b->fit.directions, b->sample.level ? crossing : 0,
            (double)words * choices * m->clusters * 0x1p-27);
    m->terms = (uint32_t)terms;
    m->design.job = (isorand_resample_job){.stream = {s->seed, s->substream},
                                           .draw = choices == 2 ? DRAW_SWAPS : DRAW_CHOICES,
                                           .refuses_words = s->profile == ISORAND_V1,
                                           .units = choices * m->clusters,
                                           .chosen = m->clusters,
                                           .segments = 1,
                                           .bins = 1,
                                           .lanes = (uint32_t)(2 * words)};
    return ISORAND_OK;
}

static isorand_status build(builder *b, arena *kept, settings *s, const isorand_table *table, bool has_gaps)
{
    wild_model *m = b->m;
    TRY(isorand_read_sample(&b->sample, &b->memory, table, m->tested, has_gaps && s->nan_policy == ISORAND_NAN_OMIT));
    m->rows = b->sample.rows, m->clusters = b->sample.clusters, m->levels = b->sample.levels;
    if (m->clusters < 2)
        return fail(ISORAND_EINVAL, "the %srows are in %s, and a wild cluster bootstrap needs at least 2",
                    m->rows < table->rows ? "complete " : "", m->clusters == 1 ? "one cluster" : "no cluster");
    if (!s->given.distribution)
        s->distribution = m->clusters < LEAST_RADEMACHER_CLUSTERS ? WILD_WEBB : WILD_RADEMACHER;
    m->is_undefined = has_gaps && s->nan_policy == ISORAND_NAN_PROPAGATE;
    if (m->is_undefined)
        return ISORAND_OK;
    TRY(isorand_centre_sample(&b->sample, &b->memory));
    TRY(isorand_fit_wild(&b->fit, m, &b->memory, &b->sample, table));
    m->observed = (m->estimate - s->null) / m->error;
    if (!(fabs(m->observed) < 1e100))
        return fail(ISORAND_EINVAL, "the null, %g, is more than 10^100 standard errors from the estimate, %g", s->null,
                    m->estimate);
    m->tolerance = fmin(fmax(2 * b->fit.blur, 0x1p-40), 0x1p-12);
    TRY(plan_rows(b, s, wild_choices(s)));
    TRY(write_terms(b));
    return write_rows(b, kept, s->distribution == WILD_WEBB ? webb : rademacher, wild_choices(s));
}

isorand_status isorand_prepare_wild(wild_model *m, arena *memory, settings *s, const isorand_table *table,
                                    bool has_gaps)
{
    builder b = {.m = m};
    const isorand_status status = build(&b, memory, s, table, has_gaps);
    isorand_arena_release(&b.memory);
    return status;
}
