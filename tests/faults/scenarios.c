#include "scenarios.h"

#include <isorand/audit.h>
#include <isorand/partial.h>
#include <math.h>

#include "backend/error.h"

#define TWO_COLUMNS .study = {.column_count = 2, .rows = 60}
#define PERMUTATION(...) .array = {.op = ISORAND_PERMUTATION, __VA_ARGS__}

static const isorand_region tile = {3, {2, 5, 30}, {2, 9, 50}, {0, 3, 7}};

const scenario scenarios[] = {
    {"direct fill", FILL_DEVICE, 3000, 1024, .array = {.op = ISORAND_NORMAL, .normal = {0.3, 1.7}}},
    {"strided fill of host memory", FILL_HOST, 5000, 1024,
     .array = {ISORAND_MLX, ISORAND_UNIFORM, .uniform = {-3.7, 11.3}}},
    {"block", FILL_DEVICE, 300, .array = {.op = ISORAND_BITS, .region = &tile}},
    {"block in host memory", FILL_HOST, 300, .array = {.op = ISORAND_BITS, .region = &tile}},
    {"jump fill", FILL_DEVICE, 2100, 1024, .array = {ISORAND_XOSHIRO, .position = 1 << 20}},
    {"serial fill", FILL_HOST, 3000, .array = {ISORAND_TORCH_CPU, ISORAND_NORMAL, .normal = {0, 1}},
     .traits = CPU_ONLY},
    {"serial permutation", FILL_HOST, 3000, PERMUTATION(.profile = ISORAND_XOSHIRO, .sample_size = 3000),
     .traits = CPU_ONLY},
    {"short permutations", FILL_HOST, 900, 1024, PERMUTATION(.sample_size = 30)},
    {"many permutations", FILL_HOST, 60000, 1024, PERMUTATION(.dtype = ISORAND_U32, .sample_size = 5000),
     .traits = CPU_ONLY},
    {"permutation in two rounds", FILL_DEVICE, 2000, PERMUTATION(.profile = ISORAND_JAX, .sample_size = 2000)},
    {"scattered permutation", FILL_DEVICE, 20481, PERMUTATION(.dtype = ISORAND_U32, .sample_size = 20481),
     .traits = SLOW_ON_STAND_IN},
    {"long permutation of host memory", FILL_HOST, 33000, PERMUTATION(.profile = ISORAND_JAX, .sample_size = 33000),
     .traits = SLOW_ON_STAND_IN},
    {"check", CHECK, 100, PERMUTATION(.dtype = ISORAND_I64, .sample_size = 100)},
    {"check of another profile's values", CHECK, 100, .array = {ISORAND_JAX, ISORAND_UNIFORM, .uniform = {0, 1}}},
    {"audit", AUDIT, 1, .array = {.op = ISORAND_NORMAL}},
    {"generator", DRAW, 101, .array = {ISORAND_NUMPY, .seed = 5}},
    {"shuffle", SHUFFLE, 26, .array = {ISORAND_MLX_GLOBAL, .seed = 5}},
    {"bootstrap of a survey", STUDY, 8, 1024, .study = {.nan_policy = ISORAND_NAN_OMIT, .column_count = 1, .rows = 300},
     SURVEY},
    {"bootstrap of a median", STUDY, 8, .study = {.statistic = ISORAND_MEDIAN, .column_count = 1, .rows = 200}, TENTHS},
    {"bootstrap of a regression", STUDY, 4, .study = {.statistic = ISORAND_OLS, .column_count = 2, .rows = 200}},
    {"bootstrap of a wide table", STUDY, 2, .study = {.column_count = 1, .rows = 4000}, WIDE},
    {"wild cluster bootstrap", STUDY, 8, .study = {.nan_policy = ISORAND_NAN_OMIT, .column_count = 2, .rows = 90},
     SURVEY, .analysis = ISORAND_WILD_ANALYSIS, .options = {{"distribution", "webb"}}},
    {"formula", STUDY, 8, TWO_COLUMNS, .groups = 2, .options = {{"statistic", "sum(log(x)) / median(x * y)"}}},
    {"studentized interval", STUDY, 8, TWO_COLUMNS, SURVEY,
     .options = {{"statistic", "ratio"}, {"method", "studentized"}}},
    {"blocks", STUDY, 8, TWO_COLUMNS, .options = {{"statistic", "pearson"}, {"block", "auto"}}},
    {"Poisson weights", STUDY, 8, TWO_COLUMNS, .options = {{"statistic", "ratio"}, {"resampling", "poisson"}}},
    {"bootstrap of ranks", STUDY, 8, TWO_COLUMNS, SURVEY, .options = {{"statistic", "spearman"}}},
    {"bootstrap of an AUC", STUDY, 8, TWO_COLUMNS, CLASSES, .options = {{"statistic", "auc"}}},
    {"bootstrap of classes", STUDY, 8, TWO_COLUMNS, CLASSES, .options = {{"statistic", "kappa"}}},
    {"trimmed mean", STUDY, 8, .study = {.column_count = 1, .rows = 60},
     .options = {{"statistic", "trimmed_mean"}, {"trim", "0.1"}}},
    {"test within strata", STUDY, 8, .study = {.column_count = 1, .rows = 60}, SURVEY, 2,
     .analysis = ISORAND_PERMUTATION_ANALYSIS, .options = {{"statistic", "mann_whitney"}}},
    {"partial results", STUDY, 1, .study = {.column_count = 2, .rows = 90}, SURVEY, .traits = IN_PIECES},
    {"test of two groups", STUDY, 8,
     .study = {ISORAND_INDEPENDENT, ISORAND_MEDIAN_DIFF, .column_count = 1, .rows = 200}, .groups = 2},
    {"test of three groups", STUDY, 4, .study = {ISORAND_INDEPENDENT, ISORAND_F_ONEWAY, .column_count = 1, .rows = 200},
     TENTHS, 3},
    {"test of many rows", STUDY, 12, 1024,
     .study = {ISORAND_INDEPENDENT, ISORAND_F_ONEWAY, .column_count = 1, .rows = 5000}, .groups = 3, CPU_ONLY},
    {"test of swaps", STUDY, 8, .study = {ISORAND_SAMPLES, ISORAND_WELCH_T, .column_count = 2, .rows = 100}},
    {"test of pairings", STUDY, 4, .study = {ISORAND_PAIRINGS, ISORAND_PEARSON, .column_count = 2, .rows = 200},
     TENTHS},
    {"exact test", STUDY, 252, 1024,
     .study = {ISORAND_INDEPENDENT, ISORAND_MEAN_DIFF, .flags = ISORAND_ENUMERATE, .column_count = 1, .rows = 10},
     TENTHS, 2},
    {"bootstrap of many columns", MANY_COLUMNS, 16, 1024, .study = {.column_count = 32, .rows = 20},
     .traits = CPU_ONLY},
    {"max-T of many columns", MANY_COLUMNS, 16, 1024, .study = {ISORAND_INDEPENDENT, .column_count = 8, .rows = 20},
     .traits = CPU_ONLY},
};
const size_t scenario_count = LENGTH(scenarios);

