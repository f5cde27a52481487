/* From a valid request to the device that runs it. */
#include <math.h>
#include <string.h>

#include "device.h"
#include "platform/float_mode.h"

/* With every parameter zero or at least this large, no intermediate of an f32 row can be subnormal. */
#define SMALLEST_SAFE 0x1p-40

static bool may_reach_subnormals(const isorand_array *a)
{
    const double parameters[] = {a->uniform.low, a->uniform.high, a->normal.mean, a->normal.std};
    for (size_t j = 0; j < sizeof parameters / sizeof *parameters; j++)
        if (parameters[j] != 0 && fabs(parameters[j]) < SMALLEST_SAFE)
            return a->dtype != ISORAND_F64;
    return false;
}

static isorand_status check_support(const isorand_device *dev, const isorand_array *a, const isorand_row_def *row)
{
    const char *lack = NULL;
    if (dev->kind != DEVICE_GPU)
        return ISORAND_OK;
    if (isorand_row_access(row) == ISORAND_SERIAL)
        lack = "the row is serial";
    else if (isorand_needs_f64(isorand_recipes[row->kernel]) && !dev->info.has_f64)
        lack = "it has no f64";
    else if (!dev->info.has_subnormals && may_reach_subnormals(a))
        lack = "it flushes subnormals, which a parameter below 2^-40 could reach";
    if (!lack)
        return ISORAND_OK;
    return fail(ISORAND_EUNSUPPORTED, "%s cannot make %s %s %s, because %s; the cpu device can, in host memory",
                dev->info.name, isorand_profile_name(a->profile), isorand_op_name(a->op), isorand_dtype_name(a->dtype),
                lack);
}

static ISORAND_NOINLINE isorand_status supports(const isorand_device *dev, const isorand_array *array)
{
    isorand_request request;
    const isorand_row_def *row;
    if (!dev)
        return fail(ISORAND_EINVAL, "the device is NULL");
    TRY(isorand_make_request(array, 0, 0, false, &request, &row));
    TRY(isorand_check_usable(dev));
    return check_support(dev, &request.array, row);
}

isorand_status isorand_supports(isorand_device *dev, const isorand_array *array)
{
    RETURN_IN_DEFAULT_MODE(supports(dev, array));
}

isorand_status isorand_check_mem(const isorand_device *dev, isorand_mem mem, isorand_dtype dtype, uint64_t count)
{
    static const char *const spaces[] = {"host memory", "CUDA memory", "a cl_mem"};
    const size_t size = isorand_dtype_size(dtype);
    uint64_t needed;
    if (!dev)
        return fail(ISORAND_EINVAL, "the device is NULL");
    TRY(isorand_check_usable(dev));
    if ((unsigned)mem.space > ISORAND_OPENCL)
        return fail(ISORAND_EINVAL,
                    "memory space %u is unknown; use isorand_host_mem, isorand_cuda_mem or isorand_cl_mem", mem.space);
    if (mem.space != ISORAND_HOST && mem.space != (dev->kind == DEVICE_GPU    ? dev->gpu.driver->space
                                                   : dev->kind == DEVICE_AUTO ? ISORAND_CUDA
                                                                              : ISORAND_HOST))
        return fail(ISORAND_EINVAL, "device %s cannot reach %s; %s", dev->info.name, spaces[mem.space],
                    mem.space == ISORAND_CUDA ? "open cuda" : "open your queue with isorand_open_cl_queue");
    if (__builtin_mul_overflow(count, size, &needed) || needed > mem.size_bytes)
        return fail(ISORAND_EINVAL,
                    "a buffer of %zu bytes is too small for %" PRIu64 " elements of %s, at %zu bytes each",
                    mem.size_bytes, count, isorand_dtype_name(dtype), size);
    if (count > 0 && !mem.handle)
        return fail(ISORAND_EINVAL, "the buffer is NULL, and %" PRIu64 " bytes are needed", needed);
    if (count > 0 && (((mem.space == ISORAND_OPENCL ? 0 : (uintptr_t)mem.handle) + mem.offset_bytes) & (size - 1)) != 0)
        return fail(ISORAND_EINVAL, "offset %zu from %p is not aligned for %s; it must be a multiple of %zu bytes",
                    mem.offset_bytes, mem.handle, isorand_dtype_name(dtype), size);
    return ISORAND_OK;
}

