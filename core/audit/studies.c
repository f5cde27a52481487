/* The studies of a statistic: each design that the library accepts for it, on each shape of data. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "audit.h"
#include "core/stats/statistic.h"

enum { EACH = 1 << 0, CLUSTERS = 1 << 1, STRATA = 1 << 2, ONLY_TALLIES = 1 << 3 };

typedef struct {
    const char *name;
    const char *permutation_type; /* NULL for a bootstrap */
    uint32_t columns, groups, traits;
    isorand_option options[2];
    const char *only_for; /* the one statistic that gets it, or NULL for all */
    const char *formula;  /* runs in that statistic's place */
} design;

/* Stored reports know these by seeds that follow from their places, so the list is closed. */
static const design numbered_designs[] = {
    {"one sample", NULL, 1, .traits = 0},
    {"each column, clusters in strata", NULL, 3, .traits = EACH | CLUSTERS | STRATA},
    {"two groups, strata", NULL, 1, 2, .traits = STRATA},
    {"two groups, clusters", NULL, 1, 2, .traits = CLUSTERS},
    {"paired", NULL, 2, .traits = 0},
    {"paired, clusters", NULL, 2, .traits = CLUSTERS},
    {"three columns", NULL, 3, .traits = 0},
    {"independent", "independent", 1, 2, .traits = 0},
    {"independent, each column", "independent", 3, 2, .traits = EACH},
    {"independent, three groups", "independent", 1, 3, .traits = 0},
    {"signs", "samples", 1, .traits = 0},
    {"swaps", "samples", 2, .traits = 0},
    {"pairings", "pairings", 2, .traits = 0},
};

/* These are seeded from their names, so a new one may go anywhere. */
static const design named_designs[] = {
    {"studentized", NULL, 1, .options = {{"method", "studentized"}}},
    {"studentized, paired, clusters in strata", NULL, 2, 0, CLUSTERS | STRATA, .options = {{"method", "studentized"}}},
    {"stationary blocks", NULL, 1, .options = {{"block", "4.5"}}},
    {"circular blocks, paired", NULL, 2, .options = {{"block", "5"}, {"block_type", "circular"}}},
    {"Poisson weights", NULL, 1, .options = {{"resampling", "poisson"}}},
    {"Poisson weights, two groups, clusters", NULL, 1, 2, CLUSTERS, .options = {{"resampling", "poisson"}}},
    {"independent, strata", "independent", 1, 2, .traits = STRATA},
    {"independent, clusters", "independent", 1, 2, .traits = CLUSTERS},
    {"independent, three groups, strata", "independent", 1, 3, .traits = STRATA},
    {"swaps of two models", "samples", 3, .traits = 0},
    {"signs of clusters", "samples", 1, .traits = CLUSTERS},
    {"many columns", NULL, 70, .traits = EACH, .only_for = "mean"},
    {"many columns, signs", "samples", 70, .traits = EACH, .only_for = "mean"},
    {"many columns, strata", "independent", 70, 2, .traits = EACH | STRATA, .only_for = "mean_diff"},
    {"many columns, only tallies", "independent", 70, 2, .traits = EACH | ONLY_TALLIES, .only_for = "mean_diff"},
    {"many columns, only tallies", "independent", 70, 2, .traits = EACH | ONLY_TALLIES, .only_for = "welch_t"},
    {"many columns, max-T", "independent", 70, 2, EACH | ONLY_TALLIES, {{"adjust", "max-t"}}, .only_for = "welch_t"},
    {"a formula of sums, two groups, clusters",
     NULL,
     2,
     2,
     CLUSTERS,
     {{"contrast", "lift"}},
     "ratio",
     "sum(x * x) / sum(exp(y / 4))"},
    {"a formula with quantiles", NULL, 2, .only_for = "quantile",
     .formula = "(quantile(x, 0.9) - median(x - y)) / std(y) + corr(x, y)"},
    {"a formula, independent", "independent", 2, 2, .only_for = "mean_diff", .formula = "mean(x > y) + var(x)"},
};

enum { NORMALS, TENTHS, SEVENTHS, WIDE_RANGE };

/* Ties by each rule; sizes past a run, past a gathered table and past a GPU's bucket; replicates across a carry. */
static const struct shape {
    const char *name;
    int data;
    uint64_t rows, first, count, chunk;
} shapes[] = {
    {"tenths", TENTHS, 17, 0, 301, 0},
    {"sevenths", SEVENTHS, 33, (UINT64_C(1) << 34) / 33 - 100, 201, 1024},
    {"normals over 200 octaves", WIDE_RANGE, 65, 3, 37, 0},
    {"normals", NORMALS, 2051, 1, 7, 4096},
    {"normals", NORMALS, 33001, 2, 1, 0},
    {"normals", NORMALS, 100003, 0, 9, 0},
};

/* The last shapes are left to a full audit. */
static size_t count_numbered(bool full)
{
    return (LENGTH(shapes) - (full ? 0 : 1)) * LENGTH(numbered_designs);
}

size_t isorand_count_studies(bool full)
{
    return count_numbered(full) + (LENGTH(shapes) - (full ? 0 : 2)) * LENGTH(named_designs);
}

