#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "audit.h"

typedef struct {
    const char *name;
    isorand_scheme scheme;
    uint32_t columns, groups, flags;
    bool clusters, strata;
} design;

/* A statistic gets those that the library accepts for it. */
static const design designs[] = {
    {"one sample", ISORAND_RESAMPLE, 1, 0, 0, false, false},
    {"each column, clusters in strata", ISORAND_RESAMPLE, 3, 0, ISORAND_EACH, true, true},
    {"two groups, strata", ISORAND_RESAMPLE, 1, 2, 0, false, true},
    {"two groups, clusters", ISORAND_RESAMPLE, 1, 2, 0, true, false},
    {"paired", ISORAND_RESAMPLE, 2, 0, 0, false, false},
    {"paired, clusters", ISORAND_RESAMPLE, 2, 0, 0, true, false},
    {"three columns", ISORAND_RESAMPLE, 3, 0, 0, false, false},
    {"independent", ISORAND_INDEPENDENT, 1, 2, 0, false, false},
    {"independent, each column", ISORAND_INDEPENDENT, 3, 2, ISORAND_EACH, false, false},
    {"independent, three groups", ISORAND_INDEPENDENT, 1, 3, 0, false, false},
    {"signs", ISORAND_SAMPLES, 1, 0, 0, false, false},
    {"swaps", ISORAND_SAMPLES, 2, 0, 0, false, false},
    {"pairings", ISORAND_PAIRINGS, 2, 0, 0, false, false},
};

enum { NORMALS, TENTHS, SEVENTHS, WIDE_RANGE };

/* Ties by each rule; sizes past a run, past a gathered table and past a GPU's bucket; replicates across a carry. */
static const struct {
    const char *name;
    int data;
    uint64_t rows, first, count, chunk;
} shapes[] = {
    {"tenths", TENTHS, 17, 0, 301, 0},
    {"sevenths", SEVENTHS, 33, (UINT64_C(1) << 34) / 33 - 100, 201, 1024},
    {"normals over 200 octaves", WIDE_RANGE, 65, 3, 37, 0},
    {"normals", NORMALS, 2051, 1, 7, 4096},
    {"normals", NORMALS, 33001, 2, 1, 0},
    {"normals", NORMALS, 100003, 0, 9, 0}, /* with --full */
};

static isorand_status make_data(audit_study *s, isorand_device *oracle, const design *d, int data)
{
    const uint64_t rows = s->study.rows, count = rows * d->columns;
    isorand_free_study(s);
    s->values = malloc(count * sizeof *s->values);
    s->labels = malloc(3 * rows * sizeof *s->labels);
    if (!s->values || !s->labels)
        return fail(ISORAND_ENOMEM, "out of memory for a study of %" PRIu64 " rows", rows);
    const isorand_array normals = {
        .op = ISORAND_NORMAL, .dtype = ISORAND_F64, .seed = s->study.seed, .substream = 1, .normal = {0.5, 1}};
    TRY(isorand_fill(oracle, &normals, 0, count, isorand_host_mem(s->values, count * sizeof *s->values)));
    for (uint64_t i = 0; i < count; i++) {
        const double x = s->values[i];
        s->values[i] = data == NORMALS      ? x
                       : data == WIDE_RANGE ? ldexp(x, (int)(i * 37 % 200) - 100)
                                            : floor(3 * x) / (data == TENTHS ? 10 : 7);
    }
    for (uint32_t c = 0; c < d->columns; c++)
        s->columns[c] = s->values + c * rows;
    for (uint64_t row = 0; row < rows; row++) {
        const uint32_t cluster = (uint32_t)(d->clusters ? row * 2 / 5 : row);
        s->labels[row] = cluster;
        s->labels[rows + row] = cluster % 3 == 1;
        s->labels[2 * rows + row] = d->groups ? cluster % 5 % d->groups : 0;
    }
    s->study.columns = s->columns;
    s->study.cluster = d->clusters ? s->labels : NULL;
    s->study.strata = d->strata ? s->labels + rows : NULL;
    s->study.group = d->groups ? s->labels + 2 * rows : NULL;
    return ISORAND_OK;
}

size_t isorand_count_studies(bool full)
{
    return (LENGTH(shapes) - !full) * LENGTH(designs);
}

isorand_status isorand_make_study(audit_study *s, isorand_device *oracle, isorand_statistic statistic, size_t number)
{
    const size_t shape = number / LENGTH(designs);
    const design *d = &designs[number % LENGTH(designs)];
    *s = (audit_study){.first = shapes[shape].first, .count = shapes[shape].count, .chunk = shapes[shape].chunk};
    s->study = (isorand_study){d->scheme,
                               statistic,
                               ISORAND_NAN_RAISE,
                               shape == 2 ? ISORAND_PHILOX : ISORAND_V1,
                               100 * number + statistic,
                               shape == 3 ? 77 : 0,
                               d->flags,
                               d->columns,
                               shapes[0].rows,
                               .q = statistic == ISORAND_QUANTILE ? 0.3 : 0};
    isorand_study_size size;
    TRY(make_data(s, oracle, d, shapes[shape].data)); /* a few rows are enough to see whether it applies */
    const isorand_status applies = isorand_study_describe(&s->study, &size);
    if (applies != ISORAND_OK)
        return applies == ISORAND_EINVAL ? ISORAND_OK : applies;
    s->study.rows = shapes[shape].rows;
    TRY(make_data(s, oracle, d, shapes[shape].data));
    s->size_bytes = size.results * (s->count * sizeof(double) + sizeof(isorand_tally));
    snprintf(s->name, sizeof s->name,
             "study of %s: %s; %" PRIu64 " %s, seed %" PRIu64 ", %" PRIu64 " replicates from %" PRIu64,
             isorand_statistic_name(statistic), d->name, s->study.rows, shapes[shape].name, s->study.seed, s->count,
             s->first);
    return ISORAND_OK;
}

void isorand_free_study(audit_study *s)
{
    free(s->values);
    free(s->labels);
}

isorand_status isorand_run_study(isorand_device *dev, const audit_study *s, unsigned char *out)
{
    if (s->wild)
        return isorand_run_wild_study(dev, s, out);
    const size_t tally_bytes =
        s->size_bytes / (s->count * sizeof(double) + sizeof(isorand_tally)) * sizeof(isorand_tally);
    void *tallies = memset(out + s->size_bytes - tally_bytes, 0, tally_bytes);
    return (s->study.scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(
        dev, &s->study, s->first, s->count, (void *)out, tallies);
}
