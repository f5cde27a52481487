/* The life of a GPU's handle: opening, the lock, forks, loss and closing. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"
#include "jump.h"

enum { LEAST_BUDGET = 256 << 10 }; /* holds any permutation that is sorted without scratch memory */

static void list_jumps(isorand_jump *multiples, uint32_t distance)
{
    const isorand_jump step = isorand_jump_of_power(isorand_top_bit(distance));
    multiples[0] = (isorand_jump){{1, 0, 0, 0}};
    for (int j = 1; j < ISORAND_XOSHIRO_JUMPS; j++)
        multiples[j] = isorand_jump_product(multiples[j - 1], step);
}

static isorand_status upload_tables(isorand_gpu *gpu)
{
    isorand_gpu_tables tables = {.math = isorand_math_tables};
    list_jumps(tables.fine, ISORAND_XOSHIRO_RUN);
    list_jumps(tables.coarse, ISORAND_XOSHIRO_RUN * ISORAND_XOSHIRO_JUMPS);
    TRY(gpu->driver->alloc(gpu->context, sizeof tables, false, &gpu->tables));
    return gpu->driver->write(gpu->context, &tables, isorand_mem_in(gpu->driver->space, gpu->tables, sizeof tables));
}

isorand_status isorand_gpu_open(isorand_gpu *gpu, const isorand_driver *driver, unsigned index, void *queue)
{
    *gpu = (isorand_gpu){.driver = driver, .pid = isorand_process_id(), .lock = ISORAND_LOCK_INIT};
    TRY(isorand_read_gpu_tuning(getenv("ISORAND_GPU_TUNING"), &gpu->tuning));
    TRY(driver->open(index, queue, &gpu->context, &gpu->facts));
    isorand_status status = isorand_gpu_enter(gpu, NULL, true);
    if (status == ISORAND_OK)
        status = isorand_gpu_leave(gpu, upload_tables(gpu));
    if (status != ISORAND_OK)
        isorand_gpu_close(gpu);
    return status;
}

void isorand_gpu_close(isorand_gpu *gpu)
{
    if (gpu->context && gpu->pid == isorand_process_id()) {
        const isorand_float_mode mode = isorand_enter_default_mode();
        isorand_gpu_free(gpu, NULL, &gpu->tables, 1, false);
        gpu->driver->close(gpu->context);
        isorand_restore_mode(mode);
    }
    gpu->context = NULL;
}

static isorand_status report_loss(const isorand_gpu *gpu)
{
    return fail(ISORAND_ELOST, "%s is lost, and can only be closed: %s", gpu->facts.info.name, gpu->loss);
}

isorand_status isorand_gpu_usable(const isorand_gpu *gpu)
{
    if (gpu->pid != isorand_process_id())
        return fail(ISORAND_EDEVICE,
                    "%s was opened before this process forked, and does not survive that; the cpu device does",
                    gpu->facts.info.name);
    return gpu->lost ? report_loss(gpu) : ISORAND_OK;
}

bool isorand_gpu_is_sound(const isorand_gpu *gpu)
{
    return gpu->pid == isorand_process_id() && !gpu->lost;
}

static void lock(isorand_gpu *gpu)
{
    isorand_take_lock(&gpu->lock);
    gpu->callers_mode = isorand_enter_default_mode();
    gpu->budget_bytes =
        isorand_max(isorand_min(gpu->facts.max_alloc_bytes, gpu->facts.info.memory_bytes / 8), LEAST_BUDGET);
}

static isorand_status unlock(isorand_gpu *gpu, isorand_status status)
{
    if (status == ISORAND_ELOST && !gpu->lost) {
        snprintf(gpu->loss, sizeof gpu->loss, "%s", isorand_last_error());
        gpu->lost = true;
    }
    isorand_restore_mode(gpu->callers_mode);
    isorand_drop_lock(&gpu->lock);
    return status == ISORAND_ELOST ? report_loss(gpu) : status;
}

isorand_status isorand_gpu_enter(isorand_gpu *gpu, void *stream, bool waits)
{
    TRY(isorand_gpu_usable(gpu));
    lock(gpu);
    const isorand_status status = gpu->lost ? ISORAND_ELOST : gpu->driver->enter(gpu->context, stream, waits);
    return status == ISORAND_OK ? status : unlock(gpu, status);
}

isorand_status isorand_gpu_leave(isorand_gpu *gpu, isorand_status status)
{
    gpu->driver->leave(gpu->context);
    return unlock(gpu, status);
}

void isorand_gpu_free(isorand_gpu *gpu, void *stream, void *const *buffers, size_t count, bool scratch)
{
    char earlier_error[ISORAND_ERROR_BYTES];
    if (gpu->pid != isorand_process_id() || !buffers[0])
        return;
    snprintf(earlier_error, sizeof earlier_error, "%s", isorand_last_error());
    lock(gpu);
    const isorand_status status = gpu->driver->enter(gpu->context, stream, false);
    if (status == ISORAND_OK) { /* otherwise the context is gone, and its memory with it */
        for (size_t j = 0; j < count && buffers[j]; j++)
            gpu->driver->release(gpu->context, buffers[j], scratch);
        gpu->driver->leave(gpu->context);
    }
    if (unlock(gpu, status) != ISORAND_OK)
        isorand_set_error("%s", earlier_error);
}

/* A card's size says little about what is free on it: a framework in the same process may hold nearly all. */
bool isorand_gpu_cut_budget(isorand_gpu *gpu, isorand_status status)
{
    if (status != ISORAND_ENOMEM || gpu->budget_bytes == LEAST_BUDGET)
        return false;
    gpu->budget_bytes = isorand_max(gpu->budget_bytes / 4, LEAST_BUDGET);
    return true;
}
