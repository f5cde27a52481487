/* Running a range of a panel's replicates. */
#ifndef ISORAND_CORE_STATS_RUN_H
#define ISORAND_CORE_STATS_RUN_H

#include "core/device.h"
#include "judge.h"

/* The last weights that a matrix product drew, which serve all of a cohort's panels. All zero is none. */
typedef struct {
    struct piece *pieces;
    size_t piece_count;
    uint64_t first, count;
    arena memory;
} weight_store;

/* What is asked of a device: it adds to the panel's `tallies`. */
typedef struct {
    const panel *p;
    uint64_t first, count;
    value_buffer values;
    isorand_tally *tallies;
    watch *w;
    isorand_device *gpu; /* from isorand_gpu_for */
    weight_store *weights;
} run_request;

/* One thread's space. */
typedef struct {
    _Alignas(64) totals totals;
    const isorand_draws *draws;
    isorand_resampler resampler;
    uint32_t *indices;
    uint64_t *records;
    isorand_tally *tallies;
    uint64_t weighed; /* 1 + the replicate whose weights were last made for a tie */
    isorand_status status;
} worker;

/* A run on a fast device goes in rounds, between which progress is reported. In a round, workers take batches in turn:
 * each makes the records, or reads them from the GPU's, and judges them. */
typedef struct {
    run_request request;
    isorand_cpu cpu;
    isorand_design design;
    arena memory;
    worker *workers;
    unsigned threads;
    uint64_t batch, end; /* `end` is this round's */
    _Atomic uint64_t next;
    uint64_t *gpu_records; /* from replicate `gpu_first` on */
    uint64_t gpu_first;
} run;

/* run.c */
isorand_status isorand_run_panel(isorand_device *dev, const run_request *request);
isorand_status isorand_run_round(run *r, uint64_t first, uint64_t end);
/* Leaves a replicate's weights in the worker's resampler; NULL if that fails. */
const uint8_t *isorand_weigh_replicate(worker *w, uint64_t replicate);
/* The CPU's part of any device's work. */
isorand_cpu isorand_host_of(isorand_device *dev);

/* design.c: the panel as devices see it. For the CPU's own draws, the limbs lie as it likes them. */
isorand_status isorand_write_design(isorand_design *design, arena *memory, const isorand_cpu *cpu, const panel *p,
                                    bool for_cpu_draws, watch *w);
/* Only its weight rule. */
isorand_status isorand_describe_draws(isorand_design *design, const panel *p);

/* Fewer columns are not worth a matrix product. */
enum { LEAST_COLUMNS = 8 };

/* matrix/product.c: runs the sets that suit a matrix product, if any do, and marks them as done. */
isorand_status isorand_run_as_matrix(const isorand_cpu *cpu, const run_request *request, bool *is_done);
void isorand_release_weights(weight_store *store);
/* matrix/on_gpu.c: the same for a test whose values are not wanted, on the request's GPU. */
isorand_status isorand_screen_on_gpu(const isorand_cpu *cpu, const run_request *request, bool *is_done);

/* run_gpu.c */

/* The GPU that runs these draws when `dev` is asked to, or NULL for the CPU. `lanes` are about those of all the
 * panels together, and so are `results`. */
isorand_device *isorand_gpu_for(isorand_device *dev, const isorand_draws *draws, uint64_t lanes, uint64_t results,
                                uint64_t replicates);
isorand_status isorand_run_on_gpu(run *r);

/* oracle_run.c */
isorand_status isorand_run_on_oracle(const run_request *request, arena *memory);

#endif
