/* The wild cluster bootstraps, which are further studies of ols. */
#include <isorand/analysis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "audit.h"

enum { SEED = 42, SUBSTREAM = 7, EXTRAS = 5, REFUSED_OF_SIX = 1416390370 /* a word of that stream */ };

/* Each weight rule, by a GPU's gather and by its product; both forms of the terms; clusters past a run of the CPU's;
 * replicates past a batch, across a carry and over a refused word. */
static const struct wild_design {
    const char *name, *distribution, *profile;
    uint32_t rows, clusters, levels; /* with as many levels as clusters, they are the clusters */
    bool is_exact;
    uint64_t first, count, chunk;
} designs[] = {
    {"an intercept", "rademacher", "v1", 301, 37, 0, false, 0, 301, 0},
    {"an intercept", "webb", "v1", 101, 11, 0, false, REFUSED_OF_SIX / 11 - 100, 301, 1024},
    {"a nested factor", "webb", "philox", 201, 33, 33, false, 2, 7, 0},
    {"a crossed factor", "webb", "v1", 601, 53, 9, false, (UINT64_C(1) << 34) / 53 - 20, 41, 0},
    {"a crossed factor", "rademacher", "v1", 601, 35, 47, false, (UINT64_C(1) << 34) / 2 - 20, 41, 4096},
    {"an intercept", "rademacher", "v1", 4001, 2051, 0, false, 1, 7, 0},
    {"a nested factor", "webb", "v1", 4001, 1027, 1027, false, 1, 7, 0},
    {"every pattern", "rademacher", "v1", 101, 9, 0, true, 3, 509, 0},
    {"every pattern", "webb", "v1", 101, 5, 4, true, 1111, 301, 1024},
};

size_t isorand_count_wild_studies(isorand_statistic statistic)
{
    return statistic == ISORAND_OLS ? LENGTH(designs) : 0;
}

isorand_status isorand_make_wild_study(audit_study *s, isorand_device *oracle, size_t number)
{
    const struct wild_design *d = &designs[number];
    const size_t rows = d->rows, count = rows * STUDY_COLUMNS;
    *s = (audit_study){.first = d->first, .count = d->count, .chunk = d->chunk, .wild = d};
    s->values = malloc(count * sizeof *s->values);
    s->labels = malloc(2 * rows * sizeof *s->labels);
    if (!s->values || !s->labels)
        return fail(ISORAND_ENOMEM, "out of memory for a study of %zu rows", rows);
    for (size_t c = 0; c < STUDY_COLUMNS; c++)
        s->columns[c] = s->values + c * rows;
    for (uint32_t row = 0; row < rows; row++) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero)
        s->labels[row] = (row < d->clusters ? row : row * row / 7) % d->clusters;
        s->labels[rows + row] = d->levels == d->clusters ? s->labels[row] : row / 3 % (d->levels + !d->levels);
    }
    s->size_bytes = d->count * (1 + EXTRAS) * sizeof(double) + sizeof(isorand_tally);
    snprintf(s->name, sizeof s->name,
             "study of ols: wild cluster bootstrap, %s, %s weights; %u normals in %u clusters, %" PRIu64
             " replicates from %" PRIu64,
             d->name, d->distribution, d->rows, d->clusters, d->count, d->first);
    const isorand_array normals = {.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .seed = SEED, .normal = {0.5, 1}};
    return isorand_fill(oracle, &normals, 0, count, isorand_host_mem(s->values, count * sizeof *s->values));
}

isorand_status isorand_run_wild_study(isorand_device *dev, const audit_study *s, unsigned char *out)
{
    const struct wild_design *d = s->wild;
    const isorand_table table = {d->rows, STUDY_COLUMNS, .columns = s->columns, .cluster = s->labels,
                                 .absorb = d->levels ? s->labels + d->rows : NULL};
    char seed[16], substream[16];
    snprintf(seed, sizeof seed, "%d", SEED);
    snprintf(substream, sizeof substream, "%d", SUBSTREAM);
    const isorand_option options[] = {{"distribution", d->distribution},
                                      {"profile", d->profile},
                                      {"seed", seed},
                                      {"substream", strcmp(d->profile, "v1") == 0 ? substream : NULL},
                                      {"exact", d->is_exact ? "true" : NULL}};
    double *values = (void *)out, *extras = values + s->count;
    isorand_tally *tally = memset(extras + s->count * EXTRAS, 0, sizeof *tally);
    isorand_analysis *analysis;
    TRY(isorand_analysis_open(&analysis, ISORAND_WILD_ANALYSIS, &table, options, LENGTH(options)));
    const isorand_status status = isorand_analysis_run(
        analysis, dev, &(isorand_replicates){s->first, s->count, values, extras, .tallies = tally});
    isorand_analysis_close(analysis);
    return status;
}
