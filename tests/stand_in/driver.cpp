/* A libcuda.so.1 for tests. It runs the kernels' source on the host, with a group's threads as fibers, and holds the
 * driver code to CUDA's rules on contexts, streams and pointers. It says nothing about NVIDIA's compiler or cards.
 *
 * STAND_IN_FAULT plants a fault in every fill but those of the known-answer check: "flip", "overrun" or "skip".
 * "dishonest" flips a bit in that check too. */
#include <cuda.h>
#include <dlfcn.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "dialect.h"

#include "backend/resample.h"
#include "backend/sort.h"

dim threadIdx, blockIdx, blockDim, gridDim;

namespace
{
struct kernel {
    std::string name;
    void *entry;
};

struct fiber {
    ucontext_t context;
    bool done;
};

constexpr size_t max_group = 256, stack_bytes = 1 << 17;
std::map<CUdeviceptr, size_t> allocations;
std::map<std::string, kernel> kernels;
thread_local int context_depth;
int retained, launches;
CUstream last_stream;

ucontext_t scheduler;
fiber fibers[max_group];
const kernel *running;
void **arguments;

bool starts_with(const std::string &text, const char *prefix)
{
    return text.rfind(prefix, 0) == 0;
}

template <class Parameters, class... Pointers> void call(Pointers... pointers)
{
    reinterpret_cast<void (*)(Parameters, Pointers...)>(running->entry)(*static_cast<Parameters *>(arguments[0]),
                                                                        pointers...);
}

void *pointer(int argument)
{
    return *static_cast<void **>(arguments[argument]);
}

void run_thread()
{
    if (starts_with(running->name, "sort_"))
        call<isorand_sort_job>(pointer(1), pointer(2), pointer(3), pointer(4));
    else if (starts_with(running->name, "run_resample_"))
        call<isorand_resample_job>(pointer(1), pointer(2), pointer(3), pointer(4));
    else
        call<isorand_job>(pointer(1), pointer(2));
    fibers[threadIdx.x].done = true;
}

/* Odd groups run their threads backwards, so that a missing barrier shows in one order or the other. */
void run_group_as_fibers()
{
    static std::vector<char> stacks(max_group * stack_bytes);
    for (uint32_t t = 0; t < blockDim.x; t++) {
        getcontext(&fibers[t].context);
        fibers[t].context.uc_stack = {&stacks[t * stack_bytes], 0, stack_bytes};
        fibers[t].context.uc_link = &scheduler;
        fibers[t].done = false;
        makecontext(&fibers[t].context, run_thread, 0);
    }
    for (uint32_t finished = 0; finished < blockDim.x;) {
        for (uint32_t t = 0; t < blockDim.x; t++) {
            threadIdx.x = blockIdx.x % 2 ? blockDim.x - 1 - t : t;
            swapcontext(&scheduler, &fibers[threadIdx.x].context);
            finished += fibers[threadIdx.x].done;
        }
        if (finished != 0 && finished != blockDim.x) {
            std::fprintf(stderr, "stand-in: only some threads of %s reached a barrier\n", running->name.c_str());
            std::abort();
        }
    }
}

void run_grid()
{
    const bool has_barriers = starts_with(running->name, "sort_") && running->name.find("scatter") == std::string::npos;
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) {
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
            if (has_barriers)
                run_group_as_fibers();
            else
                for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
                    run_thread();
        }
    }
}

/* The faults suit 4-byte elements. */
void run_with_fault(const std::string &fault)
{
    const auto *job = static_cast<isorand_job *>(arguments[0]);
    auto *out = reinterpret_cast<uint32_t *>(static_cast<char *>(pointer(2)) + job->out_offset_bytes);
    if (fault != "skip")
        run_grid();
    if (fault == "flip" || fault == "dishonest")
        out[job->count / 2] ^= 1u << 7;
    if (fault == "overrun")
        out[job->count] = 0;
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
    return cuStreamSynchronize(stream);
}
} // namespace

void yield_at_barrier()
{
    swapcontext(&fibers[threadIdx.x].context, &scheduler);
}

#define IN_CONTEXT(result) (context_depth > 0 ? (result) : CUDA_ERROR_INVALID_CONTEXT)
#define ANSWER(place, value) (*(place) = (value), CUDA_SUCCESS)

