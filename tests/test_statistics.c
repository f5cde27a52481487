/* Statistics through the C API. The first suite runs once for each device. */
#include <isorand/statistics.h>
#include <math.h>
#include <mpfr.h>

#include "vector_lines.h"

double isorand_normal_cdf(double z);
double isorand_normal_quantile(double p);

static double *normals(uint64_t seed, size_t count)
{
    isorand_device *cpu = open_device("cpu");
    double *x = filled(
        cpu, &(isorand_array){.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .seed = seed, .normal = {1, 1}}, 0, count);
    isorand_close(cpu);
    return x;
}

static isorand_status run(isorand_device *dev, const isorand_study *s, uint64_t first, uint64_t count, double *values,
                          isorand_tally *tallies)
{
    return (s->scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(dev, s, first, count, values,
                                                                                          tallies);
}

/* The device, in three ranges and on any number of threads, against the oracle in one. */
static void expect_oracle_study(isorand_device *dev, const isorand_study *s, uint64_t first, uint64_t count)
{
    isorand_device *oracle = open_device("oracle");
    isorand_study_size size;
    OK(isorand_study_describe(s, &size));
    double *expected = malloc(2 * count * size.results * sizeof *expected), *actual = expected + count * size.results;
    isorand_tally *whole = calloc(2 * size.results, sizeof *whole), *parts = whole + size.results;
    OK(run(oracle, s, first, count, expected, whole));
    const uint64_t cuts[] = {0, count / 7, count - count / 3, count};
    for (unsigned j = 3; j-- > 0;) {
        OK(isorand_set_threads(dev, 1 + j));
        OK(run(dev, s, first + cuts[j], cuts[j + 1] - cuts[j], actual + cuts[j] * size.results, parts));
    }
    cr_assert_arr_eq(actual, expected, count * size.results * sizeof *actual, "%s",
                     isorand_statistic_name(s->statistic));
    cr_assert_arr_eq(parts, whole, size.results * sizeof *parts, "%s", isorand_statistic_name(s->statistic));
    cr_assert_eq(whole->less + whole->tied + whole->greater + whole->invalid, count);
    free(expected);
    free(whole);
    isorand_close(oracle);
}

Test(studies, random_studies_in_ranges_equal_the_oracle)
{
    enum { ROWS = 60, COLUMNS = 9 };
    isorand_device *dev = device_under_test();
    uint64_t random = 8, tried = 0;
    for (int trial = 0; trial < 6000; trial++) {
        const uint64_t shape = isorand_splitmix64(&random), rows = 4 + random_below(&random, shape & 1 ? 5 : ROWS - 4);
        double values[COLUMNS][ROWS];
        const double *columns[COLUMNS];
        uint32_t group[ROWS], cluster[ROWS], strata[ROWS];
        for (size_t row = 0; row < rows; row++) {
            cluster[row] = (uint32_t)random_below(&random, rows);
            group[row] = cluster[row] % (shape & 2 ? 2 : 3);
            strata[row] = cluster[row] / 6 % 2;
            for (size_t c = 0; c < COLUMNS; c++) {
                const double whole = (double)random_below(&random, 9) - 3,
                             kinds[] = {whole, whole / 10, whole / 7,
                                        ldexp(whole / 3, (int)random_below(&random, 600) - 300)};
                values[c][row] = random_below(&random, 400) ? kinds[((shape >> 20) + c) % 4] : (double)NAN;
                columns[c] = values[c];
            }
        }
        const isorand_statistic statistic = (isorand_statistic)random_below(&random, ISORAND_F_ONEWAY + 1);
        const isorand_study s = {shape & 4 ? ISORAND_RESAMPLE : (isorand_scheme)(1 + random_below(&random, 3)),
                                 statistic,
                                 shape & 8 ? ISORAND_NAN_OMIT : ISORAND_NAN_PROPAGATE,
                                 .seed = shape,
                                 .flags =
                                     (shape & 16 ? ISORAND_EACH : 0) | ((shape & 37) == 33 ? ISORAND_ENUMERATE : 0),
                                 .column_count = shape & 16 ? COLUMNS : 1 + (uint32_t)random_below(&random, 3),
                                 .rows = rows,
                                 .columns = columns,
                                 .group = shape & 64 ? group : NULL,
                                 .cluster = (shape & 132) == 132 ? cluster : NULL,
                                 .strata = (shape & 260) == 260 ? strata : NULL,
                                 .q = statistic == ISORAND_QUANTILE ? (double)random_below(&random, 11) / 10 : 0};
        isorand_study_size size;
        if (isorand_study_describe(&s, &size) != ISORAND_OK || (trial % 3 != 0 && isorand_info(dev)->memory_bytes))
            continue;
        const uint64_t count = s.flags & ISORAND_ENUMERATE && size.arrangements < 41 ? size.arrangements : 41;
        expect_oracle_study(dev, &s, s.flags & ISORAND_ENUMERATE ? size.arrangements - count : shape >> 9, count);
        tried++;
    }
    cr_assert_gt(tried, 250);
    isorand_close(dev);
}

/* At this size a replicate has some refused words; and in one of 2^32 / n, the groups part between keys that nearly
 * tie. */
Test(studies, refused_words_and_a_near_tie_at_the_threshold)
{
    enum { N = 200003, SMALL = 4000 };
    isorand_device *dev = device_under_test(), *cpu = open_device("cpu");
    const double *x = normals(1, N);
    isorand_study s = {.statistic = ISORAND_MEAN, .column_count = 1, .rows = N, .columns = &x};
    expect_oracle_study(dev, &s, 0, 2);

    const isorand_array bits = {.op = ISORAND_BITS, .dtype = ISORAND_U64},
                        order = {.op = ISORAND_PERMUTATION, .dtype = ISORAND_U32, .sample_size = SMALL};
    uint32_t group[SMALL];
    uint64_t r = 0, chosen = 0;
    for (; chosen == 0; r++) {
        uint64_t *keys = filled(cpu, &bits, (UINT64_C(1) << 62) + r * SMALL, SMALL);
        uint32_t *p = filled(cpu, &order, r * SMALL, SMALL);
        for (size_t i = 1; i < SMALL; i++)
            chosen = keys[p[i]] >> 32 == keys[p[i - 1]] >> 32 ? i : chosen;
        free(keys);
        free(p);
    }
    for (size_t i = 0; i < SMALL; i++)
        group[i] = i >= chosen;
    s = (isorand_study){ISORAND_INDEPENDENT, ISORAND_MEAN_DIFF, .column_count = 1,
                        .rows = SMALL,       .columns = &x,     .group = group};
    expect_oracle_study(dev, &s, r - 2, 4);
    free((void *)x);
    isorand_close(dev);
    isorand_close(cpu);
}

static int stop_at_second_report(void *reports, uint64_t done, uint64_t count)
{
    cr_assert_lt(done, count);
    return ++*(int *)reports == 2;
}

Test(studies, a_cancelled_run_adds_nothing_and_leaves_the_device_usable)
{
    isorand_device *dev = device_under_test();
    const double *x = normals(2, 1000);
    int reports = 0;
    isorand_study s = {
        .column_count = 1, .rows = 1000, .columns = &x, .progress = stop_at_second_report, .context = &reports};
    isorand_tally tally = {0, 0, 0, 0};
    OK(isorand_set_chunk(dev, 100000));
    REFUSED(isorand_bootstrap(dev, &s, 0, UINT64_C(1) << 40, NULL, &tally), ISORAND_ECANCELLED, "cancelled after");
    cr_assert(reports == 2 && tally.less + tally.greater == 0);
    s.progress = NULL;
    expect_oracle_study(dev, &s, 0, 5);
    free((void *)x);
    isorand_close(dev);
}

static size_t read_column(const char *name, double *values)
{
    char path[1024];
    size_t count = 0;
    snprintf(path, sizeof path, SOURCE_DIR "/tests/datasets/%s", name);
    FILE *file = fopen(path, "r");
    for (bool header = true; fgets(path, sizeof path, file); header = false)
        if (!header)
            values[count++] = strtod(path, NULL);
    fclose(file);
    return count;
}

Test(results, intervals_from_given_replicates_equal_scipys)
{
    static const char *const methods[] = {"bca", "percentile", "basic"};
    json_t *lines = read_lines("../datasets/expected"), *line;
    size_t j, found = 0;
    json_array_foreach (lines, j, line) {
        const json_t *options = json_object_get(line, "options"), *expected = json_object_get(line, "expected");
        double data[16], replicates[256];
        const double *column = data;
        if (!*text_of(options, "replicates"))
            continue;
        isorand_study s = {.column_count = 1, .rows = read_column(text_of(line, "file"), data), .columns = &column};
        const size_t count = read_column(text_of(options, "replicates"), replicates);
        const bool greater = strcmp(text_of(options, "alternative"), "greater") == 0;
        OK(isorand_parse_statistic(text_of(line, "statistic"), &s.statistic));
        for (isorand_interval_method method = ISORAND_BCA; method <= ISORAND_BASIC; method++) {
            const json_t *ends = json_object_get(expected, methods[method]);
            isorand_interval got;
            OK(isorand_bootstrap_result(&s, replicates, count, NULL, method,
                                        json_number_value(json_object_get(options, "confidence_level")),
                                        greater ? ISORAND_GREATER : ISORAND_TWO_SIDED, &got));
            cr_assert_float_eq(got.low, json_number_value(json_array_get(ends, 0)), 1e-9);
            cr_assert(greater ? got.high == INFINITY
                              : fabs(got.high - json_number_value(json_array_get(ends, 1))) < 1e-9);
            cr_assert_float_eq(got.standard_error, json_number_value(json_object_get(expected, "standard_error")),
                               1e-9);
        }
        found++;
    }
    cr_assert_eq(found, 3);
    json_decref(lines);
}

static isorand_interval interval_of(isorand_study s, uint64_t count, isorand_interval_method method)
{
    isorand_device *dev = open_device("cpu");
    double values[2 * 999];
    isorand_tally tallies[2] = {{0, 0, 0, 0}};
    isorand_interval results[2];
    OK(isorand_bootstrap(dev, &s, 0, count, values, tallies));
    OK(isorand_bootstrap_result(&s, values, count, tallies, method, 0.95, ISORAND_TWO_SIDED, results));
    isorand_close(dev);
    return results[0];
}

Test(results, edge_cases_are_flagged)
{
    const double *table[] = {(const double[]){1, 2, 3}, (const double[]){2, 2, 5}, (const double[]){4, 4, 4},
                             (const double[]){1, NAN, 3}};
    isorand_study s = {.statistic = ISORAND_PEARSON, .column_count = 2, .rows = 3, .columns = table};
    for (; s.statistic <= ISORAND_OLS; s.statistic++) {
        const isorand_interval r = interval_of(s, 999, ISORAND_PERCENTILE);
        cr_assert(r.flags == ISORAND_INVALID_REPLICATES && r.n_invalid > 280 && r.n_invalid < 390 && isfinite(r.low));
    }
    s = (isorand_study){.statistic = ISORAND_PEARSON, .column_count = 2, .rows = 3, .columns = table + 1};
    isorand_interval r = interval_of(s, 99, ISORAND_BCA);
    cr_assert(r.flags == ISORAND_UNDEFINED_STATISTIC && isnan(r.statistic) && isnan(r.low));
    s = (isorand_study){.nan_policy = ISORAND_NAN_PROPAGATE, .column_count = 1, .rows = 3, .columns = table + 3};
    cr_assert(isnan(interval_of(s, 99, ISORAND_BCA).statistic));
    s.columns = table;
    cr_assert_eq(interval_of(s, 38, ISORAND_BASIC).flags, ISORAND_EXTREME_QUANTILE);
    cr_assert_eq(interval_of(s, 39, ISORAND_BASIC).flags, 0);
    OK(isorand_bootstrap_result(&s, (const double[]){2.5, 3, 2.1}, 3, NULL, ISORAND_BCA, 0.5, ISORAND_TWO_SIDED, &r));
    cr_assert(r.flags & ISORAND_BCA_UNDEFINED && isnan(r.low) && isnan(r.high) && r.standard_error > 0);
}

Test(results, f32_input_ties_by_its_own_digits)
{
    const double *x = (const double[]){0.1f, 0.2f, 0.3f, 0};
    isorand_study s = {ISORAND_INDEPENDENT,
                       ISORAND_MEAN_DIFF,
                       .flags = ISORAND_ENUMERATE,
                       .column_count = 1,
                       .rows = 4,
                       .columns = &x,
                       .group = (const uint32_t[]){0, 0, 1, 1}};
    isorand_device *dev = open_device("cpu");
    isorand_tally tallies[2] = {{0, 0, 0, 0}};
    OK(isorand_permutation_test(dev, &s, 0, 6, NULL, &tallies[0]));
    s.flags |= ISORAND_FROM_F32;
    OK(isorand_permutation_test(dev, &s, 0, 6, NULL, &tallies[1]));
    cr_assert(tallies[0].tied == 1 && tallies[1].tied == 2);
    isorand_close(dev);
}

Test(results, bad_studies_name_their_cause)
{
    const double *table[] = {(const double[]){1, 2, 3, 4}, (const double[]){1, 2, NAN, 4},
                             (const double[]){1, INFINITY, 3, 4}};
    const uint32_t halves[] = {0, 0, 1, 1}, mixed[] = {0, 1, 1, 2};
#define STUDY(column, ...)                                                                                             \
    {                                                                                                                  \
        __VA_ARGS__, .column_count = 1, .rows = 4, .columns = table + (column)                                         \
    }
    const struct {
        isorand_study study;
        const char *words;
    } cases[] = {
        {STUDY(1, .seed = 1), "row 3 is missing"},
        {STUDY(2, .nan_policy = ISORAND_NAN_OMIT), "row 2 is infinite"},
        {STUDY(0, .statistic = ISORAND_WELCH_T), "does not take welch_t"},
        {STUDY(0, .statistic = ISORAND_PEARSON), "two paired columns"},
        {STUDY(0, .group = halves), "takes one group, and the data has 2"},
        {STUDY(0, .q = 0.5), "only quantile"},
        {STUDY(1, .statistic = ISORAND_MEAN_DIFF, .nan_policy = ISORAND_NAN_OMIT, .group = halves),
         "sample 2 has 1 row"},
        {STUDY(0, .cluster = mixed, .strata = halves), "rows 2 and 3 are in one cluster"},
        {STUDY(0, .profile = ISORAND_JAX), "v1 or philox"},
        {STUDY(0, .scheme = ISORAND_SAMPLES, .strata = halves), "has no strata"},
        {STUDY(0, .flags = ISORAND_ENUMERATE), "no exact form"},
    };
    isorand_study_size size;
    for (size_t j = 0; j < LENGTH(cases); j++)
        REFUSED(isorand_study_describe(&cases[j].study, &size), ISORAND_EINVAL, cases[j].words);
    const isorand_study signs = STUDY(0, .scheme = ISORAND_SAMPLES, .flags = ISORAND_ENUMERATE);
    isorand_device *dev = open_device("cpu");
    isorand_tally tally = {1, 1, 1, 0};
    isorand_test test;
    REFUSED(isorand_permutation_test(dev, &signs, 10, 7, NULL, &tally), ISORAND_EINVAL, "this study has 16");
    REFUSED(isorand_permutation_result(&signs, &tally, ISORAND_LESS, &test), ISORAND_EINVAL, "needs all 16");
    REFUSED(isorand_bootstrap(dev, &signs, 0, 1, NULL, &tally), ISORAND_EINVAL, "ISORAND_RESAMPLE");
    isorand_close(dev);
}

Test(results, the_normal_distribution_against_mpfr)
{
    MPFR_DECL_INIT(p, 120);
    for (int step = -3700; step <= 0; step += 7) {
        const double z = step / 100.0;
        mpfr_sqrt_ui(p, 2, MPFR_RNDN);
        mpfr_d_div(p, -z, p, MPFR_RNDN);
        mpfr_erfc(p, p, MPFR_RNDN);
        const double exact = mpfr_get_d(p, MPFR_RNDN) / 2;
        CHECK(fabs(isorand_normal_cdf(z) / exact - 1) < 1e-12 && fabs(isorand_normal_quantile(exact) - z) < 1e-12,
              "at %g", z);
        CHECK(fabs(isorand_normal_cdf(-z) - (1 - exact)) < 1e-15, "at %g", -z);
    }
    cr_assert(isorand_normal_quantile(0.5) == 0 && isorand_normal_quantile(1) == INFINITY);
    mpfr_free_cache();
}
