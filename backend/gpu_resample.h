/* A design on a GPU: its tables, and room for a batch of replicates. Each call needs the GPU entered. */
#ifndef ISORAND_BACKEND_GPU_RESAMPLE_H
#define ISORAND_BACKEND_GPU_RESAMPLE_H

#include "design.h"
#include "gpu.h"

typedef struct {
    isorand_gpu *gpu;
    isorand_resample_job job;
    uint32_t batch; /* the most replicates in one run */
    void *buffers[ISORAND_MAX_BUFFERS];
} isorand_gpu_design;

/* The design's limbs lie unit by unit. After a failure too, the result must be released. */
isorand_status isorand_gpu_load_design(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                       uint64_t replicates, uint64_t chunk);
void isorand_gpu_release_design(isorand_gpu_design *loaded);
isorand_status isorand_gpu_resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t chunk,
                                    uint64_t *records);

#endif
