/* OpenCL: the caller's queue and buffers on PoCL, and the runs that suit Oclgrind and rusticl. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "support.h"

Test(opencl, the_callers_buffer_on_the_callers_out_of_order_queue)
{
    enum { N = 30001, BYTES = 8 * N };
    const isorand_array order = {
        .profile = ISORAND_JAX, .op = ISORAND_PERMUTATION, .dtype = ISORAND_I64, .sample_size = N};
    cl_platform_id platform;
    cl_device_id device;
    cr_assert(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem constant = clCreateBuffer(context, CL_MEM_READ_ONLY, BYTES, NULL, NULL);
    isorand_device *dev, *other = open_device("opencl"), *any = open_device("auto");
    OK(isorand_open_cl_queue(&dev, queue));
    cr_assert(!isorand_info(dev)->is_gpu);

    REFUSED(isorand_fill(other, &order, 0, N, isorand_cl_mem(buffer, BYTES)), ISORAND_EINVAL,
            "not of this handle's context");
    REFUSED(isorand_fill(any, &order, 0, N, isorand_cl_mem(buffer, BYTES)), ISORAND_EINVAL, "isorand_open_cl_queue");
    REFUSED(isorand_fill(dev, &order, 0, N, isorand_cl_mem(constant, BYTES)), ISORAND_EINVAL, "READ_ONLY");
    REFUSED(isorand_fill(dev, &order, 0, N, isorand_cl_mem(buffer, BYTES + 8)), ISORAND_EINVAL, "do not fit a cl_mem");
    cl_mem image =
        clCreateImage(context, CL_MEM_READ_WRITE, &(cl_image_format){CL_RGBA, CL_FLOAT},
                      &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, .image_width = 256, .image_height = 256}, NULL, NULL);
    REFUSED(isorand_fill(dev, &order, 0, N, isorand_cl_mem(image, BYTES)), ISORAND_EINVAL, "must be a buffer");
    cr_assert(!clReleaseMemObject(image));

    int64_t *expected = filled(any, &order, 0, N), *actual = calloc(1, BYTES);
    cr_assert(!clEnqueueFillBuffer(queue, buffer, "\xff", 1, 0, BYTES, 0, NULL, NULL));
    OK(isorand_fill(dev, &order, 0, N, isorand_cl_mem(buffer, BYTES)));
    isorand_close(dev);
    cr_assert(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, actual, 0, NULL, NULL));
    cr_assert_arr_eq(actual, expected, BYTES);
    cr_assert(!clReleaseMemObject(buffer) && !clReleaseMemObject(constant) && !clReleaseCommandQueue(queue) &&
              !clReleaseContext(context));
    free(expected);
    free(actual);
    isorand_close(other);
    isorand_close(any);
}

/* Oclgrind interprets some 7,000 work-items a second: one small window for each way that a kernel reaches memory. */
Test(oclgrind, every_kind_of_kernel)
{
    static const struct {
        isorand_array array;
        uint64_t first, count;
    } cases[] = {
        {{.op = ISORAND_NORMAL, .dtype = ISORAND_BF16, .normal = {0, 1}}, 0, 301},
        {{.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {0, 1}}, 3, 102},
        {{.op = ISORAND_INTEGER, .integer = {0, 3000000000}}, 2, 301},
        {{.op = ISORAND_BERNOULLI, .bernoulli = {0.5}}, 16, 301},
        {{.profile = ISORAND_MLX, .dtype = ISORAND_U8, .total = 1001}, 403, 301},
        {{.profile = ISORAND_MLX, .op = ISORAND_NORMAL, .normal = {0, 1}}, 0, 301},
        {{.profile = ISORAND_JAX, .op = ISORAND_INTEGER, .integer = {0, 9}}, 1, 101},
        {{.profile = ISORAND_NUMPY, .op = ISORAND_UNIFORM}, 0, 101},
        {{.profile = ISORAND_XOSHIRO}, 1, 1101},
        {{.profile = ISORAND_CURAND_DEVICE, .op = ISORAND_NORMAL, .position = 3}, 1, 101},
        {{.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL, .card = 256, .normal = {0, 1}}, 200, 1001},
        {{.op = ISORAND_PERMUTATION, .sample_size = 33}, 33, 2310},
        {{.profile = ISORAND_JAX, .op = ISORAND_PERMUTATION, .sample_size = 2049}, 0, 2049},
        {{.profile = ISORAND_MLX, .op = ISORAND_PERMUTATION, .dtype = ISORAND_U32, .sample_size = 20481}, 0, 20481},
    };
    isorand_device *dev = device_under_test();
    OK(isorand_set_chunk(dev, 8192));
    for (size_t j = 0; j < LENGTH(cases); j++)
        expect_oracle(dev, &cases[j].array, cases[j].first, cases[j].count);
    isorand_close(dev);
}

Test(rusticl, refuses_what_it_could_not_reproduce)
{
    isorand_device *dev = device_under_test();
    double out[4];
    const isorand_mem mem = isorand_host_mem(out, sizeof out);
    cr_assert(!isorand_info(dev)->is_gpu);
    REFUSED(isorand_fill(dev, &(isorand_array){.op = ISORAND_NORMAL, .dtype = ISORAND_F64}, 0, 4, mem),
            ISORAND_EUNSUPPORTED, "no f64");
    REFUSED(isorand_fill(dev, &(isorand_array){.op = ISORAND_NORMAL, .normal = {0, 1e-38}}, 0, 4, mem),
            ISORAND_EUNSUPPORTED, "subnormals");
    expect_oracle(dev, &(isorand_array){.op = ISORAND_NORMAL, .normal = {-0x1p-40, 0x1p-40}}, 0, 100000);
    isorand_close(dev);
}
