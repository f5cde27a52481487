/* A device's own memory, copies to and from it, and waiting. */
#include <stdlib.h>
#include <string.h>

#include "device.h"

isorand_status isorand_alloc(isorand_device *dev, size_t size_bytes, isorand_mem *mem)
{
    if (!dev || !mem)
        return fail(ISORAND_EINVAL, "isorand_alloc was given NULL");
    *mem = isorand_host_mem(NULL, 0);
    void *handle = NULL;
    if (dev->kind == DEVICE_GPU) {
        TRY(isorand_gpu_enter(&dev->gpu, dev->gpu.stream, false));
        TRY(isorand_gpu_leave(&dev->gpu,
                              dev->gpu.driver->alloc(dev->gpu.context, isorand_max(size_bytes, 1), false, &handle)));
    } else if (!(handle = isorand_alloc_aligned(size_bytes))) {
        return fail(ISORAND_ENOMEM, "out of memory for %zu bytes", size_bytes);
    }
    *mem = isorand_mem_in(dev->kind == DEVICE_GPU ? dev->gpu.driver->space : ISORAND_HOST, handle, size_bytes);
    return ISORAND_OK;
}

void isorand_free(isorand_device *dev, isorand_mem mem)
{
    if (mem.space == ISORAND_HOST)
        isorand_free_aligned(mem.handle);
    else if (dev && dev->kind == DEVICE_GPU)
        isorand_gpu_free(&dev->gpu, dev->gpu.stream, &mem.handle, 1, false);
}

/* One of `from` and `to` is NULL, and stands for the view. */
static isorand_status copy(isorand_device *dev, isorand_mem view, const void *from, void *to)
{
    TRY(isorand_check_mem(dev, view, ISORAND_U8, view.size_bytes));
    if (view.size_bytes == 0)
        return ISORAND_OK;
    if (!from && !to)
        return fail(ISORAND_EINVAL, "the host buffer for a copy of %zu bytes is NULL", view.size_bytes);
    if (view.space == ISORAND_HOST) {
        char *bytes = (char *)view.handle + view.offset_bytes;
        memmove(to ? to : bytes, from ? from : bytes, view.size_bytes);
        return ISORAND_OK;
    }
    TRY(isorand_device_for_mem(dev, view, &dev));
    isorand_gpu *gpu = &dev->gpu;
    TRY(isorand_gpu_enter(gpu, gpu->stream, true));
    return isorand_gpu_leave(gpu, to ? gpu->driver->read(gpu->context, view, to)
                                     : gpu->driver->write(gpu->context, from, view));
}

isorand_status isorand_read(isorand_device *dev, isorand_mem from, void *to)
{
    return copy(dev, from, NULL, to);
}

isorand_status isorand_write(isorand_device *dev, const void *from, isorand_mem to)
{
    return copy(dev, to, from, NULL);
}

static isorand_status wait_on(isorand_gpu *gpu, void *stream)
{
    TRY(isorand_gpu_enter(gpu, stream, true));
    return isorand_gpu_leave(gpu, gpu->driver->wait(gpu->context));
}

isorand_status isorand_wait(isorand_device *dev)
{
    if (!dev)
        return fail(ISORAND_EINVAL, "the device is NULL");
    for (int j = 0; dev->kind == DEVICE_AUTO && j < MAX_CUDA_DEVICES; j++)
        if (dev->opened.cuda[j])
            TRY(wait_on(&dev->opened.cuda[j]->gpu, dev->gpu.stream));
    return dev->kind == DEVICE_GPU ? wait_on(&dev->gpu, dev->gpu.stream) : ISORAND_OK;
}
