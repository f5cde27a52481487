/* A GPU of either API: chunking, launch shapes and arguments. */
#ifndef ISORAND_BACKEND_GPU_H
#define ISORAND_BACKEND_GPU_H

#include <pthread.h>

#include "driver.h"
#include "plan.h"

typedef struct {
    const isorand_driver *driver;
    isorand_context *context;
    isorand_gpu_facts facts;
    void *tables; /* an isorand_gpu_tables on the device */
    void *_Atomic stream;
    int pid;
    pthread_mutex_t lock;
} isorand_gpu;

isorand_status isorand_gpu_open(isorand_gpu *gpu, const isorand_driver *driver, unsigned index, void *queue);
void isorand_gpu_close(isorand_gpu *gpu);

/* Takes the handle's lock and makes its context current. The functions below, and the driver's, need both. */
isorand_status isorand_gpu_enter(isorand_gpu *gpu);
void isorand_gpu_leave(isorand_gpu *gpu);

/* Runs a plan into host memory or the device's own. `chunk` caps a launch's elements; 0 is the default. */
isorand_status isorand_gpu_run(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out);

/* The chunk in force, given the caller's. */
uint64_t isorand_gpu_chunk(const isorand_gpu *gpu, uint64_t chunk);

/* For the other files of the launch layer. */
isorand_status isorand_gpu_sort(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out);
/* Prepares the launch's kernel and sets its group size. */
isorand_status isorand_gpu_prepare(isorand_gpu *gpu, isorand_launch *launch);

#endif
