/* Times a GPU for tools/gpu-check: the constants of auto's model (core/auto.c), and each choice of
 * backend/gpu_tuning.h.
 *
 * usage: costs DEVICE        Times are on the host's clock. A study's include its copies, but no judging.
 *        costs cpu           only the host's part */
#include <isorand/statistics.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "backend/gpu_resample.h"
#include "core/device.h"
#include "designs.h"
#include "host_costs.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static const double enough_ns = 2e7;

static const struct {
    const char *name;
    design_recipe recipe;
    const char *tunings; /* beside the default, with spaces between */
    bool tallies;
} studies[] = {
    {"bootstrap of 100", {DRAW_COUNTS, 100, 4}, "sums=rows sums=local-weights group=64 items=512 items=8192"},
    {"bootstrap of 1,000", {DRAW_COUNTS, 1000, 4}, "sums=rows sums=local-weights group=128 items=512 items=8192"},
    {"bootstrap of 10,000", {DRAW_COUNTS, 10000, 4}, "sums=rows sums=weights local=200000 group=64 group=128"},
    {"bootstrap of 100,000", {DRAW_COUNTS, 100000, 4}, "local=200000 sums=weights items=512 items=8192"},
    {"bootstrap of 1,000,000", {DRAW_COUNTS, 1000000, 4}, "sums=weights group=128 items=8192"},
    {"correlation of 1,000", {DRAW_COUNTS, 1000, 32, 11}, "sums=rows sums=local-weights sums=product"},
    {"median of 10,000", {DRAW_COUNTS, 10000, 4, 3, .orders = 1}, "sums=weights group=64"},
    {"AUC of 10,000", {DRAW_COUNTS, 10000, 4, 3, .scans = 1}, "sums=weights group=64"},
    {"blocks of 10 in 10,000", {DRAW_BLOCKS, 10000, 4, .run = 10}, "sums=weights items=8192"},
    {"Poisson weights of 100,000", {DRAW_POISSON, 100000, 4}, "sums=weights group=128"},
    {"strata of 10,000", {DRAW_STRATA_SPLIT, 10000, 4, .strata = 100}, "direct=1"},
    {"two groups of 1,000", {DRAW_SPLIT, 1000, 4, .chosen = 500}, "group=32 group=128 band=20 band=0"},
    {"two groups of 20,000", {DRAW_SPLIT, 20000, 4, .chosen = 10000}, "group=128 band=20 band=40 sums=local-weights"},
    {"signs of 10,000", {DRAW_SWAPS, 20000, 4}, "items=512 items=8192"},
    {"pairings of 10,000", {DRAW_PAIRINGS, 10000, 8, 2, .paired_limbs = 3}, "direct=1"},
    {"5,000 columns of 200", {DRAW_SPLIT, 200, 5000, .chosen = 100}, "sums=weights"},
    {"5,000 columns of 200, tallied", {DRAW_SPLIT, 200, 5000, .chosen = 100}, "group=128 group=256", true},
};

static double now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return 1e9 * (double)t.tv_sec + (double)t.tv_nsec;
}

/* Gives the nanoseconds of `count` replicates, after the design has been loaded, and the kernel that made their sums.
 */
static double time_replicates(isorand_gpu *gpu, const isorand_design *design, bool tallies, uint64_t count,
                              const char **kernel)
{
    const uint32_t columns = design->used_lanes;
    isorand_column_screen *screens = zeroed(columns, sizeof *screens);
    for (size_t c = 0; c < columns; c++)
        screens[c].bounds.is_exact = 1; /* so that nothing is listed */
    const isorand_gpu_screen screen = {screens, columns, .rows = design->job.units};
    isorand_gpu_design loaded;
    expect_ok(isorand_gpu_load_screened(&loaded, gpu, design, tallies ? &screen : NULL, count, 0));
    const size_t size_bytes = sizeof(uint64_t) * isorand_record_words(&design->job) * (tallies ? 1 : loaded.batch);
    void *out = memset(zeroed(size_bytes, 1), 1, size_bytes);
    const double start = now_ns();
    for (uint64_t done = 0; done < count; done += loaded.batch) {
        expect_ok(isorand_gpu_start(&loaded, done, (uint32_t)isorand_min(count - done, loaded.batch)));
        expect_ok(tallies ? isorand_gpu_collect_tallies(&loaded, &(isorand_gpu_tallies){out})
                          : isorand_gpu_collect(&loaded, out));
    }
    const double taken = now_ns() - start;
    *kernel = loaded.route.sum.kernel->name;
    isorand_gpu_release_design(&loaded);
    free(out);
    free(screens);
    return taken;
}

