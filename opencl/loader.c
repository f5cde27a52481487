#include "loader.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define SYMBOL(name) #name,

struct isorand_cl_entries isorand_cl;
static isorand_library library = {.file = "libOpenCL.so.1",
                                  .symbols = (const char *const[]){ISORAND_CL_ENTRIES(SYMBOL) NULL},
                                  .entries = &isorand_cl,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, TEXT_BYTES = 1024 };
static cl_device_id devices[MAX_DEVICES];
static unsigned device_count;

isorand_status isorand_cl_load(void)
{
    return isorand_load_library(&library);
}

isorand_status isorand_cl_check(cl_int error, const char *what)
{
    if (error == CL_SUCCESS)
        return ISORAND_OK;
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY)
        return fail(ISORAND_ENOMEM, "OpenCL could not %s: out of memory (error %d)", what, error);
    return fail(ISORAND_EDEVICE, "OpenCL could not %s: error %d", what, error);
}

/* No platforms, and platforms without devices, are both normal. */
static void list_devices(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (isorand_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    for (int gpus = 1; gpus >= 0; gpus--) {
        for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
            cl_device_id found[MAX_DEVICES];
            cl_uint count = 0;
            if (isorand_cl.clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, found, &count) != CL_SUCCESS)
                continue;
            for (cl_uint d = 0; d < count && d < MAX_DEVICES && device_count < MAX_DEVICES; d++) {
                cl_device_type type = 0;
                isorand_cl.clGetDeviceInfo(found[d], CL_DEVICE_TYPE, sizeof type, &type, NULL);
                if (((type & CL_DEVICE_TYPE_GPU) != 0) == gpus)
                    devices[device_count++] = found[d];
            }
        }
    }
}

isorand_status isorand_cl_device_at(unsigned index, cl_device_id *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(isorand_cl_load());
    pthread_once(&once, list_devices);
    if (device_count == 0)
        return fail(ISORAND_ENODEV, "no OpenCL driver offers a device; install your card's, or PoCL for the CPU");
    if (index >= device_count)
        return fail(ISORAND_ENODEV, "OpenCL has %u device%s, numbered from 0", device_count,
                    device_count == 1 ? "" : "s");
    *device = devices[index];
    return ISORAND_OK;
}

#define ASK(what, answer)                                                                                              \
    isorand_cl_check(isorand_cl.clGetDeviceInfo(device, what, sizeof(__typeof__(answer)), &(answer), NULL),            \
                     "describe a device")

isorand_status isorand_cl_describe(cl_device_id device, isorand_gpu_facts *facts)
{
    char name[TEXT_BYTES], version[TEXT_BYTES], platform_name[TEXT_BYTES];
    cl_platform_id platform;
    cl_device_type type;
    cl_device_fp_config f32, f64 = 0;
    *facts = (isorand_gpu_facts){0};
    TRY(ASK(CL_DEVICE_NAME, name));
    TRY(ASK(CL_DRIVER_VERSION, version));
    TRY(ASK(CL_DEVICE_PLATFORM, platform));
    TRY(ASK(CL_DEVICE_TYPE, type));
    TRY(ASK(CL_DEVICE_SINGLE_FP_CONFIG, f32));
    TRY(ASK(CL_DEVICE_MAX_COMPUTE_UNITS, facts->compute_units));
    TRY(ASK(CL_DEVICE_GLOBAL_MEM_SIZE, facts->info.memory_bytes));
    TRY(ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, facts->max_alloc_bytes));
    /* Some drivers answer this one with an error where they have no f64. */
    isorand_cl.clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof f64, &f64, NULL);
    TRY(isorand_cl_check(
        isorand_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL),
        "describe a platform"));
    snprintf(facts->info.description, sizeof facts->info.description, "%.127s", name);
    snprintf(facts->info.driver, sizeof facts->info.driver, "%.63s %.63s", platform_name, version);
    /* Mesa's software renderer calls itself a GPU. */
    facts->info.is_gpu = (type & CL_DEVICE_TYPE_GPU) && !(type & CL_DEVICE_TYPE_CPU) && !strstr(name, "llvmpipe");
    facts->info.has_f64 = f64 != 0;
    facts->info.has_subnormals = (f32 & CL_FP_DENORM) != 0;
    return ISORAND_OK;
}

isorand_status isorand_cl_require(cl_device_id device)
{
    char profile[TEXT_BYTES];
    cl_bool little_endian;
    TRY(ASK(CL_DEVICE_PROFILE, profile));
    TRY(ASK(CL_DEVICE_ENDIAN_LITTLE, little_endian));
    if (strcmp(profile, "FULL_PROFILE") != 0)
        return fail(ISORAND_EUNSUPPORTED,
                    "the device has OpenCL's %.40s, which may lack 64-bit integers and round toward zero; the full "
                    "profile is needed",
                    profile);
    if (!little_endian)
        return fail(ISORAND_EUNSUPPORTED, "the device is big-endian; a little-endian one is needed");
    return ISORAND_OK;
}
