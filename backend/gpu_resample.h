/* A design on a GPU: its tables, and room for a batch of replicates. Each call enters the GPU by itself. */
#ifndef ISORAND_BACKEND_GPU_RESAMPLE_H
#define ISORAND_BACKEND_GPU_RESAMPLE_H

#include "design.h"
#include "gpu.h"

typedef struct {
    isorand_gpu *gpu;
    void *stream; /* a study stays on the one that it began with, where its memory was allocated */
    const isorand_design *design;
    isorand_resample_job job;
    uint64_t chunk;
    uint32_t batch;               /* the most replicates in one run */
    uint32_t tile_units;          /* the most of the table that the device holds at once */
    uint64_t add_work, walk_work; /* the most that a work-item of those steps does */
    void *buffers[ISORAND_MAX_BUFFERS];
} isorand_gpu_design;

/* The design's limbs lie unit by unit, and it must outlive the result. After a failure too, that must be released. */
isorand_status isorand_gpu_load_design(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                       uint64_t replicates, uint64_t chunk);
void isorand_gpu_release_design(isorand_gpu_design *loaded);
/* A record's word for an order may be ISORAND_UNSELECTED. */
isorand_status isorand_gpu_resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t *records);

#endif
