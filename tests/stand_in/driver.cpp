/* A libcuda.so.1 for tests. It runs the kernels on the host (grid.h), holds the driver code to CUDA's rules on
 * contexts, streams, captures and pointers, and fails on request (controls.h). It says nothing about NVIDIA's compiler
 * or cards. */
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "controls.h"
#include "grid.h"

driver_controls test_driver = {nullptr, false, size_t{1} << 30, size_t{1} << 30};

namespace
{
/* What a call needs, and how it fails. */
enum : unsigned {
    IN_CONTEXT = 1,
    RELEASES = 2,
    UNSAFE_IN_CAPTURE = 4,
};

constexpr int unasked_shared_bytes = 48 << 10, most_shared_bytes = 227 << 10;

std::mutex one_at_a_time;
std::map<CUdeviceptr, size_t> allocations;
std::map<std::string, kernel> kernels;
size_t modules_and_pools;
bool destroyed;
thread_local int context_depth;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult planted(const char *name)
{
    switch (test_driver.on_call ? test_driver.on_call(name) : NO_FAULT) {
    case NO_MEMORY: return CUDA_ERROR_OUT_OF_MEMORY;
    case PASSING_ERROR: return CUDA_ERROR_INVALID_VALUE;
    case DEVICE_LOST: return CUDA_ERROR_LAUNCH_TIMEOUT;
    default: return CUDA_SUCCESS;
    }
}

CUresult ruin_capture()
{
    test_driver.capture_ruined = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

template <class Body> CUresult serve(const char *name, unsigned rules, Body body)
{
    CUresult failure = planted(name);
    const std::lock_guard<std::mutex> guard(one_at_a_time);
    test_driver.lost |= failure == CUDA_ERROR_LAUNCH_TIMEOUT;
    if (rules & IN_CONTEXT && context_depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (rules & UNSAFE_IN_CAPTURE && test_driver.capturing && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        return ruin_capture();
    if (rules & IN_CONTEXT && test_driver.lost)
        failure = CUDA_ERROR_LAUNCH_TIMEOUT;
    const CUresult result = failure == CUDA_SUCCESS || rules & RELEASES ? body() : failure;
    return failure != CUDA_SUCCESS ? failure : result;
}

template <class T, class V> CUresult answer(T *place, V value)
{
    *place = static_cast<T>(value);
    return CUDA_SUCCESS;
}

CUresult count(size_t &counter, int change)
{
    counter += static_cast<size_t>(change);
    return CUDA_SUCCESS;
}

/* The handle is one that no call accepts, so that keeping it after a failure shows. */
template <class Handle> CUresult create(const char *name, Handle *handle)
{
    *handle = reinterpret_cast<Handle>(1);
    return serve(name, IN_CONTEXT | UNSAFE_IN_CAPTURE, [&] {
        *handle = reinterpret_cast<Handle>(&modules_and_pools);
        count(modules_and_pools, 1);
        return count(test_driver.held, 1);
    });
}

CUresult destroy(const char *name, const void *handle)
{
    if (handle != &modules_and_pools)
        std::abort();
    return serve(name, IN_CONTEXT | RELEASES, [] {
        count(modules_and_pools, -1);
        return count(test_driver.held, -1);
    });
}

CUresult allocate(CUdeviceptr *address, size_t size_bytes)
{
    void *bytes = nullptr;
    if (size_bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size_bytes > test_driver.free_bytes - test_driver.held_bytes || posix_memalign(&bytes, 256, size_bytes) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!test_driver.first_group_only)
        std::memset(bytes, test_driver.runs_no_study ? 0 : 0xcd, size_bytes);
    *address = reinterpret_cast<CUdeviceptr>(bytes);
    allocations[*address] = size_bytes;
    test_driver.held_bytes += size_bytes;
    return count(test_driver.held, 1);
}

CUresult release(CUdeviceptr address)
{
    test_driver.held_bytes -= allocations.at(address);
    allocations.erase(address);
    std::free(reinterpret_cast<void *>(address));
    return count(test_driver.held, -1);
}

std::map<CUdeviceptr, size_t>::iterator allocation_of(CUdeviceptr address)
{
    auto found = allocations.upper_bound(address);
    return found != allocations.begin() && address - (--found)->first < found->second ? found : allocations.end();
}

CUresult copy(void *to, const void *from, CUdeviceptr device_side, size_t size_bytes, CUstream stream)
{
    const auto found = allocation_of(device_side);
    if (found == allocations.end() || device_side + size_bytes > found->first + found->second)
        return CUDA_ERROR_INVALID_VALUE;
    std::memcpy(to, from, size_bytes);
    return answer(&test_driver.last_stream, stream);
}

int attribute_of_device(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return std::max(test_driver.multiprocessors, 1);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return most_shared_bytes;
    default: return attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
    }
}
} // namespace

#define SERVE(rules, result) return serve(__func__, rules, [&] { return result; })

extern "C" {
CUresult cuInit(unsigned)
{
    SERVE(0, CUDA_SUCCESS);
}
CUresult cuDriverGetVersion(int *version)
{
    SERVE(0, answer(version, 0));
}
CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = nullptr;
    SERVE(0, answer(text, result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "refused by the stand-in"));
}
CUresult cuDeviceGetCount(int *devices)
{
    SERVE(0, answer(devices, 1));
}
CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    SERVE(0, answer(device, ordinal));
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice)
{
    SERVE(0, answer(bytes, test_driver.memory_bytes));
}
CUresult cuDeviceGetName(char *name, int length, CUdevice)
{
    SERVE(0, (std::snprintf(name, (size_t)length, "test stand-in, not a GPU"), CUDA_SUCCESS));
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice)
{
    SERVE(0, answer(value, attribute_of_device(attribute)));
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice)
{
    *context = reinterpret_cast<CUcontext>(&kernels);
    SERVE(0, count(test_driver.held, 1));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice)
{
    SERVE(RELEASES, count(test_driver.held, -1));
}
/* This fails only for a context that is gone, and all that was in it is then gone too. */
CUresult cuCtxPushCurrent(CUcontext)
{
    const bool fails = planted(__func__) != CUDA_SUCCESS;
    const std::lock_guard<std::mutex> guard(one_at_a_time);
    destroyed = fails || (destroyed && test_driver.lost);
    if (!destroyed) {
        context_depth++;
        return count(test_driver.held, 1);
    }
    test_driver.lost = true;
    test_driver.held -= std::exchange(modules_and_pools, 0);
    while (!allocations.empty())
        release(allocations.begin()->first);
    return CUDA_ERROR_CONTEXT_IS_DESTROYED;
}
CUresult cuCtxPopCurrent(CUcontext *)
{
    SERVE(IN_CONTEXT | RELEASES, (context_depth--, count(test_driver.held, -1)));
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    const bool restores = *mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    SERVE(restores ? RELEASES : 0, (std::swap(*mode, capture_mode), count(test_driver.held, restores ? -1 : 1)));
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    SERVE(IN_CONTEXT, answer(status, stream && stream == test_driver.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                                               : CU_STREAM_CAPTURE_STATUS_NONE));
}
CUresult cuCtxSynchronize()
{
    SERVE(IN_CONTEXT, test_driver.capturing ? ruin_capture() : CUDA_SUCCESS);
}
CUresult cuStreamSynchronize(CUstream stream)
{
    SERVE(IN_CONTEXT, stream && stream == test_driver.capturing
                          ? ruin_capture()
                          : (test_driver.waits++, answer(&test_driver.last_stream, stream)));
}
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const uint32_t fatbin_magic = 0xba55ed50;
    return std::memcmp(image, &fatbin_magic, sizeof fatbin_magic) == 0 ? create(__func__, module)
                                                                       : CUDA_ERROR_INVALID_IMAGE;
}
CUresult cuModuleUnload(CUmodule module)
{
    return destroy(__func__, module);
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *name)
{
    *function = reinterpret_cast<CUfunction>(1);
    return serve(__func__, IN_CONTEXT, [&] {
        static void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
        kernels[name] = {name, dlsym(self, name), unasked_shared_bytes};
        return kernels[name].entry ? answer(function, reinterpret_cast<CUfunction>(&kernels[name]))
                                   : CUDA_ERROR_NOT_FOUND;
    });
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > most_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    SERVE(IN_CONTEXT, answer(&reinterpret_cast<kernel *>(function)->most_shared_bytes, value));
}
CUresult cuMemAlloc(CUdeviceptr *address, size_t size_bytes)
{
    SERVE(IN_CONTEXT | UNSAFE_IN_CAPTURE, allocate(address, size_bytes));
}
CUresult cuMemFree(CUdeviceptr address)
{
    SERVE(IN_CONTEXT | UNSAFE_IN_CAPTURE | RELEASES, release(address));
}
CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *)
{
    return create(__func__, pool);
}
CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    return destroy(__func__, pool);
}
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void *)
{
    SERVE(UNSAFE_IN_CAPTURE, CUDA_SUCCESS);
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size_bytes, CUmemoryPool, CUstream)
{
    SERVE(IN_CONTEXT, allocate(address, size_bytes));
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream)
{
    SERVE(IN_CONTEXT | RELEASES, release(address));
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    SERVE(IN_CONTEXT,
          (test_driver.bytes_back += size_bytes, copy(to, reinterpret_cast<void *>(from), from, size_bytes, stream)));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size_bytes, CUstream stream)
{
    SERVE(IN_CONTEXT, copy(reinterpret_cast<void *>(to), from, to, size_bytes, stream));
}
CUresult cuPointerGetAttributes(unsigned wanted, CUpointer_attribute *attributes, void **answers, CUdeviceptr address)
{
    return serve(__func__, 0, [&] {
        if (test_driver.lost)
            return CUDA_ERROR_LAUNCH_TIMEOUT;
        const auto found = allocation_of(address);
        for (unsigned j = 0; j < wanted && found != allocations.end(); j++) {
            if (attributes[j] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
                *static_cast<CUdeviceptr *>(answers[j]) = found->first;
            else if (attributes[j] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
                *static_cast<size_t *>(answers[j]) = found->second;
            else
                *static_cast<int *>(answers[j]) = 0;
        }
        return CUDA_SUCCESS;
    });
}
CUresult cuLaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned size_x,
                        unsigned size_y, unsigned size_z, unsigned shared_bytes, CUstream stream, void **parameters,
                        void **)
{
    if (groups_x - 1 >= 1u << 31 || groups_y - 1 >= 65535 || size_x - 1 >= max_group || groups_z * size_y * size_z != 1)
        return CUDA_ERROR_INVALID_VALUE;
    return serve(__func__, IN_CONTEXT, [&] {
        const kernel &launched = *reinterpret_cast<kernel *>(function);
        if (shared_bytes > launched.most_shared_bytes)
            return CUDA_ERROR_INVALID_VALUE;
        test_driver.launches++;
        if (!test_driver.runs_no_study || launched.name.rfind("fill_", 0) == 0)
            run_launch(launched, {groups_x, groups_y}, size_x, shared_bytes, parameters);
        return answer(&test_driver.last_stream, stream);
    });
}
}
