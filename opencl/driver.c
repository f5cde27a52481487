/* OpenCL 1.2. Each kernel is a small program of its own, built when first used; the runtimes cache the result. */
#include <stdio.h>
#include <stdlib.h>

#include "pending.h"

#define cl isorand_cl
#define check isorand_cl_check

extern const unsigned char isorand_opencl_source[];

enum { KEPT_BUFFERS = 5 };

struct isorand_context {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool out_of_order, has_f64;
    bool ordered; /* whether the last command in the queue is a barrier of ours */
    isorand_cl_pending pending;
    uint64_t max_alloc_bytes, max_kept_bytes;
    struct {
        cl_kernel kernel;
        size_t max_group_size;
    } built[ISORAND_GPU_KERNELS];
    struct {
        cl_mem buffer;
        size_t size_bytes;
    } kept[KEPT_BUFFERS]; /* scratch memory: creating it anew can take longer than the work */
};

static isorand_status describe(unsigned index, isorand_gpu_facts *facts)
{
    cl_device_id device;
    TRY(isorand_cl_device_at(index, &device));
    TRY(isorand_cl_describe(device, facts));
    snprintf(facts->info.name, sizeof facts->info.name, "opencl:%u", index);
    return ISORAND_OK;
}

static void drop_kept(isorand_context *c)
{
    for (int j = 0; j < KEPT_BUFFERS; j++) {
        if (c->kept[j].buffer)
            cl.clReleaseMemObject(c->kept[j].buffer);
        c->kept[j].buffer = NULL;
    }
}

static void close_context(isorand_context *c)
{
    isorand_cl_forget_all(&c->pending);
    drop_kept(c);
    for (int j = 0; j < ISORAND_GPU_KERNELS; j++)
        if (c->built[j].kernel)
            cl.clReleaseKernel(c->built[j].kernel);
    if (c->queue)
        cl.clReleaseCommandQueue(c->queue);
    if (c->context)
        cl.clReleaseContext(c->context);
    free(c);
}

static isorand_status create_queue(isorand_context *c, unsigned index, isorand_gpu_facts *facts)
{
    cl_int error;
    cl_platform_id platform;
    TRY(describe(index, facts));
    TRY(isorand_cl_device_at(index, &c->device));
    TRY(check(cl.clGetDeviceInfo(c->device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL),
              "find the platform"));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    c->context = cl.clCreateContext(properties, 1, &c->device, NULL, NULL, &error);
    TRY(check(error, "create a context"));
    c->queue = cl.clCreateCommandQueue(c->context, c->device, 0, &error);
    return check(error, "create a queue");
}

static isorand_status adopt_queue(isorand_context *c, cl_command_queue queue, isorand_gpu_facts *facts)
{
    const char *what = "read the caller's queue";
    cl_context context;
    cl_command_queue_properties properties;
    TRY(isorand_cl_load());
    TRY(check(cl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &c->device, NULL), what));
    TRY(check(cl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL), what));
    TRY(check(cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL), what));
    TRY(check(cl.clRetainContext(context), what));
    c->context = context;
    TRY(check(cl.clRetainCommandQueue(queue), what));
    c->queue = queue;
    c->out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    TRY(isorand_cl_describe(c->device, facts));
    snprintf(facts->info.name, sizeof facts->info.name, "opencl");
    return ISORAND_OK;
}

static isorand_status open_context(unsigned index, void *queue, isorand_context **context, isorand_gpu_facts *facts)
{
    isorand_context *c = calloc(1, sizeof *c);
    if (!c)
        return fail(ISORAND_ENOMEM, "out of memory for an OpenCL handle");
    isorand_status status = queue ? adopt_queue(c, queue, facts) : create_queue(c, index, facts);
    if (status == ISORAND_OK)
        status = isorand_cl_require(c->device);
    if (status != ISORAND_OK) {
        close_context(c);
        return status;
    }
    c->has_f64 = facts->info.has_f64;
    c->max_alloc_bytes = facts->max_alloc_bytes;
    c->max_kept_bytes = facts->info.memory_bytes / 32;
    *context = c;
    return ISORAND_OK;
}

/* For a command on the queue. The queue was valid at open, so a driver that now disowns it has reset the device. */
static isorand_status check_queued(cl_int error, const char *what)
{
    const isorand_status status = check(error, what);
    return error == CL_INVALID_COMMAND_QUEUE || error == CL_DEVICE_NOT_AVAILABLE ? ISORAND_ELOST : status;
}

