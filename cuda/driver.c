/* CUDA through the driver API, on the primary context, which is the one that PyTorch and CuPy use. */
#include "backend/driver.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

extern const unsigned char isorand_cuda_fatbin[];

/* cuda.h renames many of these (cuMemAlloc means cuMemAlloc_v2), and the library exports the old symbols too. */
// clang-format off
#define ENTRIES(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolSetAttribute) \
    X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyHtoDAsync) X(cuPointerGetAttributes) \
    X(cuLaunchKernel) X(cuStreamSynchronize) X(cuCtxSynchronize) X(cuStreamIsCapturing) \
    X(cuThreadExchangeStreamCaptureMode) X(cuFuncSetAttribute)
// clang-format on
#define STRING(name) #name
#define SYMBOL(name) STRING(name),
#define POINTER(name) __typeof__(name) *(name);

static struct {
    ENTRIES(POINTER)
} cu;
static isorand_library library = {.file = ISORAND_CUDA_FILE,
                                  .symbols = (const char *const[]){ENTRIES(SYMBOL) NULL},
                                  .entries = &cu,
                                  .lock = ISORAND_LOCK_INIT};

enum { UNASKED_SHARED_BYTES = 48 << 10 }; /* what every card gives a kernel that has not asked for more */

/* Memory that was released while the handle's stream recorded a graph. */
typedef struct deferred_free {
    CUdeviceptr address;
    struct deferred_free *next;
} deferred_free;

struct isorand_context {
    CUdevice device;
    int ordinal;
    CUcontext primary;
    CUmodule module;
    CUmemoryPool pool; /* NULL where the device has no stream-ordered allocator */
    CUstream stream;
    CUstreamCaptureMode callers_capture_mode;
    bool relaxed;
    CUfunction functions[ISORAND_GPU_KERNELS];
    deferred_free *deferred;
};

/* After the faults of a kernel, cuda.h says, "any further CUDA work will return the same error". */
static isorand_status status_of(CUresult result)
{
    enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721, EXTERNAL_DEVICE = 911 }; /* not named by every toolkit */
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return ISORAND_ENOMEM;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CONTAINED:
    case TENSOR_MEMORY_LEAK:
    case EXTERNAL_DEVICE:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED: return ISORAND_ELOST;
    default: return ISORAND_EDEVICE;
    }
}

static isorand_status check(CUresult result, const char *what)
{
    const char *reason = NULL;
    if (result == CUDA_SUCCESS)
        return ISORAND_OK;
    cu.cuGetErrorString(result, &reason);
    return fail(status_of(result), "CUDA could not %s: %s (error %d)", what, reason ? reason : "no description",
                (int)result);
}

static isorand_status start(void)
{
    TRY(isorand_load_library(&library));
    const isorand_status status = check(cu.cuInit(0), "start");
    return status == ISORAND_EDEVICE ? ISORAND_ENODEV : status;
}

static isorand_status describe(unsigned index, isorand_gpu_facts *facts)
{
    int count = 0, units = 0, major = 0, minor = 0, version = 0, shared_bytes = 0;
    size_t memory = 0;
    CUdevice device;
    TRY(start());
    TRY(check(cu.cuDeviceGetCount(&count), "count its devices"));
    if (index >= (unsigned)count)
        return fail(ISORAND_ENODEV, "CUDA has %d device%s, numbered from 0", count, count == 1 ? "" : "s");
    *facts = (isorand_gpu_facts){.info = {.is_gpu = 1, .has_f64 = 1, .has_subnormals = 1}};
    const char *what = "describe a device";
    TRY(check(cu.cuDeviceGet(&device, (int)index), what));
    TRY(check(cu.cuDeviceGetName(facts->info.description, sizeof facts->info.description, device), what));
    TRY(check(cu.cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device), what));
    TRY(check(cu.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device), what));
    TRY(check(cu.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device), what));
    TRY(check(cu.cuDeviceGetAttribute(&shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device),
              what));
    TRY(check(cu.cuDeviceTotalMem(&memory, device), what));
    TRY(check(cu.cuDriverGetVersion(&version), what));
    snprintf(facts->info.name, sizeof facts->info.name, "cuda:%u", index);
    snprintf(facts->info.driver, sizeof facts->info.driver, "CUDA %d.%d, sm_%d%d", version / 1000, version % 1000 / 10,
             major, minor);
    facts->compute_units = (uint32_t)units;
    facts->local_bytes = isorand_max((uint64_t)shared_bytes, UNASKED_SHARED_BYTES);
    facts->info.memory_bytes = facts->max_alloc_bytes = memory;
    return ISORAND_OK;
}

/* While any thread records a graph, CUDA's default mode answers an allocation by ruining that recording. */
static CUresult make_current(isorand_context *c)
{
    const CUresult result = cu.cuCtxPushCurrent(c->primary);
    c->callers_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    c->relaxed =
        result == CUDA_SUCCESS && cu.cuThreadExchangeStreamCaptureMode(&c->callers_capture_mode) == CUDA_SUCCESS;
    return result;
}

