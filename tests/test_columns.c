/* Many columns, which the CPU runs as a matrix product (docs/many-columns.md), against the oracle. */
#include <isorand/analysis.h>
#include <math.h>

#include "core/analysis/analysis.h"
#include "support.h"

typedef enum {
    NORMAL,
    SINGLES,
    CENTS,
    COUNTS,
    LOG_COUNTS,
    SPARSE_CENTS,
    OFFSET,
    LARGE_WHOLE,
    LATTICE,
    SEPARATED,
    ORDINARY_KINDS,
    THIRDS = ORDINARY_KINDS,
    NEAR_LEVELS,
    LONG_DECIMALS,
    OUTLIER,
    SPREAD,
    SCALED,
    CONSTANT,
    REPEATED,
    GAPPY,
    MIXED
} data_kind;

typedef struct {
    const char *statistic, *method;
    isorand_analysis_kind kind;
    uint32_t groups;
    bool has_strata;
} design;

static const design designs[] = {
    {"mean_diff", NULL, ISORAND_PERMUTATION_ANALYSIS, 2, false},
    {"welch_t", NULL, ISORAND_PERMUTATION_ANALYSIS, 2, false},
    {"mean", NULL, ISORAND_PERMUTATION_ANALYSIS, 1, false},
    {"mean_diff", NULL, ISORAND_PERMUTATION_ANALYSIS, 2, true},
    {"welch_t", NULL, ISORAND_PERMUTATION_ANALYSIS, 2, true},
    {"mean", "percentile", ISORAND_BOOTSTRAP_ANALYSIS, 1, false},
    {"mean", NULL, ISORAND_BOOTSTRAP_ANALYSIS, 1, false},
    {"mean_diff", NULL, ISORAND_BOOTSTRAP_ANALYSIS, 2, false},
    {"mean_diff", "basic", ISORAND_BOOTSTRAP_ANALYSIS, 2, true},
};
enum { UNSTRATIFIED_TESTS = 3 };

typedef struct {
    const design *design;
    data_kind kind;
    uint32_t rows, first_rows, columns, replicates;
    bool is_single, keeps_values;
    const char *adjust, *alternative;
    uint64_t seed;
} trial;

static double uniform(uint64_t *state)
{
    return ((double)random_below(state, UINT64_C(1) << 52) + 0.5) * 0x1p-52;
}

static double normal(uint64_t *state)
{
    const double radius = sqrt(-2 * log(uniform(state)));
    return radius * cos(6.283185307179586 * uniform(state));
}

/* `size` is the column's own, from 0 to 63. */
static double value_of(data_kind kind, uint64_t *state, int size, bool is_first_group)
{
    const double z = normal(state), count = floor(exp(1.5 * z - size / 16.0));
    switch (kind) {
    case SINGLES: return (double)(float)z;
    case CENTS: return round(z * (size + 1) * 10) / 100;
    case COUNTS: return count;
    case LOG_COUNTS: return log1p(count);
    case SPARSE_CENTS: return count > 0 ? round(uniform(state) * 1e5) / 100 : 0;
    case OFFSET: return z + ldexp(1, size * 3 / 4);
    case LARGE_WHOLE: return round(ldexp(z, size));
    case LATTICE: return (double)random_below(state, 3) + ldexp(uniform(state), -8 - size * 3 / 4);
    case SEPARATED: return (is_first_group ? 0.1 : 0.3) + (size % 4 ? ldexp(z, -size) : 0);
    case THIRDS: return (double)random_below(state, 7) / 3;
    case NEAR_LEVELS: return fmin(count, 3) * (1 + (count > 1) * (size % 8) * 0x1p-52) / 3 + (size % 5 == 0) * 0.1;
    case LONG_DECIMALS: return (1e14 + (double)random_below(state, 9)) / pow(10, size % 23);
    case OUTLIER: return z > 1.8 ? ldexp(z, size) : z;
    case SPREAD: return ldexp(z, (int)random_below(state, 2 * (uint64_t)size + 1));
    case SCALED: return ldexp(z, size * 33 - 1070);
    case CONSTANT: return size % 3 * 0.1;
    case GAPPY: return uniform(state) < 0.01 ? (double)NAN : z;
    default: return z;
    }
}

