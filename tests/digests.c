/* Prints a digest of every row and statistic on one device. It needs no library but ours, so it runs on emulated
 * processors and from builds with other flags; digests.txt pins what it must print. */
#include <inttypes.h>
#include <isorand/analysis.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 9001 };

static isorand_array array_for(const isorand_row *row, int varied)
{
    isorand_array a = {.profile = row->profile, .op = row->op, .dtype = row->dtype, .seed = 0x123456789abcdef0};
    isorand_set_defaults(&a);
    a.substream = varied ? row->last_substream : 0;
    a.card = row->options & ISORAND_HAS_CARD ? 768 : 0;
    a.sample_size = (a.op == ISORAND_BOOTSTRAP || a.op == ISORAND_PERMUTATION) ? (varied ? 1001 : COUNT) : 0;
    a.integer.high = a.op == ISORAND_INTEGER ? (varied ? 1000000007 : 1000) : 0;
    a.bernoulli.p = a.op == ISORAND_BERNOULLI ? 0.3 : 0;
    a.brownian.start = a.op == ISORAND_BROWNIAN ? (varied ? 14.6 : -1) : 0;
    a.brownian.end = a.op == ISORAND_BROWNIAN ? (varied ? 0.03 : 0.75) : 0;
    if (varied && a.op == ISORAND_UNIFORM && row->options & ISORAND_HAS_HIGH) {
        a.uniform.low = -3.7;
        a.uniform.high = 11.3;
    }
    if (varied && row->options & ISORAND_HAS_MEAN_STD) {
        a.normal.mean = 0.3;
        a.normal.std = 1.7;
    }
    return a;
}

static uint64_t mixed(uint64_t digest, const void *bytes, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += sizeof digest) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        digest ^= word;
        digest = isorand_splitmix64(&digest);
    }
    return digest;
}

/* The replicates, and the interval or the p-value. */
static isorand_status print_study(isorand_device *dev, isorand_statistic statistic)
{
    enum { ROWS = 101, REPLICATES = 99 };
    double x[2 * ROWS], values[2 * REPLICATES] = {0};
    uint32_t group[ROWS];
    for (uint32_t row = 0; row < ROWS; row++)
        group[row] = row % 2;
    const int test = statistic >= ISORAND_WELCH_T;
    const isorand_study s = {test ? ISORAND_INDEPENDENT : ISORAND_RESAMPLE,
                             statistic,
                             .seed = 1,
                             .column_count = statistic >= ISORAND_MEAN_DIFF && !test ? 2 : 1,
                             .rows = ROWS,
                             .columns = (const double *[]){x, x + ROWS},
                             .group = test ? group : NULL,
                             .q = statistic == ISORAND_QUANTILE ? 0.3 : 0};
    isorand_tally tallies[2] = {{0, 0, 0, 0}};
    isorand_interval intervals[2] = {{.low = 0}};
    isorand_test result = {.pvalue = 0};
    if (isorand_fill(dev, &(isorand_array){.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {1, 1}}, 0, 2 * ROWS,
                     isorand_host_mem(x, sizeof x)) ||
        (test ? isorand_permutation_test(dev, &s, 0, REPLICATES, values, tallies) ||
                    isorand_permutation_result(&s, tallies, ISORAND_LESS, &result)
              : isorand_bootstrap(dev, &s, 0, REPLICATES, values, tallies) ||
                    isorand_bootstrap_result(&s, values, REPLICATES, tallies, ISORAND_BCA, 0.9, ISORAND_TWO_SIDED,
                                             intervals)))
        return ISORAND_EINVAL;
    printf("%s %016" PRIx64 "\n", isorand_statistic_name(statistic),
           mixed(mixed(mixed(0, values, sizeof values), intervals, sizeof intervals), &result, sizeof result));
    return ISORAND_OK;
}

