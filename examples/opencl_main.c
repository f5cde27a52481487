/* Fills a cl_mem of your own on your own queue, runs noise_kernel.cl on it, and holds the result against the oracle.
 *   cc opencl_main.c -lisorand -lOpenCL && ./a.out "-I FOLDER_OF_EXAMPLES -I FOLDER_ABOVE_ISORAND_HEADERS" */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <isorand/element/v1.h>
#include <isorand/isorand.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const cl_uint count = 100003;
    const size_t size_bytes = count * sizeof(float), work_items = count / 4 + 1;
    const char *source = "#include \"noise_kernel.cl\"";
    cl_platform_id platform;
    cl_device_id device;
    if (argc != 2 || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 3;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, size_bytes, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, argv[1], NULL, NULL))
        return 3;

    const isorand_v1 stream = {.seed = 42, .substream = 7};
    const float sigma = 0.5f;
    cl_kernel kernel = clCreateKernel(program, "add_noise", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &x);
    clSetKernelArg(kernel, 1, sizeof count, &count);
    clSetKernelArg(kernel, 2, sizeof stream, &stream);
    clSetKernelArg(kernel, 3, sizeof sigma, &sigma);

    const isorand_array threes = {.op = ISORAND_NORMAL, .normal = {3, 0}};
    const isorand_array noisy = {.op = ISORAND_NORMAL, .seed = 42, .substream = 7, .normal = {3, 0.5}};
    isorand_device *dev;
    isorand_diff diff;
    if (isorand_open_cl_queue(&dev, queue) || isorand_fill(dev, &threes, 0, count, isorand_cl_mem(x, size_bytes)) ||
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, NULL, 0, NULL, NULL) ||
        isorand_check(dev, &noisy, 0, count, isorand_cl_mem(x, size_bytes), &diff)) {
        fprintf(stderr, "%s\n", isorand_last_error());
        return 3;
    }
    printf("%lu of %u elements differ\n", (unsigned long)diff.mismatches, count);
    isorand_close(dev);
    return diff.mismatches != 0;
}