isorand_status isorand_run_plan(isorand_device *dev, const isorand_request *request, const isorand_plan *plan,
                                isorand_mem mem)
{
    enum { LONG_WORK = 1 << 17 };
    if (dev->kind != DEVICE_GPU) {
        if (request->count * isorand_draw_cost(isorand_recipes[plan->kernel]) >= LONG_WORK)
            isorand_follow_affinity(dev);
        const isorand_cpu cpu = {dev->isa, &dev->pool, dev->threads, dev->chunk};
        return isorand_cpu_run(&cpu, request, plan, (char *)mem.handle + mem.offset_bytes);
    }
    TRY(isorand_gpu_enter(&dev->gpu, dev->gpu.stream, mem.space == ISORAND_HOST));
    return isorand_gpu_leave(&dev->gpu, isorand_gpu_run(&dev->gpu, plan, dev->chunk, mem));
}

isorand_status isorand_run(isorand_device *dev, const isorand_request *request, const isorand_row_def *row,
                           isorand_mem mem)
{
    if (request->count > 0)
        TRY(isorand_device_for_mem(dev, mem, &dev));
    TRY(check_support(dev, &request->array, row));
    if (request->count == 0)
        return ISORAND_OK;
    if (dev->kind == DEVICE_ORACLE)
        return isorand_profiles[request->array.profile]->oracle(request, (char *)mem.handle + mem.offset_bytes);
    isorand_plan plan;
    isorand_make_plan(request, row, &plan);
    isorand_device *gpu = dev->kind == DEVICE_AUTO ? isorand_faster_gpu(dev, request, row) : NULL;
    if (gpu && isorand_run_plan(gpu, request, &plan, mem) == ISORAND_OK)
        return ISORAND_OK;
    return isorand_run_plan(dev, request, &plan, mem);
}

/* xoshiro's serial rows refuse some words, so only a generator's position can say where a window starts. */
isorand_status isorand_run_window(isorand_device *dev, isorand_request request, const isorand_row_def *row,
                                  isorand_bookmark *bookmark, isorand_mem mem)
{
    if (request.array.region)
        return isorand_run_region(dev, &request, row, bookmark, mem);
    const isorand_array asked = request.array;
    const uint64_t end = request.first + request.count;
    const bool refuses_words =
        row->kernel == KERNEL_SERIAL && isorand_profiles[asked.profile]->rebase && request.count > 0;
    request.cursor = &bookmark->cursor;
    request.cursor->holds_normal = false;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is meant
    const bool same_array = refuses_words && memcmp(&bookmark->array, &asked, sizeof asked) == 0;
    if (same_array && bookmark->next_index > 0 && bookmark->next_index <= request.first) {
        request.array.position = bookmark->position;
        request.first -= bookmark->next_index;
    }
    TRY(isorand_run(dev, &request, row, mem));
    if (refuses_words) {
        bookmark->array = asked;
        bookmark->position = request.cursor->end_position;
        bookmark->next_index = bookmark->position > asked.position ? end : 0;
    }
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status run_without_bookmark(isorand_device *dev, const isorand_request *request,
                                                            const isorand_row_def *row, isorand_mem mem)
{
    isorand_bookmark blank = {.next_index = 0};
    return isorand_run_window(dev, *request, row, &blank, mem);
}

static ISORAND_NOINLINE isorand_status fill(isorand_device *dev, const isorand_array *array, uint64_t first,
                                            uint64_t count, isorand_mem mem)
{
    isorand_request request;
    const isorand_row_def *row;
    TRY(isorand_make_request(array, first, count, false, &request, &row));
    TRY(isorand_check_mem(dev, mem, request.array.dtype, count));
    if (isorand_row_access(row) == ISORAND_DIRECT && !isorand_profiles[array->profile]->replays_position &&
        !array->region)
        return isorand_run(dev, &request, row, mem);
    if (atomic_flag_test_and_set_explicit(&dev->bookmark_taken, memory_order_acquire))
        return run_without_bookmark(dev, &request, row, mem);
    const isorand_status status = isorand_run_window(dev, request, row, &dev->bookmark, mem);
    atomic_flag_clear_explicit(&dev->bookmark_taken, memory_order_release);
    return status;
}

isorand_status isorand_fill(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count,
                            isorand_mem mem)
{
    RETURN_IN_DEFAULT_MODE(fill(dev, array, first, count, mem));
}