/* The fit is in doubles, so this shows that every processor and compiler rounds it alike. */
static isorand_status print_wild(isorand_device *dev, const char *distribution, uint32_t levels)
{
    enum { ROWS = 701, COLUMNS = 4, CLUSTERS = 41, REPLICATES = 299 };
    static const char *const names[] = {"estimate", "standard_error", "statistic", "pvalue", "low", "high"};
    double x[COLUMNS][ROWS], values[REPLICATES];
    uint32_t cluster[ROWS], level[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        cluster[row] = row * row / 7 % CLUSTERS;
        level[row] = levels == CLUSTERS ? cluster[row] : row / 3 % (levels + !levels);
    }
    const isorand_table table = {ROWS, COLUMNS, .columns = (const double *[]){x[0], x[1], x[2], x[3]},
                                 .cluster = cluster, .absorb = levels ? level : NULL};
    const isorand_option options[] = {
        {"distribution", distribution}, {"test", "1"}, {"null", "0.03"}, {"n_resamples", "299"}, {"seed", "1"}};
    isorand_analysis *analysis = NULL;
    if (isorand_fill(dev, &(isorand_array){.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {1, 1}}, 0,
                     sizeof x / sizeof **x, isorand_host_mem(x, sizeof x)) ||
        isorand_analysis_open(&analysis, ISORAND_WILD_ANALYSIS, &table, options, sizeof options / sizeof *options) ||
        isorand_analysis_complete(analysis, dev, &(isorand_replicates){.values = values})) {
        isorand_analysis_close(analysis);
        return ISORAND_EINVAL;
    }
    uint64_t digest = mixed(0, values, sizeof values);
    for (size_t j = 0; j < sizeof names / sizeof *names; j++)
        digest = mixed(digest, &(double){isorand_analysis_number(analysis, names[j], 0)}, sizeof(double));
    printf("wild %s %u levels %016" PRIx64 "\n", distribution, levels, digest);
    isorand_analysis_close(analysis);
    return ISORAND_OK;
}

/* The statistics and options that only an analysis has. The digest covers every real field of the result. */
static const struct analysis {
    const char *statistic;
    uint32_t columns, groups, clusters, strata, is_each, is_test;
    isorand_option option;
} analyses[] = {
    {"auc", 3},
    {"auc", 2, .clusters = 1},
    {"auc", 3, .is_test = 1},
    {"average_precision", 2},
    {"accuracy", 2},
    {"f1", 3},
    {"macro_f1", 2},
    {"kappa", 2, .strata = 1},
    {"spearman", 2},
    {"spearman", 2, .is_test = 1},
    {"trimmed_mean", 1, .option = {"trim", "0.1"}},
    {"mann_whitney", 1, 2, .is_test = 1},
    {"mean", 1, .clusters = 1},
    {"mean", 1, .option = {"method", "studentized"}},
    {"pearson", 2, .clusters = 1, .option = {"method", "studentized"}},
    {"mean", 1, .option = {"block", "auto"}},
    {"median", 1, .option = {"block", "7.5"}},
    {"mean", 1, .option = {"resampling", "poisson"}},
    {"mean_diff", 1, 2, .strata = 1, .is_test = 1},
    {"welch_t", 1, 2, .clusters = 1, .is_test = 1},
    {"welch_t", 3, 2, .is_each = 1, .is_test = 1, .option = {"adjust", "max-t"}},
    {"mean_diff", 3, 2, .is_each = 1, .is_test = 1, .option = {"adjust", "bh"}},
    {"sum(exp(x))/sum(abs(y)**1.5)+log(std(x))", 2, 2, .option = {"contrast", "lift"}},
};

static uint64_t mixed_with_fields(uint64_t digest, const isorand_analysis *analysis)
{
    isorand_field field;
    for (size_t j = 0; isorand_analysis_field_at(analysis, j, &field); j++) {
        for (uint64_t r = 0; field.type == ISORAND_FIELD_REAL && r < isorand_analysis_size_of(analysis)->results; r++) {
            uint64_t bits;
            memcpy(&bits, (const char *)field.data + r * field.step_bytes, sizeof bits);
            if (bits << 1 <= UINT64_C(0x7ff) << 53) /* a NaN's sign differs between processors */
                digest = mixed(digest, &bits, sizeof bits);
        }
    }
    return digest;
}