typedef struct {
    isorand_table table;
    double *values;
    const double **columns;
    uint32_t *group, *strata;
} data;

static data make_data(const trial *t)
{
    uint64_t state = t->seed;
    data d = {.values = malloc((size_t)t->rows * t->columns * sizeof *d.values),
              .columns = malloc(t->columns * sizeof *d.columns),
              .group = malloc(t->rows * sizeof *d.group),
              .strata = malloc(t->rows * sizeof *d.strata)};
    for (uint32_t row = 0, turn = (uint32_t)random_below(&state, 2) * 3; row < t->rows; row++)
        d.group[row] = (row + turn) % t->rows >= t->first_rows, d.strata[row] = row % 2;
    for (size_t c = 0; c < t->columns; c++) {
        const data_kind kind = t->kind == MIXED ? (data_kind)random_below(&state, MIXED) : t->kind;
        const int size = (int)random_below(&state, t->is_single && kind == SCALED ? 3 : 64);
        double *x = d.values + c * t->rows;
        d.columns[c] = kind == REPEATED && c > 0 ? d.columns[c - 1] : x;
        for (size_t row = 0; row < t->rows; row++) {
            x[row] = value_of(kind, &state, t->is_single && kind == SPREAD ? size / 2 : size, !d.group[row]);
            x[row] = t->is_single ? (double)(float)x[row] : x[row];
        }
    }
    d.table = (isorand_table){.rows = t->rows,
                              .column_count = t->columns,
                              .flags = ISORAND_EACH | (t->is_single ? ISORAND_FROM_F32 : 0),
                              .columns = d.columns,
                              .group = t->design->groups > 1 ? d.group : NULL,
                              .strata = t->design->has_strata ? d.strata : NULL};
    return d;
}

static void free_data(data d)
{
    free(d.values), free((void *)d.columns), free(d.group), free(d.strata);
}

static isorand_status open_trial(isorand_analysis **a, const trial *t, const data *d)
{
    char replicates[16], seed[24];
    snprintf(replicates, sizeof replicates, "%u", t->replicates);
    snprintf(seed, sizeof seed, "%" PRIu64, t->seed);
    const bool is_test = t->design->kind == ISORAND_PERMUTATION_ANALYSIS;
    const isorand_option options[] = {{"statistic", t->design->statistic},
                                      {"n_resamples", replicates},
                                      {"seed", seed},
                                      {"nan_policy", t->seed % 4 ? "omit" : "propagate"},
                                      {"alternative", t->alternative},
                                      {is_test ? "adjust" : "method", is_test ? t->adjust : t->design->method}};
    return isorand_analysis_open(a, t->design->kind, &d->table, options, LENGTH(options));
}

static const char *const figures[] = {"statistic", "pvalue", "adjusted_pvalue", "standard_error", "bias",
                                      "low",       "high",   "bias_correction", "acceleration"};

/* All that an analysis gives, as words: tallies, figures, extras and values. */
static uint64_t *outcome_of(isorand_analysis *a, isorand_device *dev, bool keeps_values, size_t *count)
{
    const isorand_analysis_size *size = isorand_analysis_size_of(a);
    const size_t figures_at = 4 * size->results, extras_at = figures_at + LENGTH(figures) * size->results,
                 values_at = extras_at + size->extras * size->replicates;
    *count = values_at + (keeps_values ? size->results * size->replicates : 0);
    uint64_t *words = calloc(*count + 1, sizeof *words);
    OK(isorand_analysis_complete(a, dev,
                                 &(isorand_replicates){.tallies = (isorand_tally *)words,
                                                       .extras = size->extras ? (double *)words + extras_at : NULL,
                                                       .values = keeps_values ? (double *)words + values_at : NULL}));
    for (size_t j = 0; j < LENGTH(figures) * size->results; j++)
        words[figures_at + j] =
            isorand_f64_bits(isorand_analysis_number(a, figures[j % LENGTH(figures)], j / LENGTH(figures)));
    return words;
}

