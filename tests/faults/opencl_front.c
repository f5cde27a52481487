/* A libOpenCL.so.1 for tests, in front of the real one. It counts what is held, imitates a small device, and fails on
 * request (../stand_in/controls.h). All handles share one context and its built programs, so that opening a device a
 * thousand times is quick. One thread at a time. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/loader.h"
#include "tests/stand_in/controls.h"

static struct {
    ISORAND_CL_ENTRIES(ISORAND_CL_POINTER)
    ISORAND_CL_POINTER(clCreateUserEvent)
    ISORAND_CL_POINTER(clSetUserEventStatus)
} real;

static cl_device_id the_device;
static cl_context the_context;
static cl_event dropped; /* a user event that failed */
static struct {
    char definition[256];
    cl_program program;
    bool built;
} programs[ISORAND_GPU_KERNELS];

static void start(void)
{
    if (the_context)
        return;
    void *library = dlopen(REAL_OPENCL, RTLD_NOW | RTLD_LOCAL);
#define FIND(name) real.name = (__typeof__(real.name))dlsym(library, #name);
    ISORAND_CL_ENTRIES(FIND)
    FIND(clCreateUserEvent)
    FIND(clSetUserEventStatus)
    cl_platform_id platform;
    if (real.clGetPlatformIDs(1, &platform, NULL) ||
        real.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &the_device, NULL))
        abort();
    the_context = real.clCreateContext(NULL, 1, &the_device, NULL, NULL, NULL);
    dropped = real.clCreateUserEvent(the_context, NULL);
    real.clSetUserEventStatus(dropped, CL_OUT_OF_RESOURCES);
}