static void leave(isorand_context *c)
{
    CUcontext popped;
    if (c->relaxed)
        cu.cuThreadExchangeStreamCaptureMode(&c->callers_capture_mode);
    cu.cuCtxPopCurrent(&popped);
}

static isorand_status refuse_capture(isorand_context *c)
{
    CUstreamCaptureStatus capture;
    TRY(check(cu.cuStreamIsCapturing(c->stream, &capture), "use the stream"));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return fail(ISORAND_EUNSUPPORTED, "this call waits for the CUDA stream, which is capturing a graph; only fills "
                                          "of CUDA memory can be captured");
    return ISORAND_OK;
}

/* cuMemFree waits for the device by itself. In the relaxed mode it leaves the captures of other streams whole, which
 * cuCtxSynchronize would not, and no call can say whether there are any. */
static void free_deferred(isorand_context *c, bool context_lives)
{
    for (deferred_free *next; c->deferred; c->deferred = next) {
        next = c->deferred->next;
        if (context_lives)
            cu.cuMemFree(c->deferred->address);
        free(c->deferred);
    }
}

static bool may_wait(const isorand_context *c)
{
    CUstreamCaptureStatus capture;
    const CUresult result = cu.cuStreamIsCapturing(c->stream, &capture);
    return result == CUDA_SUCCESS ? capture == CU_STREAM_CAPTURE_STATUS_NONE
                                  : result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

static isorand_status enter(isorand_context *c, void *stream, bool waits)
{
    c->stream = stream;
    if (check(make_current(c), "make its context current") != ISORAND_OK)
        return ISORAND_ELOST;
    const isorand_status status = waits ? refuse_capture(c) : ISORAND_OK;
    if (status != ISORAND_OK)
        leave(c);
    else if (c->deferred && may_wait(c))
        free_deferred(c, true);
    return status;
}

static void close_context(isorand_context *c)
{
    if (c->primary && make_current(c) == CUDA_SUCCESS) {
        cu.cuCtxSynchronize(); /* work on any of the caller's streams may still use the kernels */
        free_deferred(c, true);
        if (c->pool)
            cu.cuMemPoolDestroy(c->pool);
        if (c->module)
            cu.cuModuleUnload(c->module);
        leave(c);
    }
    free_deferred(c, false);
    if (c->primary)
        cu.cuDevicePrimaryCtxRelease(c->device);
    free(c);
}

/* A pool of our own keeps a sort's scratch memory for the next call without touching the program's default pool. */
static isorand_status create_pool(isorand_context *c, uint64_t memory_bytes)
{
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = c->ordinal}};
    const char *what = "create a memory pool";
    cuuint64_t kept_bytes = memory_bytes / 32;
    CUmemoryPool pool;
    int supported = 0;
    TRY(check(cu.cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, c->device), what));
    if (!supported)
        return ISORAND_OK;
    TRY(check(cu.cuMemPoolCreate(&pool, &properties), what));
    c->pool = pool;
    return check(cu.cuMemPoolSetAttribute(c->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes), what);
}

static isorand_status load_kernels(isorand_context *c)
{
    CUmodule module;
    TRY(check(cu.cuModuleLoadData(&module, isorand_cuda_fatbin),
              "load the kernels, which need a card that their toolkit supports and a driver of its major version "
              "(for CUDA 13: sm_75 and driver 580; for CUDA 12: sm_50 and driver 525)"));
    c->module = module;
    return ISORAND_OK;
}

/* CUDA does not say what a failed call leaves in its results, so the context keeps a handle only after success. */
static isorand_status set_up(isorand_context *c, const isorand_gpu_facts *facts)
{
    CUcontext primary;
    TRY(check(cu.cuDeviceGet(&c->device, c->ordinal), "find the device"));
    TRY(check(cu.cuDevicePrimaryCtxRetain(&primary, c->device), "open the device"));
    c->primary = primary;
    TRY(enter(c, NULL, false));
    isorand_status status = load_kernels(c);
    if (status == ISORAND_OK)
        status = create_pool(c, facts->info.memory_bytes);
    leave(c);
    return status;
}

static isorand_status open_context(unsigned index, void *queue, isorand_context **context, isorand_gpu_facts *facts)
{
    (void)queue;
    TRY(describe(index, facts));
    isorand_context *c = calloc(1, sizeof *c);
    if (!c)
        return fail(ISORAND_ENOMEM, "out of memory for a CUDA handle");
    c->ordinal = (int)index;
    const isorand_status status = set_up(c, facts);
    if (status == ISORAND_OK)
        *context = c;
    else
        close_context(c);
    return status;
}

static CUdeviceptr address(isorand_mem view)
{
    return (CUdeviceptr)(uintptr_t)view.handle + view.offset_bytes;
}

