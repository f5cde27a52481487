/* A design on a GPU: its tables, and room for a batch of replicates. Each call enters the GPU by itself, and the device
 * works from the start of a batch until it is collected, so the host can judge the batch before meanwhile. */
#ifndef ISORAND_BACKEND_GPU_RESAMPLE_H
#define ISORAND_BACKEND_GPU_RESAMPLE_H

#include "gpu_route.h"

typedef struct {
    isorand_gpu *gpu;
    void *stream; /* a study stays on the one that it began with, where its memory was allocated */
    isorand_gpu_study study;
    const isorand_bounds *bounds;
    isorand_resample_job job;
    isorand_gpu_route route;
    uint32_t batch;          /* the most replicates in one */
    uint32_t undecided_room; /* the most undecided sums that a batch of tallies can list; at least the lanes */
    void *buffers[ISORAND_MAX_BUFFERS];
} isorand_gpu_design;

/* The design's limbs lie unit by unit, and it must outlive the result. After a failure too, that must be released. */
isorand_status isorand_gpu_load_design(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                       uint64_t replicates, uint64_t chunk);
void isorand_gpu_release_design(isorand_gpu_design *loaded);

/* Queues a batch. The one before must have been collected. */
isorand_status isorand_gpu_start(isorand_gpu_design *loaded, uint64_t first, uint32_t count);
/* Waits for the batch. A record's word for an order may be ISORAND_UNSELECTED. */
isorand_status isorand_gpu_collect(isorand_gpu_design *loaded, uint64_t *records);
/* Both. */
isorand_status isorand_gpu_resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t *records);

/* Many columns: where isorand_gpu_can_tally, the device compares each lane's sum with that lane's bounds, and no record
 * comes back. Batches start as above. */
isorand_status isorand_gpu_load_tallied(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                        const isorand_bounds *bounds, uint64_t replicates, uint64_t chunk);

typedef struct {
    uint32_t less, greater;
} isorand_lane_tally;

typedef struct {
    uint32_t lane, replicate; /* from the batch's first */
} isorand_undecided;

/* Gives a tally for each lane, and the undecided sums in any order. If their count passes `undecided_room`, nothing
 * else is given, and the replicates must be run again in smaller batches. */
isorand_status isorand_gpu_collect_tallies(isorand_gpu_design *loaded, isorand_lane_tally *tallies,
                                           isorand_undecided *undecided, uint32_t *undecided_count);

#endif