extern "C" {
/* For tests: the stream last used, and how many contexts and allocations are still held. */
void *stand_in_last_stream()
{
    return last_stream;
}
size_t stand_in_held()
{
    return allocations.size() + (size_t)retained + (size_t)context_depth;
}

CUresult cuInit(unsigned)
{
    return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int *version)
{
    return ANSWER(version, 0);
}
CUresult cuGetErrorString(CUresult, const char **text)
{
    return ANSWER(text, "refused by the stand-in");
}
CUresult cuDeviceGetCount(int *count)
{
    return ANSWER(count, 1);
}
CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    return ANSWER(device, ordinal);
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice)
{
    return ANSWER(bytes, size_t{1} << 30);
}
CUresult cuDeviceGetName(char *name, int length, CUdevice)
{
    std::snprintf(name, (size_t)length, "test stand-in, not a GPU");
    return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice)
{
    return ANSWER(value, attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ||
                             attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice)
{
    return ANSWER(context, (retained++, reinterpret_cast<CUcontext>(&retained)));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice)
{
    return ANSWER(&retained, retained - 1);
}
CUresult cuCtxPushCurrent(CUcontext)
{
    return ANSWER(&context_depth, context_depth + 1);
}
CUresult cuCtxPopCurrent(CUcontext *)
{
    return IN_CONTEXT(ANSWER(&context_depth, context_depth - 1));
}
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const uint32_t fatbin_magic = 0xba55ed50;
    if (std::memcmp(image, &fatbin_magic, sizeof fatbin_magic) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    return IN_CONTEXT(ANSWER(module, reinterpret_cast<CUmodule>(&kernels)));
}
CUresult cuCtxSynchronize()
{
    return IN_CONTEXT(CUDA_SUCCESS);
}
CUresult cuModuleUnload(CUmodule)
{
    return IN_CONTEXT(CUDA_SUCCESS);
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *name)
{
    static void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    kernels[name] = {name, dlsym(self, name)};
    return kernels[name].entry ? IN_CONTEXT(ANSWER(function, reinterpret_cast<CUfunction>(&kernels[name])))
                               : CUDA_ERROR_NOT_FOUND;
}
CUresult cuMemAlloc(CUdeviceptr *address, size_t size_bytes)
{
    void *bytes = nullptr;
    if (size_bytes > size_t{1} << 30 || posix_memalign(&bytes, 256, size_bytes) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    std::memset(bytes, 0xcd, size_bytes);
    *address = reinterpret_cast<CUdeviceptr>(bytes);
    allocations[*address] = size_bytes;
    return size_bytes ? IN_CONTEXT(CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemFree(CUdeviceptr address)
{
    if (context_depth == 0 || allocations.erase(address) == 0)
        return CUDA_ERROR_INVALID_VALUE;
    std::free(reinterpret_cast<void *>(address));
    return CUDA_SUCCESS;
}
CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *)
{
    return ANSWER(pool, reinterpret_cast<CUmemoryPool>(&allocations));
}
CUresult cuMemPoolDestroy(CUmemoryPool)
{
    return CUDA_SUCCESS;
}
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void *)
{
    return CUDA_SUCCESS;
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size_bytes, CUmemoryPool, CUstream)
{
    return cuMemAlloc(address, size_bytes);
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream)
{
    return cuMemFree(address);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy(to, reinterpret_cast<void *>(from), from, size_bytes, stream);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size_bytes, CUstream stream)
{
    return copy(reinterpret_cast<void *>(to), from, to, size_bytes, stream);
}
CUresult cuStreamSynchronize(CUstream stream)
{
    return IN_CONTEXT(ANSWER(&last_stream, stream));
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers, CUdeviceptr address)
{
    const auto found = allocation_of(address);
    for (unsigned j = 0; j < count && found != allocations.end(); j++) {
        if (attributes[j] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *static_cast<CUdeviceptr *>(answers[j]) = found->first;
        else if (attributes[j] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *static_cast<size_t *>(answers[j]) = found->second;
        else
            *static_cast<int *>(answers[j]) = 0;
    }
    return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned size_x,
                        unsigned size_y, unsigned size_z, unsigned, CUstream stream, void **parameters, void **)
{
    if (groups_x - 1 >= 1u << 31 || groups_y - 1 >= 65535 || size_x - 1 >= max_group || groups_z * size_y * size_z != 1)
        return CUDA_ERROR_INVALID_VALUE;
    const char *fault = std::getenv("STAND_IN_FAULT");
    running = reinterpret_cast<kernel *>(function);
    arguments = parameters;
    gridDim = {groups_x, groups_y};
    blockDim = {size_x, 1};
    if (fault && (++launches > 2 || fault == std::string("dishonest")))
        run_with_fault(fault);
    else
        run_grid();
    return cuStreamSynchronize(stream);
}
}
