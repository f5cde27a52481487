/* What a GPU API must offer. A driver loads the vendor's library, moves memory and launches kernels by name;
 * it knows no distribution. Calls on one context are serialised by gpu.c, and come between enter and leave.
 * A call answers ISORAND_ELOST if the API says that the context is ruined; enter, release and close may still follow.
 */
#ifndef ISORAND_BACKEND_DRIVER_H
#define ISORAND_BACKEND_DRIVER_H

#include "platform/threads.h"
#include "request.h"

typedef struct {
    isorand_device_info info;
    uint32_t compute_units;
    uint64_t max_alloc_bytes, local_bytes; /* of one buffer; of one work-group */
} isorand_gpu_facts;

typedef struct {
    const char *name;
    const char *definition; /* the line that, after backend/kernels, defines it */
    unsigned index;         /* below ISORAND_GPU_KERNELS, for a driver's own cache */
} isorand_gpu_kernel;

enum { ISORAND_FIRST_STUDY_KERNEL = 192, ISORAND_GPU_KERNELS = 256, ISORAND_MAX_BUFFERS = 4 };

typedef struct {
    const isorand_gpu_kernel *kernel;
    uint32_t groups_x, groups_y, group_size;
    const void *parameters; /* the first argument, by value */
    size_t parameter_bytes;
    void *buffers[ISORAND_MAX_BUFFERS]; /* the others: device pointers or cl_mems */
    unsigned buffer_count;
    uint32_t local_bytes; /* for a kernel that has LAUNCH_MEMORY; otherwise 0 */
} isorand_launch;

typedef struct isorand_context isorand_context;

typedef struct {
    const char *name;
    isorand_space space;
    /* ISORAND_ENODEV past the last device, with the reason if there are none. */
    isorand_status (*describe)(unsigned index, isorand_gpu_facts *facts);
    /* Opens a device by index or, if `queue` is not NULL, the caller's queue. */
    isorand_status (*open)(unsigned index, void *queue, isorand_context **context, isorand_gpu_facts *facts);
    void (*close)(isorand_context *context);
    /* `waits` says that the host will wait for the stream, which a stream that is recording a graph cannot do. */
    isorand_status (*enter)(isorand_context *context, void *stream, bool waits);
    void (*leave)(isorand_context *context);
    /* Refuses a view that this context may not write: a bad address can ruin the driver for the whole process. */
    isorand_status (*check_view)(isorand_context *context, isorand_mem view);
    /* Scratch memory serves the work queued before its release, and may be kept for the next call. */
    isorand_status (*alloc)(isorand_context *context, size_t size_bytes, bool scratch, void **handle);
    void (*release)(isorand_context *context, void *handle, bool scratch);
    isorand_status (*read)(isorand_context *context, isorand_mem from, void *to);
    isorand_status (*write)(isorand_context *context, const void *from, isorand_mem to);
    /* Makes the kernel ready, and gives its largest work-group. */
    isorand_status (*prepare)(isorand_context *context, const isorand_gpu_kernel *kernel, uint32_t *max_group_size);
    isorand_status (*launch)(isorand_context *context, const isorand_launch *launch);
    isorand_status (*wait)(isorand_context *context);
    /* The index of the device that owns the memory; NULL where the API cannot say. */
    isorand_status (*owner)(isorand_mem view, unsigned *index);
} isorand_driver;

extern const isorand_driver isorand_cuda_driver, isorand_opencl_driver;

/* A vendor's library, loaded at most once. `entries` points to function pointers in the order of `symbols`. */
typedef struct {
    const char *file;
    const char *const *symbols; /* ends with NULL */
    void *entries;
    isorand_lock lock;
    _Atomic int user_pid; /* the only process that may take the lock */
    bool loaded;
    char problem[256];
} isorand_library;

/* Loads the library on first use. Fails in a child forked after that began, where drivers hang. */
isorand_status isorand_load_library(isorand_library *library);

#endif