static void expect_same(const trial *t)
{
    const data d = make_data(t);
    isorand_analysis *a;
    if (open_trial(&a, t, &d) != ISORAND_OK) {
        CHECK(strstr(isorand_last_error(), "max-T needs the same replicates"), "%s", isorand_last_error());
        free_data(d);
        return;
    }
    size_t count;
    isorand_device *oracle = open_device("oracle");
    uint64_t *expected = outcome_of(a, oracle, t->keeps_values, &count);
    const bool is_on_gpu = getenv("TEST_DEVICE_IS");
    for (size_t set = 0; is_on_gpu ? set == 0 : isorand_isa_at(set) != NULL; set++) {
        char name[32];
        snprintf(name, sizeof name, "cpu:%s", isorand_isa_at(set)->name);
        isorand_device *dev = is_on_gpu ? device_under_test() : open_device(name);
        dev->threads = 1 + (unsigned)(t->seed + set) % 3;
        dev->chunk = is_on_gpu ? (t->seed % 2 ? 1024 : 128) * t->rows
                               : 64; /* so that a small study is shared among them, or has batches */
        dev->gpu.facts.max_alloc_bytes = 1 << 18;
        uint64_t *words = outcome_of(a, dev, t->keeps_values, &count);
        for (size_t j = 0; j < count; j++)
            CHECK(words[j] == expected[j],
                  "%s, design %td, data %d%s, %u of %u rows, %u columns, %u replicates, seed %" PRIu64
                  ": word %zu is %" PRIx64 ", not %" PRIx64,
                  dev->info.name, t->design - designs, t->kind, t->is_single ? " as f32" : "", t->first_rows, t->rows,
                  t->columns, t->replicates, t->seed, j, words[j], expected[j]);
        free(words);
        isorand_close(dev);
    }
    free(expected);
    isorand_close(oracle);
    isorand_analysis_close(a);
    free_data(d);
}

static trial random_trial(uint64_t seed, uint32_t rows, uint32_t columns, uint32_t replicates)
{
    uint64_t state = seed;
    trial t = {&designs[random_below(&state, LENGTH(designs))], .rows = rows, .columns = columns,
               .replicates = replicates, .seed = seed};
    t.columns += t.design->kind == ISORAND_BOOTSTRAP_ANALYSIS ? 24 : 0; /* it takes a product from 32 on */
    t.kind = random_below(&state, 3) ? (data_kind)random_below(&state, MIXED) : MIXED;
    t.first_rows = random_below(&state, 2) ? rows / 2 : 4 + (uint32_t)random_below(&state, rows - 7);
    t.is_single = random_below(&state, 5) == 0;
    t.keeps_values = random_below(&state, 2);
    t.adjust = (const char *[]){"none", "bh", "max-t", "max-t"}[random_below(&state, 4)];
    t.alternative = (const char *[]){"two-sided", "less", "greater"}[random_below(&state, 3)];
    return t;
}

/* TEST_ROUNDS multiplies the number of random trials. */
static uint64_t trials(uint64_t usual)
{
    const char *rounds = getenv("TEST_ROUNDS");
    return usual * (rounds ? strtoull(rounds, NULL, 10) : 1);
}

Test(columns, random_studies_have_the_oracles_bits)
{
    for (uint64_t seed = 0, state = 1; seed < trials(250); seed++) {
        const uint32_t rows = 8 + (uint32_t)random_below(&state, seed % 4 ? 24 : 140);
        const uint32_t columns = 8 + (uint32_t)random_below(&state, 40);
        const trial t = random_trial(seed, rows, columns, 16 + (uint32_t)random_below(&state, 6000 / rows));
        expect_same(&t);
    }
}

Test(columns, sizes_beside_the_edges_of_words_tiles_and_pieces)
{
    static const uint32_t shapes[][3] = {{63, 31, 32},  {64, 32, 32},   {65, 33, 32},   {129, 9, 255},
                                         {24, 65, 257}, {257, 8, 64},   {700, 8, 64},   {2100, 8, 32},
                                         {24, 8, 3073}, {20, 8, 66000}, {10, 15000, 16}};
    for (uint64_t j = 0; j < trials(2 * LENGTH(shapes)); j++) {
        const uint32_t *shape = shapes[j % LENGTH(shapes)];
        const trial t = random_trial(1000000 + j, shape[0], shape[1], shape[2]);
        expect_same(&t);
    }
}

/* A lattice's sums tie but for their noise, whose size runs from above a screen's last bit to below a double's; or they
 * differ by a few last bits, as much as the binary rule allows. Every
 * arrangement is visited, so those whose rounding errors all have one sign, and reach the bound, are among them. */