typedef struct {
    const statistic_def *statistic;
    const design *design;
    const struct shape *shape;
    uint64_t seed;
} recipe;

static double value_of(const recipe *r, double normal, uint64_t place, uint64_t column)
{
    if (column < 32 && r->statistic->label_columns >> column & 1)
        return r->statistic->has_positive_class ? (double)(normal > 0.5) : floor(fmin(fabs(2 * normal), 3));
    if (r->shape->data == WIDE_RANGE) /* a formula's exp() would overflow */
        return ldexp(normal, (int)(place * 37 % 200) - (r->design->formula ? 200 : 100));
    return r->shape->data == NORMALS ? normal : floor(3 * normal) / (r->shape->data == TENTHS ? 10 : 7);
}

static isorand_status make_table(audit_study *s, isorand_device *oracle, const recipe *r, uint64_t rows)
{
    const design *d = r->design;
    TRY(isorand_begin_study_table(s, oracle, rows, d->columns, r->seed, 1));
    for (uint64_t place = 0; place < rows * d->columns; place++)
        s->values[place] = value_of(r, s->values[place], place, place / rows);
    for (uint64_t row = 0; row < rows; row++) {
        const uint32_t cluster = (uint32_t)(d->traits & CLUSTERS ? row * 2 / 5 : row);
        s->labels[row] = cluster;
        s->labels[rows + row] = cluster % 3 == 1;
        s->labels[2 * rows + row] = d->groups ? cluster % 5 % d->groups : 0;
    }
    s->table.flags = d->traits & EACH ? ISORAND_EACH : 0;
    s->table.cluster = d->traits & CLUSTERS ? s->labels : NULL;
    s->table.strata = d->traits & STRATA ? s->labels + rows : NULL;
    s->table.group = d->groups ? s->labels + 2 * rows : NULL;
    return ISORAND_OK;
}

static isorand_status open_study(audit_study *s, isorand_device *oracle, const recipe *r, uint64_t rows)
{
    const design *d = r->design;
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, r->seed);
    const isorand_option given[] = {{"statistic", d->formula ? d->formula : r->statistic->name},
                                    {"seed", seed},
                                    {"n_resamples", "1"}, /* so that no test is exact */
                                    {"profile", r->shape == &shapes[2] ? "philox" : "v1"},
                                    {"substream", r->shape == &shapes[3] ? "77" : "0"},
                                    {"permutation_type", d->permutation_type},
                                    {r->statistic->parameter, r->statistic->parameter && !d->formula ? "0.3" : NULL},
                                    d->options[0],
                                    d->options[1]};
    isorand_option options[LENGTH(given)];
    size_t count = 0;
    for (const isorand_option *option = given; option < given + LENGTH(given); option++)
        if (option->value)
            options[count++] = *option;
    TRY(make_table(s, oracle, r, rows));
    return isorand_open_study(s, d->permutation_type ? ISORAND_PERMUTATION_ANALYSIS : ISORAND_BOOTSTRAP_ANALYSIS,
                              options, count);
}

static recipe recipe_for(isorand_statistic statistic, size_t number, bool full)
{
    recipe r = {.statistic = isorand_statistic_def(statistic)};
    if (number < count_numbered(full)) {
        r.design = &numbered_designs[number % LENGTH(numbered_designs)];
        r.shape = &shapes[number / LENGTH(numbered_designs)];
        r.seed = 100 * number + statistic;
        return r;
    }
    number -= count_numbered(full);
    r.design = &named_designs[number % LENGTH(named_designs)];
    r.shape = &shapes[number / LENGTH(named_designs)];
    r.seed = isorand_hash_name(isorand_hash_name(r.shape->rows, r.statistic->name), r.design->name) % 1000000;
    return r;
}

isorand_status isorand_make_study(audit_study *s, isorand_device *oracle, isorand_statistic statistic, size_t number,
                                  bool full)
{
    const recipe r = recipe_for(statistic, number, full);
    const design *d = r.design;
    *s = (audit_study){.first = r.shape->first,
                       .count = r.shape->count,
                       .chunk = r.shape->chunk,
                       .has_values = !(d->traits & ONLY_TALLIES)};
    if (d->only_for && strcmp(d->only_for, r.statistic->name) != 0)
        return ISORAND_OK;
    const isorand_status applies = open_study(s, oracle, &r, shapes[0].rows); /* a few rows are enough to see */
    if (applies != ISORAND_OK)
        return applies == ISORAND_EINVAL && !d->only_for ? ISORAND_OK : applies;
    /* Reports of version 0.1 have a ratio of two groups' sums under the plain name. */
    const char *remark = statistic == ISORAND_RATIO && d->groups && !d->formula ? ", of means" : "";
    snprintf(s->name, sizeof s->name,
             "study of %s: %s%s; %" PRIu64 " %s, seed %" PRIu64 ", %" PRIu64 " replicates from %" PRIu64,
             r.statistic->name, d->name, remark, r.shape->rows, r.shape->name, r.seed, s->count, s->first);
    return open_study(s, oracle, &r, r.shape->rows);
}
