/* The `auto` device is the CPU, except for CUDA memory, and for permutations and studies that repay the trip to a GPU.
 * Other host fills stay on the CPU: one core makes them faster than the bus can bring them back. docs/gpu.md states the
 * model, and tools/gpu-check measures each constant under its name here. */
#include "device.h"

#include <stdio.h>

#include "backend/gpu_work.h"

/* Nanoseconds of one thread, measured on an AMD Zen 5 with AVX-512: for a sorted key, for a unit of each kind of draw,
 * and for each lane of a unit, in a record or in a screen of many columns. */
static const double cpu_per_key = 3, cpu_per_lane = 0.02, cpu_per_screened_lane = 0.003;

/* A unit is a whole run for blocks. With no default, a new draw does not compile without a warning. */
static double cpu_per_unit(isorand_draw draw)
{
    switch (draw) {
    case DRAW_COUNTS:
    case DRAW_CHOICES: return 0.45;
    case DRAW_BLOCKS: return 3.4;
    case DRAW_POISSON: return 0.15;
    case DRAW_SWAPS: return 0.1;
    case DRAW_SPLIT: return 0.6;
    case DRAW_GROUPS: return 3;
    case DRAW_STRATA_SPLIT:
    case DRAW_STRATA_GROUPS: return 4.8;
    case DRAW_PAIRINGS: return 5.2;
    }
    return 0;
}

/* Nanoseconds, all cautious ESTIMATES that no card has confirmed. `unit_per_work` has one of NVIDIA's multiprocessors
 * run at half its peak. OpenCL's compute units differ too much to count, so such a device counts as a small card, as
 * does one that has not been opened yet. */
static const double bus_per_byte = 0.15, gpu_per_call = 1e5, gpu_opening = 1e9, unit_per_work = 0.016;
enum { SMALL_CARD_UNITS = 8 };

isorand_status isorand_device_for_mem(isorand_device *dev, isorand_mem mem, isorand_device **chosen)
{
    *chosen = dev;
    if (dev->kind != DEVICE_AUTO || mem.space != ISORAND_CUDA)
        return ISORAND_OK;
    const isorand_driver *driver = isorand_drivers[0];
    unsigned index;
    if (!driver || driver->space != ISORAND_CUDA)
        return fail(ISORAND_ENODEV, "CUDA memory needs a cuda device, which this build left out");
    TRY(driver->owner(mem, &index));
    if (index >= MAX_CUDA_DEVICES)
        return fail(ISORAND_EUNSUPPORTED, "auto reaches %d CUDA devices; open cuda:%u by name", MAX_CUDA_DEVICES,
                    index);
    if (!dev->opened.cuda[index]) {
        isorand_device *fresh, *none = NULL;
        char name[32];
        snprintf(name, sizeof name, "cuda:%u", index);
        TRY(isorand_open(&fresh, name));
        if (!atomic_compare_exchange_strong(&dev->opened.cuda[index], &none, fresh))
            isorand_close(fresh);
    }
    *chosen = dev->opened.cuda[index];
    (*chosen)->chunk = dev->chunk;
    (*chosen)->gpu.stream = dev->gpu.stream;
    return ISORAND_OK;
}

/* An OpenCL runtime for the CPU is slower than our own CPU code, so only a real GPU will do. */
static isorand_device *open_first_gpu(void)
{
    isorand_device_info info;
    isorand_device *gpu = NULL;
    for (size_t j = 0; !gpu && isorand_device_at(j, &info) == ISORAND_OK; j++)
        if (info.is_gpu)
            isorand_open(&gpu, info.name);
    return gpu;
}

/* The GPU, if it is open and sound. It is opened for the first work that would save more than that takes. */
static isorand_device *gpu_if_worth_opening(isorand_device *dev, double saving)
{
    if (saving > gpu_opening && !atomic_exchange(&dev->opened.searched, true))
        dev->opened.for_host_memory = open_first_gpu();
    isorand_device *gpu = dev->opened.for_host_memory;
    return gpu && !dev->opened.has_failed && isorand_gpu_is_sound(&gpu->gpu) ? gpu : NULL;
}

isorand_device *isorand_faster_gpu(isorand_device *dev, const isorand_request *request, const isorand_row_def *row)
{
    if (request->array.op != ISORAND_PERMUTATION || isorand_row_access(row) == ISORAND_SERIAL)
        return NULL;
    const double bytes = (double)isorand_dtype_size(request->array.dtype);
    const double saving = (double)request->count * (cpu_per_key / dev->threads - bus_per_byte * bytes) - gpu_per_call;
    return saving > 0 ? gpu_if_worth_opening(dev, saving) : NULL;
}

/* Preparing the table and finishing the replicates cost the host the same either way. */
static double study_saving(const isorand_device *dev, const isorand_design *design, uint32_t screenings,
                           uint64_t replicates, uint32_t compute_units)
{
    const isorand_resample_job *job = &design->job;
    const double units = job->units, sums = design->used_lanes;
    const double drawn = job->draw == DRAW_BLOCKS ? isorand_expected_runs(design) : units;
    const double on_cpu =
        drawn * (cpu_per_unit(job->draw) + (screenings ? cpu_per_screened_lane : cpu_per_lane) * sums) / dev->threads;
    const double in_kernels = isorand_gpu_replicate_work(design) * unit_per_work / compute_units;
    const double on_gpu = screenings ? screenings * in_kernels : in_kernels + bus_per_byte * 8 * sums * job->bins;
    return (double)replicates * (on_cpu - on_gpu) - bus_per_byte * 4 * sums * units - gpu_per_call;
}

isorand_device *isorand_faster_gpu_for_study(isorand_device *dev, const isorand_design *design, uint32_t screenings,
                                             uint64_t replicates)
{
    isorand_device *gpu =
        gpu_if_worth_opening(dev, study_saving(dev, design, screenings, replicates, SMALL_CARD_UNITS));
    if (!gpu)
        return NULL;
    const uint32_t units = gpu->gpu.driver->space == ISORAND_CUDA ? gpu->gpu.facts.compute_units : SMALL_CARD_UNITS;
    return study_saving(dev, design, screenings, replicates, units) > 0 ? gpu : NULL;
}

bool isorand_auto_gives_up(isorand_device *dev, isorand_status status)
{
    const bool gives_up =
        dev->kind == DEVICE_AUTO && status != ISORAND_OK && status != ISORAND_ECANCELLED && status != ISORAND_EINVAL;
    if (gives_up)
        dev->opened.has_failed = true;
    return gives_up;
}
