#include "audit_studies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static void make_data(audit_study *s, isorand_device *oracle, const design *d, int data)
{
    const uint64_t rows = s->study.rows, count = rows * d->columns;
    s->values = must_have(malloc(count * sizeof *s->values));
    s->labels = must_have(malloc(3 * rows * sizeof *s->labels));
    const isorand_array normals = {
        .op = ISORAND_NORMAL, .dtype = ISORAND_F64, .seed = s->study.seed, .substream = 1, .normal = {0.5, 1}};
    require(isorand_fill(oracle, &normals, 0, count, isorand_host_mem(s->values, count * sizeof *s->values)));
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
}

study_state make_study(audit_study *s, isorand_device *oracle, isorand_statistic statistic, size_t number, bool full)
{
    const size_t shape = number / LENGTH(designs);
    const design *d = &designs[number % LENGTH(designs)];
    if (shape >= LENGTH(shapes) - !full)
        return STUDY_PAST_THE_LAST;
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
    make_data(s, oracle, d, shapes[shape].data); /* a few rows are enough to see whether it applies */
    const bool applies = isorand_study_describe(&s->study, &size) == ISORAND_OK;
    free_study(s);
    if (!applies)
        return STUDY_DOES_NOT_APPLY;
    s->study.rows = shapes[shape].rows;
    make_data(s, oracle, d, shapes[shape].data);
    s->size_bytes = size.results * (s->count * sizeof(double) + sizeof(isorand_tally));
    snprintf(s->name, sizeof s->name,
             "study of %s: %s; %" PRIu64 " %s, seed %" PRIu64 ", %" PRIu64 " replicates from %" PRIu64,
             isorand_statistic_name(statistic), d->name, s->study.rows, shapes[shape].name, s->study.seed, s->count,
             s->first);
    return STUDY_MADE;
}

void free_study(audit_study *s)
{
    free(s->values);
    free(s->labels);
}

isorand_status run_study(isorand_device *dev, const audit_study *s, unsigned char *out)
{
    const size_t tally_bytes =
        s->size_bytes / (s->count * sizeof(double) + sizeof(isorand_tally)) * sizeof(isorand_tally);
    void *tallies = memset(out + s->size_bytes - tally_bytes, 0, tally_bytes);
    const isorand_status status = isorand_set_chunk(dev, s->chunk);
    return status != ISORAND_OK ? status
                                : (s->study.scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(
                                      dev, &s->study, s->first, s->count, (void *)out, tallies);
}

isorand_status run_study_trial(isorand_device *dev, const audit_study *s, const unsigned char *expected,
                               trial_result *result)
{
    const size_t words = s->size_bytes / sizeof(uint64_t);
    uint64_t *actual = must_have(malloc(s->size_bytes)), want;
    *result = (trial_result){.problem = ""};
    for (size_t j = 0; j < s->size_bytes; j++)
        ((unsigned char *)actual)[j] = (unsigned char)~expected[j];
    const isorand_status status = run_study(dev, s, (unsigned char *)actual);
    for (size_t j = 0; j < words; j++) {
        memcpy(&want, expected + j * sizeof want, sizeof want);
        if (want != actual[j] && result->diff.mismatches++ == 0)
            result->diff = (isorand_diff){1, j, want, actual[j], {0}};
    }
    if (result->diff.mismatches)
        describe_difference(result, words, sizeof want);
    digest_result(result, actual, s->size_bytes);
    free(actual);
    return status;
}
