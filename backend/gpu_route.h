/* The route of a design through a GPU's kernels (studies.def): which run, in what shape, on how many replicates. */
#ifndef ISORAND_BACKEND_GPU_ROUTE_H
#define ISORAND_BACKEND_GPU_ROUTE_H

#include "gpu.h"
#include "gpu_work.h"

typedef struct {
    const isorand_gpu_kernel *kernel; /* NULL if the route has no such step */
    isorand_study_shape shape;        /* but for its tiles, which depend on the batch */
    uint32_t group_size, local_bytes;
    uint32_t tile_replicates, passes;
    uint32_t grain;      /* tiles start where the replicate's number is a multiple of this */
    uint64_t group_work; /* the most that one group does */
} isorand_gpu_step;

/* A batch goes through the sort, if any, and then the steps from `weigh` on. Most routes have only `sum`. */
typedef struct {
    bool sorts, keeps_weights; /* in global memory */
    bool has_running_sums;     /* for its table */
    isorand_gpu_step clear, pack, weigh, sum, select, count, total, scan;
    isorand_gpu_step end_runs; /* for blocks: it follows `weigh`, or else `sum`, with the same kernel */
    isorand_gpu_step rivals;   /* for max-T: it follows `sum`, with the same kernel */
    isorand_study_job job;     /* what stays the same from launch to launch */
    uint32_t batch;            /* the most replicates in one */
    uint32_t tile_units;       /* the most of the table that the device holds at once */
} isorand_gpu_route;

/* What a replicate keeps from `indices_at` on. */
static inline uint64_t isorand_gpu_index_words(const isorand_gpu_route *route)
{
    return route->sorts ? route->job.design.units : route->end_runs.kernel ? 2 : 0;
}

/* For kernels/tallies.h. Lane c of the table has column c's integers. */
typedef struct {
    const isorand_column_screen *screens;
    uint32_t columns;
    uint32_t first_square; /* the lane of the first column's squares; 0 if the screens are not curved */
    uint32_t rows;         /* the rest of the table is zero */
    bool has_scores;       /* for max-T */
    isorand_directions directions;
} isorand_gpu_screen;

typedef struct {
    const isorand_design *design;
    uint64_t replicates;
    uint64_t chunk;                   /* in force */
    const isorand_gpu_screen *screen; /* NULL if records are wanted */
} isorand_gpu_study;

/* Plans for the GPU's present budget, and prepares the kernels. The GPU must have been entered. */
isorand_status isorand_gpu_plan_route(isorand_gpu *gpu, const isorand_gpu_study *study, isorand_gpu_route *route);

/* Whether a large GPU can tally this job's columns; and whether this one can, with the caller's `chunk`. */
bool isorand_can_tally(const isorand_resample_job *job);
bool isorand_gpu_can_tally(const isorand_gpu *gpu, const isorand_resample_job *job, uint64_t chunk);

#endif
