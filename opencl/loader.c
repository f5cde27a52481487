#include "loader.h"

#include <stdio.h>
#include <string.h>

#define SYMBOL(name) #name,

struct isorand_cl_entries isorand_cl;
static isorand_library library = {.file = ISORAND_OPENCL_FILE,
                                  .symbols = (const char *const[]){ISORAND_CL_ENTRIES(SYMBOL) NULL},
                                  .entries = &isorand_cl,
                                  .lock = ISORAND_LOCK_INIT};

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, TEXT_BYTES = 1024, NO_PLATFORM = -1001 /* the ICD loader's code */ };
enum { RESERVED_LOCAL_BYTES = 256 }; /* a driver may keep a few bytes of a kernel's local memory for itself */
static cl_device_id devices[MAX_DEVICES];
static unsigned device_count;

isorand_status isorand_cl_load(void)
{
    return isorand_load_library(&library);
}

isorand_status isorand_cl_check(cl_int error, const char *what)
{
    static const struct {
        cl_int error;
        isorand_status status;
        const char *cause;
    } known[] = {{CL_MEM_OBJECT_ALLOCATION_FAILURE, ISORAND_ENOMEM, "out of memory"},
                 {CL_OUT_OF_HOST_MEMORY, ISORAND_ENOMEM, "out of memory on the host"},
                 {CL_OUT_OF_RESOURCES, ISORAND_EDEVICE, "the device ran out of resources, or a kernel failed"},
                 {CL_DEVICE_NOT_AVAILABLE, ISORAND_EDEVICE, "the device is not available"},
                 {CL_INVALID_COMMAND_QUEUE, ISORAND_EDEVICE, "the queue is not valid"},
                 {CL_INVALID_CONTEXT, ISORAND_EDEVICE, "the context is not valid, or is not the buffer's"},
                 {CL_INVALID_OPERATION, ISORAND_EDEVICE, "the operation is not allowed"},
                 {CL_INVALID_VALUE, ISORAND_EDEVICE, "a value is out of range"}};
    if (error == CL_SUCCESS)
        return ISORAND_OK;
    for (size_t j = 0; j < sizeof known / sizeof *known; j++)
        if (known[j].error == error)
            return fail(known[j].status, "OpenCL could not %s: %s (error %d)", what, known[j].cause, error);
    return fail(ISORAND_EDEVICE, "OpenCL could not %s: error %d", what, error);
}

/* A platform without devices is normal, and a broken one must not hide the others. A passing shortage of memory is
 * neither: to go on would give the next device this one's number. */
static isorand_status list_platform(cl_platform_id platform, bool gpus, unsigned *listed)
{
    cl_device_id found[MAX_DEVICES];
    cl_uint count = 0;
    const cl_int error = isorand_cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, found, &count);
    if (error == CL_OUT_OF_HOST_MEMORY || error == CL_OUT_OF_RESOURCES)
        return isorand_cl_check(error, "list its devices");
    for (cl_uint d = 0; error == CL_SUCCESS && d < count && d < MAX_DEVICES && *listed < MAX_DEVICES; d++) {
        cl_device_type type;
        TRY(isorand_cl_check(isorand_cl.clGetDeviceInfo(found[d], CL_DEVICE_TYPE, sizeof type, &type, NULL),
                             "list its devices"));
        if (((type & CL_DEVICE_TYPE_GPU) != 0) == gpus)
            devices[(*listed)++] = found[d];
    }
    return ISORAND_OK;
}

static isorand_status list_devices(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    unsigned listed = 0;
    const cl_int error = isorand_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    if (error == NO_PLATFORM)
        return ISORAND_OK;
    TRY(isorand_cl_check(error, "list its platforms"));
    for (int gpus = 1; gpus >= 0; gpus--)
        for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++)
            TRY(list_platform(platforms[p], gpus, &listed));
    device_count = listed;
    return ISORAND_OK;
}

isorand_status isorand_cl_device_at(unsigned index, cl_device_id *device)
{
    static bool listed;
    TRY(isorand_cl_load());
    isorand_take_lock(&library.lock);
    const isorand_status status = listed ? ISORAND_OK : list_devices();
    listed = status == ISORAND_OK;
    isorand_drop_lock(&library.lock);
    TRY(status);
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
    TRY(ASK(CL_DEVICE_LOCAL_MEM_SIZE, facts->local_bytes));
    facts->local_bytes -= facts->local_bytes > RESERVED_LOCAL_BYTES ? RESERVED_LOCAL_BYTES : 0;
    /* Some drivers answer this one with an error where they have no f64. */
    const cl_int error = isorand_cl.clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof f64, &f64, NULL);
    if (error == CL_OUT_OF_HOST_MEMORY || error == CL_OUT_OF_RESOURCES)
        return isorand_cl_check(error, "describe a device");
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
