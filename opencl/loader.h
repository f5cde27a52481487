/* The ICD loader, and the devices that it lists. */
#ifndef ISORAND_OPENCL_LOADER_H
#define ISORAND_OPENCL_LOADER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "backend/driver.h"

// clang-format off
#define ISORAND_CL_ENTRIES(X) \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) \
    X(clRetainContext) X(clReleaseContext) X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) \
    X(clGetCommandQueueInfo) X(clCreateBuffer) X(clGetMemObjectInfo) X(clReleaseMemObject) \
    X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramBuildInfo) X(clReleaseProgram) X(clCreateKernel) \
    X(clGetKernelWorkGroupInfo) X(clSetKernelArg) X(clReleaseKernel) X(clEnqueueNDRangeKernel) \
    X(clEnqueueBarrierWithWaitList) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clFlush) X(clFinish) \
    X(clGetEventInfo) X(clReleaseEvent)
// clang-format on
#define ISORAND_CL_POINTER(name) __typeof__(name) *(name);

extern struct isorand_cl_entries {
    ISORAND_CL_ENTRIES(ISORAND_CL_POINTER)
} isorand_cl;

isorand_status isorand_cl_load(void);
/* Turns an error code into a status and a sentence. */
isorand_status isorand_cl_check(cl_int error, const char *what);
/* Devices are numbered GPUs first, so that plain "opencl" is a GPU where there is one. */
isorand_status isorand_cl_device_at(unsigned index, cl_device_id *device);
/* Fills in all but the name. */
isorand_status isorand_cl_describe(cl_device_id device, isorand_gpu_facts *facts);
/* Refuses a device that lacks what the kernels rely on. */
isorand_status isorand_cl_require(cl_device_id device);

#endif