bool suits(const scenario *s, const char *device)
{
    return !(s->traits & CPU_ONLY && is_gpu(device)) && !(s->traits & SLOW_ON_STAND_IN && strcmp(device, "cuda") == 0);
}

/* `out` has room for 8 bytes an element. */
static isorand_status fill(const scenario *s, isorand_device *dev, void *out)
{
    isorand_mem mem = isorand_host_mem(out, 8 * s->count);
    isorand_row row;
    if (s->kind == FILL_HOST)
        return isorand_fill(dev, &s->array, 0, s->count, mem);
    OK(isorand_row_of(&s->array, &row));
    TRY(isorand_alloc(dev, s->count * isorand_dtype_size(row.dtype), &mem));
    isorand_status status = isorand_fill(dev, &s->array, 0, s->count, mem);
    if (status == ISORAND_OK)
        status = isorand_read(dev, mem, out);
    isorand_free(dev, mem);
    return status;
}

/* Checks MLX's values against the scenario's array, which has the cause looked for too. */
static isorand_status check(const scenario *s, isorand_device *dev, void *out, uint64_t *digest)
{
    isorand_array other = s->array;
    isorand_diff diff = {.mismatches = 0};
    isorand_mem mem;
    other.profile = ISORAND_MLX;
    TRY(isorand_fill(dev, &other, 0, s->count, isorand_host_mem(out, 8 * s->count)));
    TRY(isorand_alloc(dev, 8 * s->count, &mem));
    isorand_status status = isorand_write(dev, out, mem);
    if (status == ISORAND_OK)
        status = isorand_check(dev, &s->array, 0, s->count, mem, &diff);
    if (status == ISORAND_OK)
        status = isorand_wait(dev);
    isorand_free(dev, mem);
    EXPECT(status != ISORAND_OK || diff.cause == ISORAND_CAUSE_PROFILE);
    mix(digest, &diff, sizeof diff);
    return status;
}

