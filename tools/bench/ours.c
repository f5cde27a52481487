/* isorand for the benchmarks: a request that is set up once and then repeated, or a whole analysis. */
#include <isorand/statistics.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    isorand_device *dev;
    isorand_array array;
    uint64_t first, count;
    isorand_mem mem;
    int owns_mem;
} contestant;

void ours_close(contestant *c)
{
    if (c->owns_mem)
        isorand_free(c->dev, c->mem);
    isorand_close(c->dev);
    free(c);
}

/* `size` is an integer's bound or a replicate's sample size. `out` is host or CUDA memory, to suit the device;
 * without it the device's own is used. Returns NULL on failure. */
contestant *ours_open(const char *device, unsigned threads, const char *profile, const char *op, const char *dtype,
                      uint64_t size, uint64_t first, uint64_t count, void *out)
{
    contestant *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    isorand_array *a = &c->array;
    if (isorand_open(&c->dev, device) || isorand_set_threads(c->dev, threads) ||
        isorand_parse_profile(profile, &a->profile) || isorand_parse_op(op, &a->op) ||
        isorand_parse_dtype(dtype, &a->dtype) || isorand_set_defaults(a)) {
        ours_close(c);
        return NULL;
    }
    a->seed = 42;
    a->integer.high = a->op == ISORAND_INTEGER ? (int64_t)size : 0;
    a->sample_size = a->op == ISORAND_PERMUTATION || a->op == ISORAND_BOOTSTRAP ? size : 0;
    a->bernoulli.p = a->op == ISORAND_BERNOULLI ? 0.5 : 0;
    a->total = first ? first + count : 0;
    if (a->profile == ISORAND_TORCH_CUDA)
        isorand_card_threads("H100 SXM", &a->card);
    c->first = first;
    c->count = count;
    c->mem = isorand_mem_in(isorand_info(c->dev)->is_gpu ? ISORAND_CUDA : ISORAND_HOST, out,
                            count * isorand_dtype_size(a->dtype));
    c->owns_mem = !out;
    if (c->owns_mem && isorand_alloc(c->dev, c->mem.size_bytes, &c->mem)) {
        ours_close(c);
        return NULL;
    }
    return c;
}

int ours_run(contestant *c, uint64_t calls)
{
    isorand_status status = ISORAND_OK;
    for (uint64_t call = 0; call < calls && status == ISORAND_OK; call++)
        status = isorand_fill(c->dev, &c->array, c->first, c->count, c->mem);
    return status == ISORAND_OK && c->owns_mem ? (int)isorand_wait(c->dev) : (int)status;
}

const char *ours_error(void)
{
    return isorand_last_error();
}

/* A device stays open from one analysis to the next, as it does in a program: a GPU takes a second to open. */
static isorand_status open_once(const char *name, isorand_device **dev)
{
    enum { MOST_DEVICES = 8 };
    static struct {
        char name[32];
        isorand_device *dev;
    } opened[MOST_DEVICES];
    size_t j = 0;
    while (j < MOST_DEVICES && opened[j].dev && strcmp(opened[j].name, name) != 0)
        j++;
    if (j == MOST_DEVICES)
        abort();
    snprintf(opened[j].name, sizeof opened[j].name, "%s", name);
    const isorand_status status = opened[j].dev ? ISORAND_OK : isorand_open(&opened[j].dev, name);
    *dev = opened[j].dev;
    return status;
}

/* A whole analysis of `column_count` columns that lie end to end: an interval or a p-value. */
int ours_analyse(const char *device, unsigned threads, int scheme, const char *statistic, const double *data,
                 uint32_t column_count, uint64_t rows, const uint32_t *group, const uint32_t *cluster,
                 uint64_t resamples, uint32_t flags, int method)
{
    const double **columns = malloc(column_count * sizeof *columns);
    isorand_study study = {(isorand_scheme)scheme, .seed = 42,         .flags = flags, .column_count = column_count,
                           .rows = rows,           .columns = columns, .group = group, .cluster = cluster};
    double *values = scheme == ISORAND_RESAMPLE ? malloc(column_count * resamples * sizeof *values) : NULL;
    isorand_tally *tallies = calloc(column_count, sizeof *tallies);
    void *results = malloc(column_count * sizeof(isorand_interval));
    isorand_device *dev = NULL;
    for (uint32_t c = 0; columns && c < column_count; c++)
        columns[c] = data + c * rows;
    int failed = open_once(device, &dev) || isorand_set_threads(dev, threads) ||
                 isorand_parse_statistic(statistic, &study.statistic);
    study.q = study.statistic == ISORAND_QUANTILE ? 0.9 : 0;
    if (scheme == ISORAND_RESAMPLE)
        failed = failed || isorand_bootstrap(dev, &study, 0, resamples, values, tallies) ||
                 isorand_bootstrap_result(&study, values, resamples, tallies, (isorand_interval_method)method, 0.95,
                                          ISORAND_TWO_SIDED, results);
    else
        failed = failed || isorand_permutation_test(dev, &study, 0, resamples, NULL, tallies) ||
                 isorand_permutation_result(&study, tallies, ISORAND_TWO_SIDED, results);
    free(columns);
    free(values);
    free(tallies);
    free(results);
    return failed;
}
