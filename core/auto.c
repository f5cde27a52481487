/* The `auto` device is the CPU, except for CUDA memory and for permutations that repay the trip to a GPU.
 * Other host fills stay on the CPU: one core makes them faster than the bus can bring them back. */
#include "device.h"

#include <stdio.h>

/* Nanoseconds. The first is measured (docs/performance.md); the others are cautious estimates. */
static const double cpu_per_key = 3, bus_per_byte = 0.15, gpu_per_call = 1e5, gpu_opening = 1e9;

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

isorand_device *isorand_faster_gpu(isorand_device *dev, const isorand_request *request, const isorand_row_def *row)
{
    if (request->array.op != ISORAND_PERMUTATION || isorand_row_access(row) == ISORAND_SERIAL)
        return NULL;
    const double bytes = (double)isorand_dtype_size(request->array.dtype);
    const double saving = (double)request->count * (cpu_per_key / dev->threads - bus_per_byte * bytes) - gpu_per_call;
    if (saving > gpu_opening && !atomic_exchange(&dev->opened.searched, true))
        dev->opened.for_sorting = open_first_gpu();
    return saving > 0 ? dev->opened.for_sorting : NULL;
}