typedef struct {
    const scenario *s;
    uint64_t *digest;
    bool failed;
} audit_log;

static int log_trial(void *context, const isorand_trial *trial)
{
    audit_log *log = context;
    EXPECT(trial->outcome == ISORAND_AGREED || trial->outcome == ISORAND_FAILED);
    log->failed |= trial->outcome == ISORAND_FAILED;
    mix(log->digest, trial->bytes, trial->size_bytes);
    return log->s->study.progress ? log->s->study.progress(NULL, 0, 0) : 0;
}

/* One case of a row, and one of a statistic. A failed device is a result to an audit, and a failure here. */
static isorand_status audit(const scenario *s, isorand_device *dev, uint64_t *digest)
{
    audit_log log = {s, digest, false};
    isorand_row row;
    OK(isorand_row_of(&s->array, &row));
    TRY(isorand_audit_row(&(isorand_audit){&dev, 1, 0, &(uint64_t){4}, log_trial, &log}, &row));
    if (!log.failed)
        TRY(isorand_audit_statistic(&(isorand_audit){&dev, 1, 0, &(uint64_t){0}, log_trial, &log}, ISORAND_MEAN));
    return log.failed ? ISORAND_EDEVICE : ISORAND_OK;
}

/* An odd count of f32 makes NumPy hold half a word over for the second call. */
static isorand_status step(const scenario *s, isorand_generator *gen, isorand_device *dev, uint32_t *out)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    isorand_array before, after;
    isorand_generator_tell(gen, &before);
    const isorand_status status =
        s->kind == SHUFFLE
            ? isorand_generator_shuffle(gen, dev, letters, out, s->count, 1)
            : isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_UNIFORM, .dtype = ISORAND_F32}, s->count,
                                     isorand_host_mem(out, 4 * s->count));
    isorand_generator_tell(gen, &after);
    EXPECT((after.position == before.position) == (status != ISORAND_OK));
    return status;
}

static isorand_status generate(const scenario *s, isorand_device *dev, uint32_t *out)
{
    isorand_generator *gen, *copy = NULL;
    TRY(isorand_generator_open(&gen, &s->array));
    isorand_status status = step(s, gen, dev, out);
    if (status == ISORAND_OK)
        status = isorand_generator_copy(&copy, gen);
    if (status == ISORAND_OK)
        status = step(s, copy, dev, out + s->count);
    isorand_generator_close(copy);
    isorand_generator_close(gen);
    return status;
}

