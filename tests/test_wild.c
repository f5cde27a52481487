/* The wild cluster bootstrap through the C API. python/tests/test_wild.py holds its numbers against refits and peers.
 */
#include <isorand/analysis.h>
#include <math.h>

#include "support.h"

enum { ROWS = 240, COLUMNS = 3, CLUSTERS = 23, REPLICATES = 1500, EXTRAS = 5 };

static double x[COLUMNS][ROWS];
static const double *columns[COLUMNS] = {x[0], x[1], x[2]};
static uint32_t cluster[ROWS], year[ROWS];

static isorand_table make_table(void)
{
    uint64_t state = 1;
    for (uint32_t row = 0; row < ROWS; row++) {
        for (size_t c = 0; c < COLUMNS; c++)
            x[c][row] = (double)random_below(&state, 1000) / 100;
        cluster[row] = (uint32_t)random_below(&state, CLUSTERS);
        year[row] = row % 5;
    }
    return (isorand_table){ROWS, COLUMNS, .columns = columns, .cluster = cluster, .absorb = year};
}

static isorand_status open_wild(isorand_analysis **analysis, const isorand_table *table, isorand_option option)
{
    const isorand_option options[] = {{"seed", "3"}, {"n_resamples", "1500"}, option};
    return isorand_analysis_open(analysis, ISORAND_WILD_ANALYSIS, table, options, LENGTH(options));
}

static const char *const figures[] = {"statistic", "pvalue", "low", "high", "n_extreme"};

Test(wild, ranges_on_any_thread_count_join_into_the_whole)
{
    static double whole[REPLICATES], joined[REPLICATES], extras[REPLICATES][EXTRAS];
    const isorand_table table = make_table();
    isorand_device *oracle = open_device("oracle"), *cpu = open_device("cpu");
    OK(isorand_set_chunk(cpu, 1024));
    for (unsigned threads = 1; threads <= 4; threads++) {
        isorand_analysis *analysis;
        isorand_tally all, added = {0, 0, 0, 0};
        double expected[LENGTH(figures)];
        OK(open_wild(&analysis, &table, (isorand_option){"distribution", threads % 2 ? "webb" : "rademacher"}));
        cr_assert_eq(isorand_analysis_size_of(analysis)->extras, EXTRAS);
        OK(isorand_analysis_complete(analysis, oracle, &(isorand_replicates){.values = whole, .tallies = &all}));
        for (size_t j = 0; j < LENGTH(figures); j++)
            expected[j] = isorand_analysis_number(analysis, figures[j], 0);
        OK(isorand_set_threads(cpu, threads));
        const uint64_t cuts[] = {0, 0, 1, 257, 257 + 3 * threads, REPLICATES};
        for (const uint64_t *cut = cuts; cut + 1 < cuts + LENGTH(cuts); cut++)
            OK(isorand_analysis_run(
                analysis, cpu,
                &(isorand_replicates){*cut, cut[1] - *cut, joined + *cut, extras[*cut], .tallies = &added}));
        cr_assert_arr_eq(whole, joined, sizeof whole);
        cr_assert_arr_eq(&all, &added, sizeof all);
        OK(isorand_analysis_summarise(analysis, &(isorand_replicates){.count = REPLICATES, .extras = *extras}));
        for (size_t j = 0; j < LENGTH(figures); j++)
            cr_assert(isorand_analysis_number(analysis, figures[j], 0) == expected[j], "%s", figures[j]);
        isorand_analysis_close(analysis);
    }
    isorand_close(oracle);
    isorand_close(cpu);
}

static int cancel(void *context, uint64_t done, uint64_t count)
{
    (void)context, (void)done, (void)count;
    return 1;
}

Test(wild, misuse_of_an_open_analysis_is_refused)
{
    static double values[REPLICATES], extras[REPLICATES * EXTRAS];
    isorand_table table = make_table();
    isorand_device *cpu = open_device("cpu");
    isorand_analysis *analysis;
    isorand_tally tally = {0, 0, 0, 0};
    const isorand_draws *draws;
    isorand_units units;
    for (uint32_t row = 0; row < ROWS; row++)
        cluster[row] %= 4;
    OK(open_wild(&analysis, &table, (isorand_option){"null", "1"}));
    cr_assert_str_eq(isorand_analysis_device(analysis, cpu), "cpu");
    cr_assert_eq(isorand_analysis_size_of(analysis)->replicates, 1296);
    REFUSED(isorand_analysis_run(analysis, cpu, &(isorand_replicates){1290, 7, .tallies = &tally}), ISORAND_EINVAL,
            "pass the end");
    REFUSED(isorand_analysis_run(analysis, cpu, &(isorand_replicates){0, 7, .tallies = &tally, .progress = cancel}),
            ISORAND_ECANCELLED, "cancelled");
    cr_assert_eq(tally.less + tally.tied + tally.greater + tally.invalid, 0);
    REFUSED(isorand_analysis_summarise(analysis, &(isorand_replicates){0, 1296, values, .tallies = &tally}),
            ISORAND_EINVAL, "extras");
    REFUSED(isorand_analysis_summarise(analysis, &(isorand_replicates){0, 1295, values, .extras = extras}),
            ISORAND_EINVAL, "all 1296");
    REFUSED(isorand_analysis_draws(analysis, &draws, &units), ISORAND_EINVAL, "draws");
    isorand_analysis_close(analysis);
    isorand_close(cpu);
}

static void expect_refusal(isorand_table table, isorand_option option, const char *words)
{
    isorand_analysis *analysis;
    REFUSED(open_wild(&analysis, &table, option), ISORAND_EINVAL, words);
    cr_assert_null(analysis);
}

Test(wild, a_bad_table_or_option_names_its_cause)
{
    const isorand_table table = make_table();
    const isorand_option none = {"test", NULL};
    expect_refusal((isorand_table){ROWS, COLUMNS, .columns = columns}, none, "the cluster of each row");
    expect_refusal((isorand_table){ROWS, 1, .columns = columns, .cluster = cluster}, none, "at least one predictor");
    expect_refusal((isorand_table){ROWS, 1002, .columns = columns, .cluster = cluster}, none, "limit of 1000");
    expect_refusal((isorand_table){0, COLUMNS, .columns = columns, .cluster = cluster}, none, "no cluster");
    expect_refusal((isorand_table){ROWS, COLUMNS, .columns = columns, .cluster = cluster, .strata = year}, none,
                   "no groups or strata");
    expect_refusal(table, (isorand_option){"test", "2"}, "from 0 to 1");
    expect_refusal(table, (isorand_option){"null", "inf"}, "finite");
    expect_refusal(table, (isorand_option){"null", "1e300"}, "standard errors");
    expect_refusal(table, (isorand_option){"statistic", "ols"}, "unknown option");
    isorand_analysis *analysis;
    REFUSED(
        isorand_analysis_open(&analysis, ISORAND_BOOTSTRAP_ANALYSIS, &table, &(isorand_option){"statistic", "ols"}, 1),
        ISORAND_EINVAL, "absorbs no factor");
    year[7] = ROWS;
    expect_refusal(table, none, "row 8 has absorbed label 240");
    x[1][9] = (double)NAN;
    expect_refusal(table, none, "column 2, row 10 is missing");
}