static isorand_status print_analysis(isorand_device *dev, const struct analysis *a)
{
    enum { ROWS = 101, COLUMNS = 3, REPLICATES = 99 };
    double x[COLUMNS][ROWS], values[COLUMNS * REPLICATES] = {0};
    uint32_t cluster[ROWS], strata[ROWS], group[ROWS];
    const isorand_option options[] = {{"statistic", a->statistic}, {"n_resamples", "99"}, {"seed", "1"}, a->option};
    const size_t option_count = a->option.name ? 4 : 3;
    const isorand_analysis_kind kind = a->is_test ? ISORAND_PERMUTATION_ANALYSIS : ISORAND_BOOTSTRAP_ANALYSIS;
    isorand_statistic_info info;
    if (isorand_check_options(kind, options, option_count, &info) ||
        isorand_fill(dev, &(isorand_array){.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {1, 1}}, 0,
                     sizeof x / sizeof **x, isorand_host_mem(x, sizeof x)))
        return ISORAND_EINVAL;
    for (uint32_t row = 0; row < ROWS; row++) {
        cluster[row] = a->clusters ? row * 2 / 7 : row;
        strata[row] = row % 3;
        group[row] = cluster[row] % 2;
        for (size_t c = 0; c < COLUMNS; c++)
            if (info.label_columns >> c & 1)
                x[c][row] = (x[c][row] > 1) + (x[c][row] > 2 && !info.has_positive_class);
    }
    const isorand_table table = {ROWS,
                                 a->columns,
                                 a->is_each ? ISORAND_EACH : 0,
                                 (const double *[]){x[0], x[1], x[2]},
                                 .group = a->groups ? group : NULL,
                                 .cluster = a->clusters ? cluster : NULL,
                                 .strata = a->strata ? strata : NULL};
    isorand_analysis *analysis = NULL;
    isorand_status status = isorand_analysis_open(&analysis, kind, &table, options, option_count);
    if (status == ISORAND_OK)
        status = isorand_analysis_complete(analysis, dev, &(isorand_replicates){.values = values});
    if (status == ISORAND_OK)
        printf("%s of %s, %u columns%s%s%s, %s %016" PRIx64 "\n", a->is_test ? "test" : "interval", a->statistic,
               a->columns, a->groups ? ", groups" : "", a->clusters ? ", clusters" : "", a->strata ? ", strata" : "",
               a->option.name ? a->option.value : "defaults",
               mixed_with_fields(mixed(0, values, sizeof values), analysis));
    isorand_analysis_close(analysis);
    return status;
}

int main(int argc, char **argv)
{
    static uint64_t out[COUNT];
    isorand_device *dev = NULL;
    isorand_status status = isorand_open(&dev, argc > 1 ? argv[1] : "oracle");
    isorand_row row;
    for (size_t r = 0; status == ISORAND_OK && isorand_row_at(r, &row); r++) {
        uint64_t digest = 0;
        for (int varied = 0; varied < 2 && status == ISORAND_OK; varied++) {
            const isorand_array a = array_for(&row, varied);
            memset(out, 0, sizeof out);
            status = isorand_fill(dev, &a, 0, varied ? 1001 : COUNT, isorand_host_mem(out, sizeof out));
            digest = mixed(digest, out, sizeof out);
        }
        printf("%s %s %s %016" PRIx64 "\n", isorand_profile_name(row.profile), isorand_op_name(row.op),
               isorand_dtype_name(row.dtype), digest);
    }
    static const uint32_t levels[] = {0, 7, 41, 59}; /* none, a few, the clusters, and many that cross them */
    for (size_t j = 0; status == ISORAND_OK && j < 2 * sizeof levels / sizeof *levels; j++)
        status = print_wild(dev, j % 2 ? "webb" : "rademacher", levels[j / 2]);
    for (isorand_statistic s = ISORAND_MEAN; status == ISORAND_OK && s <= ISORAND_F_ONEWAY; s++)
        status = print_study(dev, s);
    for (size_t j = 0; status == ISORAND_OK && j < sizeof analyses / sizeof *analyses; j++)
        status = print_analysis(dev, &analyses[j]);
    if (status != ISORAND_OK)
        fprintf(stderr, "%s\n", isorand_last_error());
    isorand_close(dev);
    return status != ISORAND_OK;
}