Test(columns, replicates_on_and_beside_the_screens_bounds)
{
    for (uint64_t seed = 0; seed < trials(48); seed++) {
        trial t = random_trial(seed, 8 + (uint32_t)seed % 2, 640, 512);
        t.design = &designs[seed % UNSTRATIFIED_TESTS];
        t.kind = seed % 4 ? LATTICE : NEAR_LEVELS;
        t.keeps_values = false;
        expect_same(&t);
    }
}

/* Every column leads in every replicate, which overflows a GPU's list of them. */
Test(columns, repeated_columns_tie_for_the_largest_statistic)
{
    expect_same(
        &(trial){&designs[1], REPEATED, 12, 6, 1100, 35, .adjust = "max-t", .alternative = "two-sided", .seed = 1});
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The oracle shares the search of the tails, so that is checked against a sort. */
Test(columns, percentiles_are_those_of_the_sorted_values)
{
    static const design percentiles = {"mean", "percentile", ISORAND_BOOTSTRAP_ANALYSIS, 1, false};
    isorand_device *dev = open_device("cpu");
    for (uint64_t seed = 0; seed < trials(20); seed++) {
        const trial t = {&percentiles, seed % 2 ? NORMAL : COUNTS,        12,          12,
                         37,           200 + 231 * (uint32_t)(seed % 20), .seed = seed};
        const data d = make_data(&t);
        double *values = malloc((size_t)(t.columns + 1) * t.replicates * sizeof *values),
               *sorted = values + t.columns * t.replicates;
        isorand_analysis *a;
        OK(open_trial(&a, &t, &d));
        OK(isorand_analysis_complete(a, dev, &(isorand_replicates){.values = values}));
        for (size_t c = 0; c < t.columns; c++) {
            for (size_t r = 0; r < t.replicates; r++)
                sorted[r] = values[r * t.columns + c];
            qsort(sorted, t.replicates, sizeof *sorted, ascending);
            for (int is_upper = 0; is_upper < 2; is_upper++) {
                const double alpha = (1 - 0.95) / 2, place = (t.replicates - 1) * (is_upper ? 1 - alpha : alpha);
                const double *pair = sorted + (size_t)place,
                             end = pair[0] + (place - floor(place)) * (pair[1] - pair[0]);
                CHECK(isorand_analysis_number(a, is_upper ? "high" : "low", c) == end, "seed %" PRIu64 ", column %zu",
                      seed, c);
            }
        }
        isorand_analysis_close(a);
        free(values);
        free_data(d);
    }
    isorand_close(dev);
}

/* Otherwise the tests above would compare only the general path. */
Test(columns, ordinary_data_takes_the_product)
{
    isorand_device *dev = open_device("cpu");
    const isorand_cpu cpu = isorand_host_of(dev);
    for (size_t j = 0; j < LENGTH(designs) * ORDINARY_KINDS; j++) {
        const trial t = {&designs[j % LENGTH(designs)], (data_kind)(j / LENGTH(designs)), 90, 40, 64, 300, .seed = j};
        if (t.design->kind == ISORAND_BOOTSTRAP_ANALYSIS && !cpu.isa->rounding->quotients)
            continue;
        const data d = make_data(&t);
        isorand_analysis *a;
        panel p;
        weight_store weights = {.pieces = NULL};
        isorand_tally tallies[64] = {{0}};
        bool is_done[64] = {false};
        size_t done = 0;
        OK(open_trial(&a, &t, &d));
        OK(isorand_prepare_panel(&p, &cpu, &d.table, a->cohorts, 0, t.columns));
        const run_request request = {&p, 0, t.replicates, .tallies = tallies, .w = &(watch){NULL}, .weights = &weights};
        OK(isorand_run_as_matrix(&cpu, &request, is_done));
        for (size_t c = 0; c < t.columns; c++)
            done += is_done[c];
        cr_expect_geq(done, t.kind == NORMAL ? 64 : 32, "design %zu, data %d: %zu", j % LENGTH(designs), t.kind, done);
        isorand_release_weights(&weights);
        isorand_arena_release(&p.memory);
        isorand_analysis_close(a);
        free_data(d);
    }
    isorand_close(dev);
}