static void *callers_queue(void)
{
    static cl_command_queue queue;
    start();
    if (!queue)
        queue = real.clCreateCommandQueue(the_context, the_device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    return queue;
}

driver_controls test_driver = {
    .memory_bytes = 1 << 30, .free_bytes = 1 << 30, .max_alloc_bytes = 1 << 28, .callers_queue = callers_queue};

static bool quietly_lost;

static cl_int planted(const char *name)
{
    start();
    quietly_lost &= test_driver.lost;
    switch (test_driver.on_call ? test_driver.on_call(name) : NO_FAULT) {
    case NO_MEMORY: return CL_OUT_OF_HOST_MEMORY;
    case PASSING_ERROR: return CL_INVALID_OPERATION;
    case DEVICE_LOST: test_driver.lost = true; return CL_OUT_OF_RESOURCES;
    case KERNEL_DROPPED: test_driver.lost = quietly_lost = true; return CL_DEVICE_NOT_AVAILABLE;
    default: return CL_SUCCESS;
    }
}

/* For a call that uses the queue. */
static cl_int planted_or(const char *name, cl_int once_lost)
{
    const cl_int error = planted(name);
    return error == CL_SUCCESS && test_driver.lost && !quietly_lost ? once_lost : error;
}

static cl_int unless(cl_int error, cl_int result)
{
    return error != CL_SUCCESS ? error : result;
}

static cl_int hold(cl_int error)
{
    test_driver.held += error == CL_SUCCESS;
    return error;
}

static cl_int let_go(cl_int error)
{
    test_driver.held--;
    return error;
}

#define PLANTED planted(__func__)
#define PASS_ON(error, call)                                                                                           \
    const cl_int failure = (error);                                                                                    \
    return failure != CL_SUCCESS ? failure : real.call
#define RELEASE(call)                                                                                                  \
    const cl_int failure = PLANTED;                                                                                    \
    return let_go(unless(failure, real.call))

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    PASS_ON(PLANTED, clGetPlatformIDs(room, platforms, count));
}
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t size, void *value, size_t *needed)
{
    PASS_ON(PLANTED, clGetPlatformInfo(platform, what, size, value, needed));
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count)
{
    PASS_ON(PLANTED, clGetDeviceIDs(platform, type, room, devices, count));
}
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *needed)
{
    if (what != CL_DEVICE_GLOBAL_MEM_SIZE && what != CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
        PASS_ON(PLANTED, clGetDeviceInfo(device, what, size, value, needed));
    }
    *(cl_ulong *)value = what == CL_DEVICE_GLOBAL_MEM_SIZE ? test_driver.memory_bytes : test_driver.max_alloc_bytes;
    return PLANTED;
}
cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *error)
{
    return (*error = hold(PLANTED)) ? NULL : the_context;
}
cl_int clRetainContext(cl_context context)
{
    return hold(PLANTED);
}
cl_int clReleaseContext(cl_context context)
{
    return let_go(PLANTED);
}
cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *error)
{
    return (*error = hold(PLANTED)) ? NULL : real.clCreateCommandQueue(context, device, properties, error);
}
cl_int clRetainCommandQueue(cl_command_queue queue)
{
    PASS_ON(hold(PLANTED), clRetainCommandQueue(queue));
}
/* It waits, so that no work of one trial is still running in the next, or at exit. */
cl_int clReleaseCommandQueue(cl_command_queue queue)
{
    real.clFinish(queue);
    RELEASE(clReleaseCommandQueue(queue));
}
cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what, size_t size, void *value,
                             size_t *needed)
{
    PASS_ON(PLANTED, clGetCommandQueueInfo(queue, what, size, value, needed));
}
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    *error = unless(PLANTED, size > test_driver.max_alloc_bytes                       ? CL_INVALID_BUFFER_SIZE
                             : size > test_driver.free_bytes - test_driver.held_bytes ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                                                                      : CL_SUCCESS);
    if (hold(*error) != CL_SUCCESS)
        return NULL;
    test_driver.held_bytes += size;
    return real.clCreateBuffer(context, flags, size, host, error);
}
cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info what, size_t size, void *value, size_t *needed)
{
    PASS_ON(PLANTED, clGetMemObjectInfo(buffer, what, size, value, needed));
}
cl_int clReleaseMemObject(cl_mem buffer)
{
    size_t size = 0;
    real.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    test_driver.held_bytes -= size;
    RELEASE(clReleaseMemObject(buffer));
}
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *error)
{
    size_t j = 0;
    if ((*error = hold(PLANTED)))
        return NULL;
    while (programs[j].program && strcmp(programs[j].definition, strings[count - 1]) != 0)
        j++;
    if (!programs[j].program) {
        strncpy(programs[j].definition, strings[count - 1], sizeof programs[j].definition - 1);
        programs[j].program = real.clCreateProgramWithSource(context, count, strings, lengths, error);
    }
    return programs[j].program;
}
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data)
{
    size_t j = 0;
    while (programs[j].program != program)
        j++;
    const cl_int error = PLANTED;
    if (error != CL_SUCCESS || programs[j].built)
        return error == CL_INVALID_OPERATION ? CL_BUILD_PROGRAM_FAILURE : error;
    programs[j].built = true;
    return real.clBuildProgram(program, count, devices, options, notify, data);
}
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info what, size_t size,
                             void *value, size_t *needed)
{
    PASS_ON(PLANTED, clGetProgramBuildInfo(program, device, what, size, value, needed));
}
cl_int clReleaseProgram(cl_program program)
{
    return let_go(PLANTED);
}
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    return (*error = hold(PLANTED)) ? NULL : real.clCreateKernel(program, name, error);
}
cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t size,
                                void *value, size_t *needed)
{
    PASS_ON(PLANTED, clGetKernelWorkGroupInfo(kernel, device, what, size, value, needed));
}
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    PASS_ON(PLANTED, clSetKernelArg(kernel, index, size, value));
}
cl_int clReleaseKernel(cl_kernel kernel)
{
    RELEASE(clReleaseKernel(kernel));
}
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *grid, const size_t *group, cl_uint waits, const cl_event *awaited,
                              cl_event *event)
{
    const cl_int error = planted_or(__func__, CL_INVALID_COMMAND_QUEUE);
    if (event && quietly_lost)
        *event = dropped;
    const cl_int result =
        quietly_lost ? CL_SUCCESS
        : error      ? error
                : real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, grid, group, waits, awaited, event);
    return event ? hold(result) : result;
}
cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *value, size_t *needed)
{
    PASS_ON(PLANTED, clGetEventInfo(event, what, size, value, needed));
}
cl_int clReleaseEvent(cl_event event)
{
    if (event == dropped)
        return let_go(PLANTED);
    RELEASE(clReleaseEvent(event));
}
cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint waits, const cl_event *awaited, cl_event *event)
{
    PASS_ON(planted_or(__func__, CL_INVALID_COMMAND_QUEUE), clEnqueueBarrierWithWaitList(queue, waits, awaited, event));
}
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *to,
                           cl_uint waits, const cl_event *awaited, cl_event *event)
{
    PASS_ON(planted_or(__func__, CL_OUT_OF_RESOURCES),
            clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, waits, awaited, event));
}
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void *from, cl_uint waits, const cl_event *awaited, cl_event *event)
{
    PASS_ON(planted_or(__func__, CL_OUT_OF_RESOURCES),
            clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, from, waits, awaited, event));
}
cl_int clFlush(cl_command_queue queue)
{
    PASS_ON(planted_or(__func__, CL_INVALID_COMMAND_QUEUE), clFlush(queue));
}
cl_int clFinish(cl_command_queue queue)
{
    PASS_ON(planted_or(__func__, CL_INVALID_COMMAND_QUEUE), clFinish(queue));
}
