/* A design on a GPU: its tables, and room for a batch of replicates. Each call enters the GPU by itself, and the device
 * works from the start of a batch until it is collected, so the host can judge the batch before meanwhile. */
#ifndef ISORAND_BACKEND_GPU_RESAMPLE_H
#define ISORAND_BACKEND_GPU_RESAMPLE_H

#include "gpu_route.h"

typedef struct {
    isorand_gpu *gpu;
    void *stream; /* a study stays on the one that it began with, where its memory was allocated */
    isorand_gpu_study study;
    isorand_resample_job job;
    isorand_gpu_route route;
    uint32_t batch; /* the most replicates in one */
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

/* Many columns: where isorand_gpu_can_tally, the device screens each column, and no record comes back. The screen must
 * outlive the result too. */
isorand_status isorand_gpu_load_screened(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                         const isorand_gpu_screen *screen, uint64_t replicates, uint64_t chunk);

/* For max-T, `floors` has the key of a score that each replicate has reached already. */
isorand_status isorand_gpu_start_tallies(isorand_gpu_design *loaded, uint64_t first, uint32_t count,
                                         const uint32_t *floors);

typedef struct {
    uint32_t less, greater;
} isorand_sides;

typedef struct {
    uint32_t column;    /* perhaps with ISORAND_RIVAL */
    uint32_t replicate; /* from the batch's first */
} isorand_unsettled;

/* The arrays are the caller's. */
typedef struct {
    isorand_sides *sides;         /* of each column */
    isorand_unsettled *unsettled; /* in any order, with the job's `unsettled_room`, which holds any one replicate's */
    uint32_t unsettled_count;
    bool has_overflowed; /* so that nothing else is given, and the replicates must be run again in smaller batches */
} isorand_gpu_tallies;

isorand_status isorand_gpu_collect_tallies(isorand_gpu_design *loaded, isorand_gpu_tallies *tallies);

#endif