/* For a call that waits. NVIDIA's and Intel's drivers report a failed kernel here, as a lack of resources. */
static isorand_status check_finished(isorand_context *c, cl_int error, const char *what)
{
    const isorand_status status = check_queued(error, what);
    if (error == CL_OUT_OF_RESOURCES || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        return ISORAND_ELOST;
    return status == ISORAND_OK ? isorand_cl_review(&c->pending) : status;
}

/* On a caller's out-of-order queue, our work still follows what came before and precedes what comes after. */
static isorand_status keep_order(isorand_context *c)
{
    if (c->out_of_order && !c->ordered)
        TRY(check_queued(cl.clEnqueueBarrierWithWaitList(c->queue, 0, NULL, NULL), "queue a barrier"));
    c->ordered = true;
    return ISORAND_OK;
}

static isorand_status enter(isorand_context *c, void *stream, bool waits)
{
    (void)stream, (void)waits;
    c->ordered = false;
    return ISORAND_OK;
}

static void leave(isorand_context *c)
{
    (void)c;
}

static isorand_status check_view(isorand_context *c, isorand_mem view)
{
    cl_context context = NULL;
    cl_mem_object_type type = 0;
    cl_mem_flags flags = 0;
    size_t size_bytes = 0;
    const cl_int error = cl.clGetMemObjectInfo(view.handle, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (error != CL_INVALID_MEM_OBJECT)
        TRY(check(error, "describe a buffer"));
    if (context != c->context)
        return fail(ISORAND_EINVAL,
                    "the cl_mem is not of this handle's context; open your own queue with isorand_open_cl_queue");
    TRY(check(cl.clGetMemObjectInfo(view.handle, CL_MEM_TYPE, sizeof type, &type, NULL), "describe a buffer"));
    if (type != CL_MEM_OBJECT_BUFFER)
        return fail(ISORAND_EINVAL, "the cl_mem is an image or a pipe; it must be a buffer");
    TRY(check(cl.clGetMemObjectInfo(view.handle, CL_MEM_SIZE, sizeof size_bytes, &size_bytes, NULL),
              "describe a buffer"));
    TRY(check(cl.clGetMemObjectInfo(view.handle, CL_MEM_FLAGS, sizeof flags, &flags, NULL), "describe a buffer"));
    if (flags & CL_MEM_READ_ONLY)
        return fail(ISORAND_EINVAL, "the cl_mem is CL_MEM_READ_ONLY; kernels must be allowed to write it");
    if (view.offset_bytes > size_bytes || view.size_bytes > size_bytes - view.offset_bytes)
        return fail(ISORAND_EINVAL, "%zu bytes from offset %zu do not fit a cl_mem of %zu bytes", view.size_bytes,
                    view.offset_bytes, size_bytes);
    return ISORAND_OK;
}

static isorand_status allocate(isorand_context *c, size_t size_bytes, bool scratch, void **handle)
{
    if (size_bytes > c->max_alloc_bytes)
        return fail(ISORAND_ENOMEM, "a buffer of %zu bytes is needed, and this OpenCL device allows %" PRIu64,
                    size_bytes, c->max_alloc_bytes);
    for (int j = 0; scratch && j < KEPT_BUFFERS; j++) {
        if (c->kept[j].buffer && c->kept[j].size_bytes == size_bytes) {
            *handle = c->kept[j].buffer;
            c->kept[j].buffer = NULL;
            return ISORAND_OK;
        }
    }
    drop_kept(c);
    cl_int error;
    cl_mem buffer = cl.clCreateBuffer(c->context, CL_MEM_READ_WRITE, size_bytes, NULL, &error);
    const isorand_status status = check(error, "allocate");
    if (status != ISORAND_OK) /* this call's other way of saying that the device is full */
        return fail(error == CL_OUT_OF_RESOURCES ? ISORAND_ENOMEM : status, "%s, asked for %zu bytes",
                    isorand_last_error(), size_bytes);
    *handle = buffer;
    return ISORAND_OK;
}

static void release(isorand_context *c, void *handle, bool scratch)
{
    size_t size_bytes = 0, kept_bytes = 0;
    int vacant = -1;
    for (int j = 0; j < KEPT_BUFFERS; j++) {
        if (c->kept[j].buffer)
            kept_bytes += c->kept[j].size_bytes;
        else
            vacant = j;
    }
    if (scratch && vacant >= 0 &&
        cl.clGetMemObjectInfo(handle, CL_MEM_SIZE, sizeof size_bytes, &size_bytes, NULL) == CL_SUCCESS &&
        kept_bytes + size_bytes <= c->max_kept_bytes) {
        c->kept[vacant].buffer = handle;
        c->kept[vacant].size_bytes = size_bytes;
    } else {
        cl.clReleaseMemObject(handle);
    }
}

static isorand_status read_view(isorand_context *c, isorand_mem from, void *to)
{
    TRY(keep_order(c));
    return check_finished(
        c,
        cl.clEnqueueReadBuffer(c->queue, from.handle, CL_TRUE, from.offset_bytes, from.size_bytes, to, 0, NULL, NULL),
        "copy to the host");
}

static isorand_status wait_for(isorand_context *c)
{
    return check_finished(c, cl.clFinish(c->queue), "finish its work");
}

static isorand_status write_view(isorand_context *c, const void *from, isorand_mem to)
{
    TRY(keep_order(c));
    c->ordered = false; /* a blocking write may return before the device has the bytes */
    TRY(check_finished(
        c, cl.clEnqueueWriteBuffer(c->queue, to.handle, CL_TRUE, to.offset_bytes, to.size_bytes, from, 0, NULL, NULL),
        "copy to the device"));
    return wait_for(c);
}

static isorand_status build_failure(isorand_context *c, cl_program program, const char *name, cl_int error)
{
    size_t size_bytes = 0;
    if (error != CL_BUILD_PROGRAM_FAILURE)
        return check(error, "build a kernel");
    cl.clGetProgramBuildInfo(program, c->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size_bytes);
    char *log = calloc(1, size_bytes + 1);
    if (log)
        cl.clGetProgramBuildInfo(program, c->device, CL_PROGRAM_BUILD_LOG, size_bytes, log, NULL);
    isorand_set_error("OpenCL could not build %s: error %d: %s", name, error, log ? log : "");
    free(log);
    return ISORAND_EDEVICE;
}

static isorand_status build(isorand_context *c, const isorand_gpu_kernel *wanted, cl_kernel *kernel)
{
    const char *source[] = {(const char *)isorand_opencl_source, wanted->definition};
    cl_int error;
    cl_program program = cl.clCreateProgramWithSource(c->context, 2, source, NULL, &error);
    TRY(check(error, "take a kernel's source"));
    error = cl.clBuildProgram(program, 1, &c->device,
                              c->has_f64 ? "-cl-std=CL1.2 -w" : "-cl-std=CL1.2 -w -DISORAND_NO_F64", NULL, NULL);
    isorand_status status = error == CL_SUCCESS ? ISORAND_OK : build_failure(c, program, wanted->name, error);
    if (status == ISORAND_OK) {
        *kernel = cl.clCreateKernel(program, wanted->name, &error);
        status = check(error, "create a kernel");
    }
    cl.clReleaseProgram(program);
    return status;
}

static isorand_status prepare(isorand_context *c, const isorand_gpu_kernel *wanted, uint32_t *max_group_size)
{
    cl_kernel *kernel = &c->built[wanted->index].kernel;
    size_t *largest = &c->built[wanted->index].max_group_size;
    if (!*kernel)
        TRY(build(c, wanted, kernel));
    if (*largest == 0) {
        size_t of_kernel, of_dimension[16];
        TRY(check(cl.clGetKernelWorkGroupInfo(*kernel, c->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof of_kernel,
                                              &of_kernel, NULL),
                  "describe a kernel"));
        TRY(check(cl.clGetDeviceInfo(c->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof of_dimension, of_dimension, NULL),
                  "describe a device"));
        *largest = isorand_min(of_kernel, of_dimension[0]);
    }
    *max_group_size = (uint32_t)*largest;
    return ISORAND_OK;
}

static isorand_status launch(isorand_context *c, const isorand_launch *l)
{
    cl_kernel kernel = c->built[l->kernel->index].kernel;
    const size_t grid[2] = {(size_t)l->groups_x * l->group_size, l->groups_y}, group[2] = {l->group_size, 1};
    TRY(check(cl.clSetKernelArg(kernel, 0, l->parameter_bytes, l->parameters), "set an argument"));
    for (unsigned j = 0; j < l->buffer_count; j++)
        TRY(check(cl.clSetKernelArg(kernel, 1 + j, sizeof(cl_mem), &l->buffers[j]), "set an argument"));
    if (l->local_bytes > 0)
        TRY(check(cl.clSetKernelArg(kernel, 1 + l->buffer_count, l->local_bytes, NULL), "set an argument"));
    TRY(isorand_cl_make_room(&c->pending));
    TRY(keep_order(c));
    cl_event *event = &c->pending.events[c->pending.count];
    TRY(check_queued(cl.clEnqueueNDRangeKernel(c->queue, kernel, 2, NULL, grid, group, 0, NULL, event),
                     "launch a kernel"));
    c->pending.count++;
    c->ordered = false;
    TRY(keep_order(c));
    /* A driver may hand the card all unflushed launches as one job, which a watchdog then times as a whole. */
    return check_queued(cl.clFlush(c->queue), "start a kernel");
}

const isorand_driver isorand_opencl_driver = {
    .name = "opencl",
    .space = ISORAND_OPENCL,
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
};