/* No float arithmetic here, so that the caller's mode cannot change the table. */
static double cell(table_kind table, uint64_t index)
{
    static const double tenths[] = {0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 1.1, 1.3};
    uint64_t state = index, bits = isorand_splitmix64(&state);
    const uint64_t fraction = bits >> 12;
    if (table == TENTHS)
        return tenths[bits % LENGTH(tenths)];
    if (table == CLASSES)
        return (double)(bits >> 63);
    if (table == SURVEY && index % 50 == 7)
        return NAN;
    bits = table == LOPSIDED ? UINT64_C(1023) << 52 | index << 30
                             : (table == TINY   ? bits % 2
                                : table == WIDE ? 723 + bits % 600
                                                : 1023)
                                       << 52 |
                                   fraction;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static isorand_status analyse(const isorand_study *study, uint64_t count, isorand_device *dev, double *values,
                              uint64_t *digest)
{
    isorand_study_size size;
    isorand_tally tallies[2] = {{0, 0, 0, 0}};
    isorand_interval intervals[2] = {{.low = 0}};
    isorand_test tests[2] = {{.pvalue = 0}};
    const bool bootstrap = study->scheme == ISORAND_RESAMPLE;
    TRY(isorand_study_describe(study, &size));
    EXPECT(size.results <= 2);
    const isorand_status status =
        (bootstrap ? isorand_bootstrap : isorand_permutation_test)(dev, study, 0, count, values, tallies);
    EXPECT(tallies[0].less + tallies[0].tied + tallies[0].greater + tallies[0].invalid ==
           (status == ISORAND_OK ? count : 0));
    TRY(status);
    TRY(bootstrap
            ? isorand_bootstrap_result(study, values, count, tallies, ISORAND_BCA, 0.9, ISORAND_TWO_SIDED, intervals)
            : isorand_permutation_result(study, tallies, ISORAND_TWO_SIDED, tests));
    mix(digest, tallies, sizeof tallies);
    mix(digest, intervals, sizeof intervals);
    mix(digest, tests, sizeof tests);
    return ISORAND_OK;
}

/* A wild bootstrap absorbs the strata. */
static isorand_status analyse_by_options(const scenario *s, const isorand_study *study, isorand_device *dev,
                                         double *values, uint64_t *digest)
{
    const bool is_wild = s->analysis == ISORAND_WILD_ANALYSIS, is_test = s->analysis == ISORAND_PERMUTATION_ANALYSIS;
    char count[16];
    snprintf(count, sizeof count, "%u", s->count);
    const isorand_table table = {study->rows,
                                 study->column_count,
                                 .columns = study->columns,
                                 .group = study->group,
                                 .cluster = study->cluster,
                                 .strata = is_wild ? NULL : study->strata,
                                 .absorb = is_wild ? study->strata : NULL};
    const isorand_option options[] = {
        {"n_resamples", count},
        {"nan_policy", "omit"},
        {"seed", "1"},
        is_test ? (isorand_option){"alternative", "less"} : (isorand_option){"confidence_level", "0.5"},
        s->options[0],
        s->options[1]};
    isorand_analysis *analysis;
    TRY(isorand_analysis_open(&analysis, s->analysis, &table, options, LENGTH(options) - !s->options[1].name));
    const isorand_status status = isorand_analysis_complete(
        analysis, dev, &(isorand_replicates){.values = values, .progress = study->progress, .context = study->context});
    mix(digest, &(double){isorand_analysis_number(analysis, is_test ? "pvalue" : "high", 0)}, sizeof(double));
    isorand_analysis_close(analysis);
    return status;
}

/* The table is one piece, and a copy of its sums that went through bytes is a second. */
static isorand_status analyse_pieces(const isorand_study *study, isorand_device *dev, uint64_t *digest)
{
    unsigned char bytes[1 << 14];
    uint64_t keys[256];
    for (size_t j = 0; j < sizeof keys / sizeof *keys; j++)
        keys[j] = 7 * j;
    const isorand_table table = {study->rows, 2, .columns = study->columns, .cluster = study->cluster,
                                 .cluster_keys = keys};
    const isorand_option options[] = {
        {"statistic", "corr(x, abs(y))"}, {"n_resamples", "40"}, {"nan_policy", "omit"}, {"seed", "1"}};
    isorand_partial *partial, *copy = NULL;
    isorand_analysis *summary = NULL;
    isorand_status status = isorand_partial_open(&partial, options, sizeof options / sizeof *options);
    status = status ? status : isorand_partial_add(partial, dev, &table);
    status = status ? status : isorand_partial_save(partial, bytes, sizeof bytes);
    status = status ? status : isorand_partial_load(&copy, bytes, isorand_partial_size_bytes(partial));
    status = status ? status : isorand_partial_merge(partial, copy);
    status = status ? status : isorand_partial_summarise(partial, &summary);
    mix(digest, &(double){isorand_analysis_number(summary, "high", 0)}, sizeof(double));
    isorand_analysis_close(summary);
    isorand_partial_close(copy);
    isorand_partial_close(partial);
    return status;
}

static isorand_status study(const scenario *s, isorand_device *dev, double *values, uint64_t *digest)
{
    isorand_study table = s->study;
    const uint32_t rows = (uint32_t)table.rows, few = s->groups ? s->groups - 1 : 4;
    const size_t size_bytes = rows * (2 * sizeof(double) + 2 * sizeof(uint32_t));
    double *x = map_pages(size_bytes);
    uint32_t *labels = (uint32_t *)(x + 2 * rows), *strata = labels + rows;
    for (uint32_t row = 0; row < rows; row++) {
        x[row] = cell(s->table, row);
        x[rows + row] = cell(s->table, rows + row);
        labels[row] = s->table == LOPSIDED ? (row < few ? row : few) : s->groups ? row % s->groups : row / 3;
        strata[row] = row / 30;
    }
    table.columns = (const double *[]){x, x + rows};
    table.group = s->groups ? labels : NULL;
    table.cluster = !s->groups && s->table >= SURVEY ? labels : NULL;
    table.strata = s->table == SURVEY ? strata : NULL;
    const isorand_status status = s->traits & IN_PIECES ? analyse_pieces(&table, dev, digest)
                                  : s->options[0].name  ? analyse_by_options(s, &table, dev, values, digest)
                                                        : analyse(&table, s->count, dev, values, digest);
    unmap_pages(x, size_bytes);
    return status;
}

/* The first column is too wide for a matrix product, so that it is run after the others. */
static isorand_status many_columns(const scenario *s, isorand_device *dev, uint64_t *digest)
{
    enum { MOST_COLUMNS = 32, MOST_ROWS = 20 };
    const bool is_test = s->study.scheme != ISORAND_RESAMPLE;
    double x[MOST_COLUMNS][MOST_ROWS];
    const double *columns[MOST_COLUMNS];
    uint32_t group[MOST_ROWS];
    char count[16];
    for (uint32_t j = 0; j < MOST_COLUMNS * MOST_ROWS; j++) {
        x[j / MOST_ROWS][j % MOST_ROWS] = cell(j < MOST_ROWS ? WIDE : DOUBLES, j);
        columns[j / MOST_ROWS] = x[j / MOST_ROWS];
        group[j % MOST_ROWS] = j % MOST_ROWS % 3 == 0;
    }
    snprintf(count, sizeof count, "%u", s->count);
    const isorand_table table = {s->study.rows, s->study.column_count, ISORAND_EACH, columns, .group = group};
    const isorand_option options[] = {
        {"statistic", is_test ? "welch_t" : "mean_diff"}, {"n_resamples", count}, {"seed", "1"}, {"adjust", "max-t"}};
    isorand_analysis *analysis;
    TRY(isorand_analysis_open(&analysis, is_test ? ISORAND_PERMUTATION_ANALYSIS : ISORAND_BOOTSTRAP_ANALYSIS, &table,
                              options, is_test ? 4 : 3));
    const isorand_status status = isorand_analysis_complete(analysis, dev, NULL);
    for (uint32_t c = 0; c < table.column_count; c++)
        mix(digest, &(double){isorand_analysis_number(analysis, is_test ? "adjusted_pvalue" : "high", c)},
            sizeof(double));
    isorand_analysis_close(analysis);
    return status;
}

isorand_status play(const scenario *s, isorand_device *dev, uint64_t *digest)
{
    const size_t size_bytes = (s->kind == STUDY ? 16 : 8) * s->count;
    *digest = 0;
    TRY(isorand_set_chunk(dev, s->chunk));
    void *out = map_pages(size_bytes);
    const isorand_status status = s->kind == STUDY          ? study(s, dev, out, digest)
                                  : s->kind == MANY_COLUMNS ? many_columns(s, dev, digest)
                                  : s->kind == CHECK        ? check(s, dev, out, digest)
                                  : s->kind == AUDIT        ? audit(s, dev, digest)
                                  : s->kind >= DRAW         ? generate(s, dev, out)
                                                            : fill(s, dev, out);
    mix(digest, out, size_bytes);
    unmap_pages(out, size_bytes);
    return status;
}

uint64_t digest_on(const scenario *s, const char *device)
{
    uint64_t digest;
    isorand_device *dev = open_device(device);
    snprintf(doing, sizeof doing, "%s on %s", s->name, device);
    OK(play(s, dev, &digest));
    isorand_close(dev);
    return digest;
}
