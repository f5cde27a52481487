/* A device's own memory, copies to and from it, and waiting. */
#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { HOST_ALIGNMENT = 64 };

isorand_status isorand_alloc(isorand_device *dev, size_t size_bytes, isorand_mem *mem)
{
    if (!dev || !mem)
        return fail(ISORAND_EINVAL, "isorand_alloc was given NULL");
    *mem = isorand_host_mem(NULL, 0);
    void *handle = NULL;
    if (dev->kind == DEVICE_GPU) {
        TRY(isorand_gpu_enter(&dev->gpu));
        const isorand_status status =
            dev->gpu.driver->alloc(dev->gpu.context, isorand_max(size_bytes, 1), false, &handle);
        isorand_gpu_leave(&dev->gpu);
        TRY(status);
    } else if (posix_memalign(&handle, HOST_ALIGNMENT, isorand_max(size_bytes, 1)) != 0) {
        return fail(ISORAND_ENOMEM, "out of memory for %zu bytes", size_bytes);
    }
    *mem = isorand_mem_in(dev->kind == DEVICE_GPU ? dev->gpu.driver->space : ISORAND_HOST, handle, size_bytes);
    return ISORAND_OK;
}

void isorand_free(isorand_device *dev, isorand_mem mem)
{
    if (mem.space == ISORAND_HOST) {
        free(mem.handle);
    } else if (dev && dev->kind == DEVICE_GPU && mem.handle && isorand_gpu_enter(&dev->gpu) == ISORAND_OK) {
        dev->gpu.driver->release(dev->gpu.context, mem.handle, false);
        isorand_gpu_leave(&dev->gpu);
    }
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
    TRY(isorand_gpu_enter(&dev->gpu));
    const isorand_status status =
        to ? dev->gpu.driver->read(dev->gpu.context, view, to) : dev->gpu.driver->write(dev->gpu.context, from, view);
    isorand_gpu_leave(&dev->gpu);
    return status;
}

isorand_status isorand_read(isorand_device *dev, isorand_mem from, void *to)
{
    return copy(dev, from, NULL, to);
}

isorand_status isorand_write(isorand_device *dev, const void *from, isorand_mem to)
{
    return copy(dev, to, from, NULL);
}

isorand_status isorand_wait(isorand_device *dev)
{
    isorand_status status = ISORAND_OK;
    if (!dev)
        return fail(ISORAND_EINVAL, "the device is NULL");
    if (dev->kind == DEVICE_GPU) {
        TRY(isorand_gpu_enter(&dev->gpu));
        status = dev->gpu.driver->wait(dev->gpu.context);
        isorand_gpu_leave(&dev->gpu);
    } else if (dev->kind == DEVICE_AUTO) {
        for (int j = 0; j < MAX_CUDA_DEVICES && status == ISORAND_OK; j++) {
            if (dev->opened.cuda[j]) {
                dev->opened.cuda[j]->gpu.stream = dev->gpu.stream;
                status = isorand_wait(dev->opened.cuda[j]);
            }
        }
    }
    return status;
}
