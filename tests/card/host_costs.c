/* Times one CPU thread: the CPU's constants of auto's model (core/auto.c), and the finishing of a GPU's records. */
#include "host_costs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/analysis/analysis.h"
#include "designs.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { ROWS = 10000, TURNS = 3 };

typedef struct {
    const char *statistic;
    uint32_t columns;
    bool is_test, has_groups, has_strata;
    isorand_option option;
} host_study;

void expect_ok(isorand_status status)
{
    if (status != ISORAND_OK) {
        fprintf(stderr, "%s\n", isorand_last_error());
        exit(1);
    }
}

static double thread_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return 1e9 * (double)t.tv_sec + (double)t.tv_nsec;
}

static isorand_analysis *open_study(host_study s, uint32_t rows)
{
    static double x[2 * ROWS];
    static const double *columns[ROWS];
    static uint32_t group[ROWS], strata[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        x[row] = sin((double)row * row), x[ROWS + row] = cos((double)row * row);
        columns[row] = x + row;
        group[row] = row % 2, strata[row] = row % 7;
    }
    const isorand_table table = {rows,
                                 s.columns,
                                 s.columns > 2 ? ISORAND_EACH : 0,
                                 columns,
                                 .group = s.has_groups ? group : NULL,
                                 .strata = s.has_strata ? strata : NULL};
    const isorand_option options[] = {{"statistic", s.statistic}, {"seed", "1"}, s.option};
    isorand_analysis *a;
    expect_ok(isorand_analysis_open(&a, s.is_test ? ISORAND_PERMUTATION_ANALYSIS : ISORAND_BOOTSTRAP_ANALYSIS, &table,
                                    options, s.option.name ? 3 : 2));
    return a;
}

/* Gives one replicate's nanoseconds, without the preparation, which a GPU needs too. */
static double time_draws(isorand_device *cpu, host_study s, uint32_t rows)
{
    enum { REPLICATES = 1000 };
    isorand_analysis *a = open_study(s, rows);
    isorand_tally *tallies = zeroed(s.columns, sizeof *tallies);
    double best[2] = {INFINITY, INFINITY};
    for (uint32_t turn = 0; turn < 2 * TURNS; turn++) {
        const double start = thread_ns();
        expect_ok(isorand_analysis_run(
            a, cpu, &(isorand_replicates){.count = (1 + turn % 2) * REPLICATES, .tallies = tallies}));
        best[turn % 2] = fmin(best[turn % 2], thread_ns() - start);
    }
    isorand_analysis_close(a);
    free(tallies);
    return (best[1] - best[0]) / REPLICATES;
}

/* The records are the CPU's, which are a GPU's bit for bit. */
static double time_finishing(isorand_device *dev, host_study s)
{
    enum { REPLICATES = 4096, FEW_ROWS = 1000 };
    isorand_analysis *a = open_study(s, FEW_ROWS);
    const isorand_cpu cpu = isorand_host_of(dev);
    panel p;
    isorand_design design;
    isorand_resampler resampler;
    totals t = {NULL};
    expect_ok(isorand_prepare_panel(&p, &cpu, &a->table, a->cohorts, 0, 1));
    expect_ok(isorand_write_design(&design, &p.memory, &cpu, &p, true, NULL));
    expect_ok(isorand_resampler_init(&resampler, cpu.isa, &design));
    expect_ok(isorand_make_totals(&t, &p.memory, p.sets, 1));
    const size_t words = isorand_record_words(&design.job);
    uint64_t *records = zeroed((REPLICATES + resampler.batch) * words, sizeof *records);
    const value_buffer values = {s.is_test ? NULL : zeroed(REPLICATES, sizeof(double)), .replicate_step = 1};
    for (size_t done = 0; done < REPLICATES; done += resampler.batch)
        expect_ok(isorand_cpu_resample(&resampler, done, resampler.batch, records + done * words));
    double best = INFINITY;
    for (int turn = 0; turn < TURNS; turn++) {
        const double start = thread_ns();
        isorand_judge_records(&p, &design, cpu.isa, 0, REPLICATES, records, &t, &values, &(isorand_tally){0});
        best = fmin(best, thread_ns() - start);
    }
    free(values.values);
    free(records);
    isorand_resampler_release(&resampler);
    isorand_arena_release(&p.memory);
    isorand_analysis_close(a);
    return best / REPLICATES;
}

void time_host(void)
{
    enum { COLUMNS = 1000, COLUMN_ROWS = 200 };
    static const struct {
        const char *name;
        host_study study;
    } kinds[] = {{"a bootstrap's mean", {"mean", 1}},
                 {"its correlation", {"pearson", 2}},
                 {"its median", {"median", 1}},
                 {"blocks of 10", {"mean", 1, .option = {"block", "10"}}},
                 {"Poisson weights", {"mean", 1, .option = {"resampling", "poisson"}}},
                 {"signs", {"mean", 1, true}},
                 {"two groups", {"mean_diff", 1, true, true}},
                 {"Welch's t", {"welch_t", 1, true, true}},
                 {"two groups in strata", {"mean_diff", 1, true, true, true}},
                 {"pairings", {"pearson", 2, true}}};
    isorand_device *cpu;
    expect_ok(isorand_open(&cpu, "cpu"));
    expect_ok(isorand_set_threads(cpu, 1));
    printf("%-30s %10s %24s\n", "one CPU thread", "ns a row", "ns to finish a replicate");
    for (size_t k = 0; k < LENGTH(kinds); k++)
        printf("%-30s %10.3f %24.1f\n", kinds[k].name, time_draws(cpu, kinds[k].study, ROWS) / ROWS,
               time_finishing(cpu, kinds[k].study));
    printf("%-30s %10.4f\n", "each of many columns",
           time_draws(cpu, (host_study){"mean_diff", COLUMNS, true, true}, COLUMN_ROWS) / COLUMNS / COLUMN_ROWS);
    isorand_close(cpu);
}
