#include <math.h>

#include "cli.h"

enum { REPEATS = 5, CPU_ELEMENTS = 1 << 20, GPU_ELEMENTS = 1 << 26 };

typedef struct {
    row_filter filter;
    const char *threads, *count, *sample_size, *as_json;
    json_t *results;
} bench;

static double seconds_per_call(isorand_device *dev, const isorand_array *array, uint64_t count, isorand_mem mem,
                               uint64_t calls)
{
    const double start = seconds_now();
    for (uint64_t call = 0; call < calls; call++)
        require(isorand_fill(dev, array, 0, count, mem));
    require(isorand_wait(dev));
    return (seconds_now() - start) / (double)calls;
}

/* The best of several batches of about 5 ms, after a call that builds the kernel and touches the memory. */
static double best_seconds(isorand_device *dev, const isorand_array *array, uint64_t count)
{
    isorand_mem mem;
    const size_t size = isorand_dtype_size(array->dtype);
    require(isorand_validate(array, 0, count));
    require(isorand_alloc(dev, min_u64(count, SIZE_MAX / size) * size, &mem));
    seconds_per_call(dev, array, count, mem, 1);
    double best = seconds_per_call(dev, array, count, mem, 1);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        best = fmin(best, seconds_per_call(dev, array, count, mem, 1 + (uint64_t)(5e-3 / fmax(best, 1e-8))));
    isorand_free(dev, mem);
    return best;
}

static void time_row(const bench *b, isorand_device *dev, const isorand_row *row)
{
    const isorand_device_info *info = isorand_info(dev);
    const uint64_t wanted = b->count ? parse_unsigned("-n", b->count) : info->is_gpu ? GPU_ELEMENTS : CPU_ELEMENTS;
    const uint64_t n = b->sample_size && row->options & ISORAND_HAS_REPLICATES
                           ? parse_unsigned("--sample-size", b->sample_size)
                           : wanted;
    if (n == 0 || n > wanted)
        die(EXIT_USAGE,
            "cannot time %" PRIu64 " elements with a sample size of %" PRIu64 "; the size must be from 1 to -n", wanted,
            n);
    const isorand_array array = isorand_typical_array(row, n);
    if (isorand_supports(dev, &array) == ISORAND_EUNSUPPORTED)
        return;
    const uint64_t count = wanted / n * n;
    const double seconds = best_seconds(dev, &array, count), nanoseconds = 1e9 * seconds / (double)count;
    const double gigabytes = (double)isorand_dtype_size(row->dtype) / nanoseconds;
    const char *profile = isorand_profile_name(row->profile), *op = isorand_op_name(row->op),
               *dtype = isorand_dtype_name(row->dtype);
    if (!b->as_json && json_array_size(b->results) == 0)
        printf("%-13s %-18s %-12s %-5s %10s %11s %10s %8s\n", "device", "profile", "operation", "type", "elements",
               "ns/element", "G/s", "GB/s");
    if (!b->as_json)
        printf("%-13s %-18s %-12s %-5s %10" PRIu64 " %11.4g %10.4g %8.4g\n", info->name, profile, op, dtype, count,
               nanoseconds, 1 / nanoseconds, gigabytes);
    json_put(b->results, NULL,
             json_pack("{ss ss ss ss ss sI sf sf sf}", "device", info->name, "hardware", info->description, "profile",
                       profile, "op", op, "dtype", dtype, "elements", (json_int_t)count, "seconds", seconds,
                       "ns_per_element", nanoseconds, "gb_per_second", gigabytes));
}

static void time_device(const bench *b, const char *name)
{
    const bool filtered = b->filter.profile || b->filter.op || b->filter.dtype;
    isorand_device *dev;
    isorand_row row;
    require(isorand_open(&dev, name));
    set_threads(dev, b->threads);
    for (size_t index = 0; next_row(&b->filter, &index, &row);)
        if (filtered || row.profile == ISORAND_V1 || (row.op == ISORAND_NORMAL && row.dtype == ISORAND_F32))
            time_row(b, dev, &row);
    isorand_close(dev);
}

int run_bench(int argc, char **argv)
{
    bench b = {.results = must_have(json_array())};
    const char *device = NULL;
    const cli_option options[] = {
        {"device", "D", "one device (default: cpu, and every GPU)", &device, 0},
        ROW_FILTER_OPTIONS(b.filter),
        {"count", "N", "elements in a call (default 2^20, and 2^26 on a GPU)", &b.count, 'n'},
        {"sample-size", "N", "of each replicate (default: one replicate of all the elements)", &b.sample_size, 0},
        {"threads", "K", "the most CPU threads (default all)", &b.threads, 0},
        {"json", NULL, "print an array of objects", &b.as_json, 0},
    };
    const cli_command command = {"bench [OPTIONS]",
                                 "Times fills of the device's own memory: the best of five batches, on the host's "
                                 "clock.\nWith no row chosen it times all of v1 and each profile's f32 normal.",
                                 options,
                                 LENGTH(options),
                                 NULL,
                                 NULL};
    parse_options(&command, argc, argv);

    isorand_device_info info;
    time_device(&b, device ? device : "cpu");
    for (size_t j = 0; !device && isorand_device_at(j, &info) == ISORAND_OK; j++)
        if (info.is_gpu)
            time_device(&b, info.name);
    if (json_array_size(b.results) == 0)
        die(EXIT_DEVICE, "%s", isorand_last_error());
    if (b.as_json)
        json_print(json_incref(b.results), stdout);
    json_decref(b.results);
    return 0;
}