/* Gives one replicate's nanoseconds, among enough of them to time. */
static double time_study(isorand_gpu *gpu, const isorand_design *design, bool tallies, const char **kernel)
{
    uint64_t count = 1;
    time_replicates(gpu, design, tallies, count, kernel);
    double taken = time_replicates(gpu, design, tallies, count, kernel);
    while (taken < enough_ns)
        taken = time_replicates(gpu, design, tallies, count *= 4, kernel);
    return fmin(taken, time_replicates(gpu, design, tallies, count, kernel)) / (double)count;
}

static void time_choices(isorand_gpu *gpu)
{
    printf("%-30s %-19s %-24s %14s %13s\n", "study", "tuning", "kernel", "ns a replicate", "unit_per_work");
    for (size_t s = 0; s < LENGTH(studies); s++) {
        isorand_design design = make_design(studies[s].recipe);
        char tunings[128], *rest = tunings;
        snprintf(tunings, sizeof tunings, "sums=auto %s", studies[s].tunings);
        for (const char *tuning, *kernel; (tuning = strsep(&rest, " "));) {
            expect_ok(isorand_read_gpu_tuning(tuning, &gpu->tuning));
            const double taken = time_study(gpu, &design, studies[s].tallies, &kernel);
            printf("%-30s %-19s %-24s %14.2f %13.4f\n", studies[s].name, tuning, kernel, taken,
                   taken * gpu->facts.compute_units / isorand_gpu_replicate_work(&design));
        }
        free_design(&design);
    }
}

static double time_public_study(isorand_device *dev, isorand_study study, uint64_t count)
{
    double best = INFINITY;
    for (int turn = 0; turn < 3; turn++) {
        isorand_tally tally = {0, 0, 0, 0};
        const double start = now_ns();
        expect_ok((study.scheme == ISORAND_RESAMPLE ? isorand_bootstrap
                                                    : isorand_permutation_test)(dev, &study, 0, count, NULL, &tally));
        best = fmin(best, now_ns() - start);
    }
    return best;
}

static double time_bus(isorand_device *dev)
{
    enum { BYTES = 32 << 20 };
    void *host = memset(zeroed(BYTES, 1), 1, BYTES);
    isorand_mem mem;
    expect_ok(isorand_alloc(dev, BYTES, &mem));
    expect_ok(isorand_write(dev, host, mem));
    const double start = now_ns();
    expect_ok(isorand_read(dev, mem, host));
    const double taken = now_ns() - start;
    isorand_free(dev, mem);
    free(host);
    return taken / BYTES;
}

int main(int argc, char **argv)
{
    static const double x[10] = {1, 2, 3};
    const isorand_study tiny = {ISORAND_RESAMPLE, ISORAND_MEAN, .column_count = 1, .rows = 10,
                                .columns = (const double *[]){x}};
    isorand_device *dev;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 2 && strcmp(argv[1], "cpu") == 0)
        return time_host(), 0;
    const double start = now_ns();
    expect_ok(isorand_open(&dev, argc == 2 ? argv[1] : "usage: costs DEVICE"));
    if (dev->kind != DEVICE_GPU)
        return fprintf(stderr, "%s is no GPU\n", dev->info.name), 2;
    const double per_call = time_public_study(dev, tiny, 1);
    printf("%s, %s, with %u compute units\n", dev->info.name, dev->info.description, dev->gpu.facts.compute_units);
    printf("gpu_opening %.3g ns\ngpu_per_call %.3g ns\n", now_ns() - start, per_call);
    printf("bus_per_byte %.3g ns\n", time_bus(dev));
    time_host();
    time_choices(&dev->gpu);
    isorand_close(dev);
    return 0;
}
