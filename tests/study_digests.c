/* Prints a digest of every statistic of statistics.h on every design and kind of data: its replicates, its tallies, and
 * its intervals or p-values. The oracle shares the layout and the formulas with the fast devices, so only
 * study_digests.txt can show that none of their bits has moved. */
#include <inttypes.h>
#include <isorand/statistics.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ROWS = 1100, COLUMNS = 3, REPLICATES = 120 };

static const struct design {
    const char *name;
    isorand_scheme scheme;
    uint32_t rows, columns, groups, flags, clusters, strata;
} designs[] = {
    {"one", ISORAND_RESAMPLE, 41, 1},
    {"long", ISORAND_RESAMPLE, MOST_ROWS, 1},
    {"clusters", ISORAND_RESAMPLE, 41, 1, .clusters = 1},
    {"strata", ISORAND_RESAMPLE, 41, 1, .strata = 1},
    {"each-clusters-strata", ISORAND_RESAMPLE, 41, 3, 0, ISORAND_EACH, 1, 1},
    {"groups", ISORAND_RESAMPLE, 41, 1, 2},
    {"groups-each-strata", ISORAND_RESAMPLE, 41, 3, 2, ISORAND_EACH, .strata = 1},
    {"groups-clusters", ISORAND_RESAMPLE, 41, 1, 2, .clusters = 1},
    {"paired", ISORAND_RESAMPLE, 41, 2},
    {"paired-long", ISORAND_RESAMPLE, MOST_ROWS, 2},
    {"paired-clusters", ISORAND_RESAMPLE, 41, 2, .clusters = 1},
    {"three-columns", ISORAND_RESAMPLE, 41, 3},
    {"independent", ISORAND_INDEPENDENT, 41, 1, 2},
    {"independent-each", ISORAND_INDEPENDENT, 41, 3, 2, ISORAND_EACH},
    {"independent-three", ISORAND_INDEPENDENT, 41, 1, 3},
    {"independent-exact", ISORAND_INDEPENDENT, 8, 1, 2, ISORAND_ENUMERATE},
    {"independent-three-exact", ISORAND_INDEPENDENT, 6, 1, 3, ISORAND_ENUMERATE},
    {"signs", ISORAND_SAMPLES, 41, 1},
    {"signs-each-exact", ISORAND_SAMPLES, 6, 3, 0, ISORAND_EACH | ISORAND_ENUMERATE},
    {"swaps", ISORAND_SAMPLES, 41, 2},
    {"swaps-exact", ISORAND_SAMPLES, 6, 2, 0, ISORAND_ENUMERATE},
    {"pairings", ISORAND_PAIRINGS, 41, 2},
    {"pairings-exact", ISORAND_PAIRINGS, 5, 2, 0, ISORAND_ENUMERATE},
};

/* Between them, they meet each tie rule and each width of sums. */
enum { NORMALS, COUNTS, TENTHS, SEVENTHS, OFFSET, WIDE_RANGE, ONE_TINY, SINGLES, KINDS };
static const char *const kinds[] = {"normals", "counts", "tenths", "sevenths", "offset", "wide", "tiny", "singles"};

static double value_of(int kind, double normal, size_t i)
{
    switch (kind) {
    case COUNTS: return floor(2 * normal);
    case TENTHS: return floor(3 * normal) / 10;
    case SEVENTHS: return floor(3 * normal) / 7;
    case OFFSET: return (1e11 + floor(30 * normal)) / 100;
    case WIDE_RANGE: return ldexp(normal, (int)(i * 37 % 200) - 100);
    case ONE_TINY: return i % MOST_ROWS == 3 ? -1e-300 : normal;
    case SINGLES: return (double)(float)(floor(3 * normal) / 10);
    default: return normal;
    }
}

static void mix(uint64_t *digest, double x)
{
    uint64_t word = 0;
    if (!isnan(x))
        memcpy(&word, &x, sizeof word);
    *digest ^= word + (uint64_t)(isnan(x) != 0);
    *digest = isorand_splitmix64(digest);
}

