/* The wild cluster bootstraps, which are further studies of ols. */
#include <stdio.h>
#include <string.h>

#include "audit.h"

enum { COLUMNS = 3, REFUSED_OF_SIX = 1416390370 /* a word of seed 42's substream 7 */ };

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
    *s = (audit_study){.first = d->first, .count = d->count, .chunk = d->chunk, .has_values = true};
    TRY(isorand_begin_study_table(s, oracle, d->rows, COLUMNS, 42, 0));
    uint32_t *cluster = s->labels, *level = s->labels + d->rows;
    for (uint32_t row = 0; row < d->rows; row++) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero)
        cluster[row] = (row < d->clusters ? row : row * row / 7) % d->clusters;
        level[row] = d->levels == d->clusters ? cluster[row] : row / 3 % (d->levels + !d->levels);
    }
    s->table.cluster = cluster;
    s->table.absorb = d->levels ? level : NULL;
    snprintf(s->name, sizeof s->name,
             "study of ols: wild cluster bootstrap, %s, %s weights; %u normals in %u clusters, %" PRIu64
             " replicates from %" PRIu64,
             d->name, d->distribution, d->rows, d->clusters, d->count, d->first);
    const isorand_option options[] = {{"distribution", d->distribution},
                                      {"profile", d->profile},
                                      {"seed", "42"},
                                      {"substream", strcmp(d->profile, "v1") == 0 ? "7" : NULL},
                                      {"exact", d->is_exact ? "true" : NULL}};
    return isorand_open_study(s, ISORAND_WILD_ANALYSIS, options, LENGTH(options));
}
