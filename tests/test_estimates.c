/* Replicates that are finished by estimates have the oracle's values and tallies, on each instruction set. */
#include <isorand/analysis.h>
#include <math.h>

#include "cpu/isa.h"
#include "support.h"

enum { MOST_ROWS = 64, REPLICATES = 300 };

static const struct {
    const char *statistic;
    uint32_t columns;
    bool has_groups;
} studies[] = {{"mean", 1},
               {"var", 1},
               {"std", 1},
               {"pearson", 2},
               {"mean_diff", 2},
               {"mean_diff", 1, true},
               {"sum(x) / sum(y)", 2},
               {"mean(x) / std(x)", 1, true},
               {"cov(y, x) / var(x) - 2 * corr(x, y * y)", 2, true},
               {"(mean(x) > mean(y)) + sum(x) ** 0 + log(abs(sum(y))) + exp(-var(y))", 2},
               {"median(x) - mean(x)", 1}};

/* Few bits and a power of two of rows put a mean halfway between two doubles. An offset cancels most of a covariance.
 * Short decimals and counts tie, and so do the counts' sums with zero. */
static void make_column(uint64_t *random, uint64_t kind, double *x)
{
    const int bits = 44 + (int)random_below(random, 12),
              exponent = kind == 3 ? (int)random_below(random, 800) - 450 : 0;
    const uint64_t spread = 1 + random_below(random, kind == 2 ? 90 : 3);
    const double offset = kind == 1 ? ldexp(1, (int)random_below(random, 40)) : 0;
    for (size_t i = 0; i < MOST_ROWS; i++) {
        const double digits = (double)random_below(random, UINT64_C(2) << bits) - ldexp(1, bits);
        x[i] = kind < 4 ? offset + ldexp(digits, exponent - bits - (int)random_below(random, spread))
                        : ((double)random_below(random, 5) - 2) / (kind == 4 ? 1 : 10);
    }
}

typedef struct {
    double values[REPLICATES];
    isorand_tally tally;
} replicates;

static replicates replicates_on(isorand_device *dev, const isorand_analysis *analysis)
{
    replicates r = {.tally = {0}};
    OK(isorand_analysis_run(analysis, dev,
                            &(isorand_replicates){.count = REPLICATES, .values = r.values, .tallies = &r.tally}));
    return r;
}

Test(estimates, give_way_to_exact_sums_where_they_must)
{
    isorand_device *oracle = open_device("oracle");
    uint64_t random = 12, valid = 0, tied = 0;
    for (uint64_t trial = 0; trial < 300 * LENGTH(studies); trial++) {
        const size_t study = trial % LENGTH(studies);
        const uint64_t kind = random_below(&random, 6);
        const uint64_t rows = trial % 3 ? UINT64_C(4) << random_below(&random, 5) : 6 + random_below(&random, 30);
        const uint64_t first_group = trial % 3 ? rows / 2 : 2 + random_below(&random, rows - 3);
        double x[MOST_ROWS], y[MOST_ROWS];
        uint32_t group[MOST_ROWS];
        make_column(&random, kind, x);
        make_column(&random, kind, y);
        for (size_t i = 0; i < rows; i++)
            group[i] = i >= first_group;
        const isorand_table table = {rows, studies[study].columns, .columns = (const double *[]){x, y},
                                     (const char *[]){"x", "y"}, .group = studies[study].has_groups ? group : NULL};
        const isorand_option options[] = {{"statistic", studies[study].statistic}, {"seed", "7"}};
        isorand_analysis *analysis;
        OK(isorand_analysis_open(&analysis, ISORAND_BOOTSTRAP_ANALYSIS, &table, options, LENGTH(options)));
        const replicates expected = replicates_on(oracle, analysis);
        for (size_t level = 0; isorand_isa_at(level); level++) {
            char name[32];
            snprintf(name, sizeof name, "cpu:%s", isorand_isa_at(level)->name);
            isorand_device *cpu = open_device(name);
            const replicates actual = replicates_on(cpu, analysis);
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what must agree
            CHECK(memcmp(&actual, &expected, sizeof actual) == 0, "%s on %s, trial %" PRIu64, options->value, name,
                  trial);
            isorand_close(cpu);
        }
        valid += REPLICATES - expected.tally.invalid;
        tied += expected.tally.tied;
        isorand_analysis_close(analysis);
    }
    cr_assert(valid > 250 * LENGTH(studies) * REPLICATES && tied > 1000, "%" PRIu64 " valid, %" PRIu64 " tied", valid,
              tied);
    isorand_close(oracle);
}