static isorand_status mix_results(const isorand_study *s, size_t results, const double *values, uint64_t count,
                                  const isorand_tally *tallies, uint64_t *digest)
{
    for (int choice = 0; choice < 3; choice++) {
        isorand_interval intervals[COLUMNS] = {{.low = 0}};
        isorand_test tests[COLUMNS] = {{.pvalue = 0}};
        if (s->scheme == ISORAND_RESAMPLE
                ? isorand_bootstrap_result(s, values, count, tallies, (isorand_interval_method)choice, 0.9,
                                           choice == 2 ? ISORAND_LESS : ISORAND_TWO_SIDED, intervals)
                : isorand_permutation_result(s, tallies, (isorand_alternative)choice, tests))
            return ISORAND_EINVAL;
        for (size_t j = 0; j < results; j++) {
            const isorand_interval *r = &intervals[j];
            const double figures[] = {r->statistic,    r->standard_error, r->bias,
                                      r->low,          r->high,           r->bias_correction,
                                      r->acceleration, r->tie_rule,       tests[j].statistic,
                                      tests[j].pvalue, tests[j].tie_rule};
            for (size_t k = 0; k < sizeof figures / sizeof *figures; k++)
                mix(digest, figures[k]);
        }
    }
    return ISORAND_OK;
}

/* Prints nothing if the statistic does not take the design. */
static isorand_status print_study(isorand_device *dev, const double *normals, isorand_statistic statistic,
                                  const struct design *d)
{
    static double x[COLUMNS * MOST_ROWS], values[COLUMNS * REPLICATES];
    static uint32_t cluster[MOST_ROWS], strata[MOST_ROWS], group[MOST_ROWS];
    for (uint32_t row = 0; row < d->rows; row++) {
        cluster[row] = d->clusters ? row * 7 % d->rows * 2 / 5 : row;
        strata[row] = cluster[row] % 3 == 1;
        group[row] = d->groups ? cluster[row] % 5 % d->groups : 0;
    }
    for (int kind = 0; kind < KINDS; kind++) {
        for (size_t i = 0; i < sizeof x / sizeof *x; i++)
            x[i] = value_of(kind, normals[i], i);
        const isorand_study s = {d->scheme,
                                 statistic,
                                 .seed = 5 + (uint64_t)kind,
                                 .flags = d->flags | (kind == SINGLES ? ISORAND_FROM_F32 : 0),
                                 .column_count = d->columns,
                                 .rows = d->rows,
                                 .columns = (const double *[]){x, x + MOST_ROWS, x + (size_t)2 * MOST_ROWS},
                                 .group = d->groups ? group : NULL,
                                 .cluster = d->clusters ? cluster : NULL,
                                 .strata = d->strata ? strata : NULL,
                                 .q = statistic == ISORAND_QUANTILE ? 0.3 : 0};
        isorand_study_size size;
        if (isorand_study_describe(&s, &size) != ISORAND_OK)
            return ISORAND_OK;
        const uint64_t count = d->flags & ISORAND_ENUMERATE ? size.arrangements : d->rows == MOST_ROWS ? 9 : REPLICATES;
        isorand_tally tallies[COLUMNS] = {{0, 0, 0, 0}};
        uint64_t digest = 0;
        if ((s.scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(dev, &s, 0, count, values,
                                                                                          tallies) ||
            mix_results(&s, size.results, values, count, tallies, &digest))
            return ISORAND_EINVAL;
        for (size_t i = 0; i < count * size.results; i++)
            mix(&digest, values[i]);
        for (const isorand_tally *t = tallies; t < tallies + size.results; t++)
            mix(&digest, (double)(t->less << 32 | t->tied << 16 | t->greater));
        if (kind == 0)
            printf("%s %s", isorand_statistic_name(statistic), d->name);
        printf(" %s:%08" PRIx32 "%s", kinds[kind], (uint32_t)digest, kind + 1 == KINDS ? "\n" : "");
    }
    return ISORAND_OK;
}

int main(int argc, char **argv)
{
    static double normals[COLUMNS * MOST_ROWS];
    const isorand_array array = {.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {1, 1}};
    isorand_device *dev = NULL;
    isorand_status status = isorand_open(&dev, argc > 1 ? argv[1] : "oracle");
    if (status == ISORAND_OK)
        status =
            isorand_fill(dev, &array, 0, sizeof normals / sizeof *normals, isorand_host_mem(normals, sizeof normals));
    for (isorand_statistic s = ISORAND_MEAN; status == ISORAND_OK && s <= ISORAND_F_ONEWAY; s++)
        for (size_t j = 0; status == ISORAND_OK && j < sizeof designs / sizeof *designs; j++)
            status = print_study(dev, normals, s, &designs[j]);
    if (status != ISORAND_OK)
        fprintf(stderr, "%s\n", isorand_last_error());
    isorand_close(dev);
    return status != ISORAND_OK;
}