/* Checks that the view lies within one allocation that a kernel can address, and gives that allocation's device. */
static isorand_status locate(isorand_mem view, int *ordinal)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                    CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    CUdeviceptr start_address = 0;
    size_t size_bytes = 0;
    void *answers[] = {ordinal, &start_address, &size_bytes};
    TRY(check(cu.cuPointerGetAttributes(3, wanted, answers, address(view)), "look up a pointer"));
    if (size_bytes == 0 || address(view) < start_address)
        return fail(ISORAND_EINVAL, "%p is not CUDA memory; pass host memory with isorand_host_mem", view.handle);
    const size_t left = size_bytes - (size_t)(address(view) - start_address);
    if (view.size_bytes > left)
        return fail(ISORAND_EINVAL, "%zu bytes from %p do not fit its CUDA allocation, which has %zu left",
                    view.size_bytes, view.handle, left);
    return ISORAND_OK;
}

static isorand_status owner(isorand_mem view, unsigned *index)
{
    int ordinal = 0;
    TRY(start());
    TRY(locate(view, &ordinal));
    *index = (unsigned)ordinal;
    return ISORAND_OK;
}

static isorand_status check_view(isorand_context *c, isorand_mem view)
{
    int ordinal = 0;
    TRY(locate(view, &ordinal));
    if (ordinal != c->ordinal)
        return fail(ISORAND_EINVAL, "%p belongs to cuda:%d, not to cuda:%d; open that device", view.handle, ordinal,
                    c->ordinal);
    return ISORAND_OK;
}

static isorand_status allocate(isorand_context *c, size_t size_bytes, bool scratch, void **handle)
{
    CUdeviceptr pointer = 0;
    const CUresult result = scratch && c->pool ? cu.cuMemAllocFromPoolAsync(&pointer, size_bytes, c->pool, c->stream)
                                               : cu.cuMemAlloc(&pointer, size_bytes);
    const isorand_status status = check(result, "allocate");
    if (status != ISORAND_OK)
        return fail(status, "%s, asked for %zu bytes", isorand_last_error(), size_bytes);
    *handle = (void *)(uintptr_t)pointer; // NOLINT(performance-no-int-to-ptr)
    return ISORAND_OK;
}

static void defer_free(isorand_context *c, CUdeviceptr pointer)
{
    deferred_free *entry = malloc(sizeof *entry);
    if (!entry) {
        cu.cuMemFree(pointer);
        return;
    }
    *entry = (deferred_free){pointer, c->deferred};
    c->deferred = entry;
}

static void release(isorand_context *c, void *handle, bool scratch)
{
    if (scratch && c->pool) {
        cu.cuMemFreeAsync((uintptr_t)handle, c->stream);
    } else if (may_wait(c)) {
        cu.cuStreamSynchronize(c->stream);
        cu.cuMemFree((uintptr_t)handle);
    } else {
        defer_free(c, (uintptr_t)handle);
    }
}

static isorand_status wait_for(isorand_context *c)
{
    return check(cu.cuStreamSynchronize(c->stream), "finish its work");
}

static isorand_status read_view(isorand_context *c, isorand_mem from, void *to)
{
    TRY(check(cu.cuMemcpyDtoHAsync(to, address(from), from.size_bytes, c->stream), "copy to the host"));
    return wait_for(c);
}

static isorand_status write_view(isorand_context *c, const void *from, isorand_mem to)
{
    TRY(check(cu.cuMemcpyHtoDAsync(address(to), from, to.size_bytes, c->stream), "copy to the device"));
    return wait_for(c);
}

static isorand_status prepare(isorand_context *c, const isorand_gpu_kernel *kernel, uint32_t *max_group_size)
{
    *max_group_size = 256; /* the kernels' launch bound */
    CUfunction function = c->functions[kernel->index];
    if (!function)
        TRY(check(cu.cuModuleGetFunction(&function, c->module, kernel->name), "load a kernel"));
    c->functions[kernel->index] = function;
    return ISORAND_OK;
}

static isorand_status launch(isorand_context *c, const isorand_launch *l)
{
    void *arguments[1 + ISORAND_MAX_BUFFERS] = {(void *)l->parameters};
    for (unsigned j = 0; j < l->buffer_count; j++)
        arguments[1 + j] = (void *)&l->buffers[j];
    CUfunction function = c->functions[l->kernel->index];
    if (l->local_bytes > UNASKED_SHARED_BYTES)
        TRY(check(cu.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)l->local_bytes),
                  "give a kernel more shared memory"));
    return check(cu.cuLaunchKernel(function, l->groups_x, l->groups_y, 1, l->group_size, 1, 1, l->local_bytes,
                                   c->stream, arguments, NULL),
                 "launch a kernel");
}

const isorand_driver isorand_cuda_driver = {
    .name = "cuda",
    .space = ISORAND_CUDA,
    .describe = describe,
    .open = open_context,
    .close = close_context,
    .enter = enter,
    .leave = leave,
    .check_view = check_view,
    .alloc = allocate,
    .release = release,
    .read = read_view,
    .write = write_view,
    .prepare = prepare,
    .launch = launch,
    .wait = wait_for,
    .owner = owner,
};
