/* A GPU of either API: chunking, launch shapes and arguments. */
#ifndef ISORAND_BACKEND_GPU_H
#define ISORAND_BACKEND_GPU_H

#include "driver.h"
#include "gpu_tuning.h"
#include "plan.h"
#include "platform/float_mode.h"

typedef struct {
    const isorand_driver *driver;
    isorand_context *context;
    isorand_gpu_facts facts;
    isorand_gpu_tuning tuning;
    void *tables; /* an isorand_gpu_tables on the device */
    void *_Atomic stream;
    int pid;
    _Atomic bool lost;
    char loss[256]; /* the cause; written once, before `lost` */
    isorand_lock lock;
    /* These belong to the thread that holds the lock. */
    isorand_float_mode callers_mode;
    uint64_t budget_bytes; /* for any one buffer whose size we may choose */
} isorand_gpu;

isorand_status isorand_gpu_open(isorand_gpu *gpu, const isorand_driver *driver, unsigned index, void *queue);
void isorand_gpu_close(isorand_gpu *gpu);

/* Fails if the device is lost, or was opened before a fork. */
isorand_status isorand_gpu_usable(const isorand_gpu *gpu);
/* The same, with no message. */
bool isorand_gpu_is_sound(const isorand_gpu *gpu);
/* Frees buffers, up to the first NULL, on a lost device too. It leaves the thread's last error as it is. */
void isorand_gpu_free(isorand_gpu *gpu, void *stream, void *const *buffers, size_t count, bool scratch);

/* Takes the handle's lock, makes its context current and sets the default float mode, which a driver's threads inherit.
 * The functions below, and the driver's, need all three. `waits` is as for the driver. */
isorand_status isorand_gpu_enter(isorand_gpu *gpu, void *stream, bool waits);
/* Takes the status of the work done, and returns it. */
isorand_status isorand_gpu_leave(isorand_gpu *gpu, isorand_status status);
/* Whether work that ended with this status should be tried again, now that the budget has been cut. */
bool isorand_gpu_cut_budget(isorand_gpu *gpu, isorand_status status);

/* Runs a plan into host memory or the device's own. `chunk` caps a launch's elements; 0 is the default. */
isorand_status isorand_gpu_run(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out);

/* Runs a plan whose window spans the runs, and packs those into the device's own memory. */
isorand_status isorand_gpu_run_packed(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_runs runs,
                                      isorand_mem out);

/* The chunk in force, given the caller's: the work of a launch, in elements of an ordinary fill. */
uint64_t isorand_gpu_chunk(const isorand_gpu *gpu, uint64_t chunk);

/* For the other files of the launch layer. `strata` is NULL, or the data of weights/strata.h for a plan of v1. */
isorand_status isorand_gpu_sort(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, const isorand_mem *strata,
                                isorand_mem out);
/* The same into host memory, a piece at a time, for replicates that pass the budget. */
isorand_status isorand_gpu_sort_to_host(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, void *out);
/* Prepares the launch's kernel and sets its group size. */
isorand_status isorand_gpu_prepare(isorand_gpu *gpu, isorand_launch *launch);

#endif
