/* The handle behind isorand_device, and the steps of a fill that generators and checks share. */
#ifndef ISORAND_CORE_DEVICE_H
#define ISORAND_CORE_DEVICE_H

#include <stdatomic.h>

#include "backend/design.h"
#include "backend/gpu.h"
#include "cpu/cpu.h"
#include "cpu/processors.h"
#include "profile.h"

typedef enum { DEVICE_ORACLE, DEVICE_CPU, DEVICE_GPU, DEVICE_AUTO } isorand_device_kind;

/* A cursor, and the serial window that it last served, so that the next one can go on from there. */
typedef struct {
    isorand_cursor cursor;
    isorand_array array;
    uint64_t next_index, position; /* next_index is 0 if there is none */
} isorand_bookmark;

enum { MAX_CUDA_DEVICES = 64 };

struct isorand_device {
    isorand_device_kind kind;
    isorand_device_info info;
    _Atomic unsigned threads;
    _Atomic unsigned allowance; /* the most that `threads` may be by default; 0 once the caller has set it */
    _Atomic uint64_t chunk;
    const isorand_isa *isa;
    isorand_pool *_Atomic pool;
    isorand_gpu gpu;
    atomic_flag bookmark_taken;
    isorand_bookmark bookmark;
    struct { /* the GPUs that `auto` has needed so far; without a lock, which a fork could leave held */
        isorand_device *_Atomic cuda[MAX_CUDA_DEVICES], *_Atomic for_host_memory;
        _Atomic bool searched, has_failed;
    } opened;
};

/* The drivers that were built in, in order of preference; NULL past the last. */
extern const isorand_driver *const isorand_drivers[];

/* Refuses a GPU that is lost, or was opened before a fork. */
static inline isorand_status isorand_check_usable(const isorand_device *dev)
{
    return dev->kind == DEVICE_GPU ? isorand_gpu_usable(&dev->gpu) : ISORAND_OK;
}

/* For the start of long work: a process may be pinned after its device was opened, as forked workers are. */
static inline void isorand_follow_affinity(isorand_device *dev)
{
    const unsigned allowance = dev->allowance;
    if (allowance > 1)
        dev->threads = isorand_usable_processors(allowance);
}

/* Refuses a view that cannot hold `count` elements, or that is of the wrong kind for the device. */
isorand_status isorand_check_mem(const isorand_device *dev, isorand_mem mem, isorand_dtype dtype, uint64_t count);
/* Runs a request that has a cursor. Planning is skipped for the oracle. */
isorand_status isorand_run(isorand_device *dev, const isorand_request *request, const isorand_row_def *row,
                           isorand_mem mem);
/* Its last step, on a device that is not the oracle and can reach the memory. */
isorand_status isorand_run_plan(isorand_device *dev, const isorand_request *request, const isorand_plan *plan,
                                isorand_mem mem);
/* The same as isorand_run for a window on its own, with a bookmark for its cursor. */
isorand_status isorand_run_window(isorand_device *dev, isorand_request request, const isorand_row_def *row,
                                  isorand_bookmark *bookmark, isorand_mem mem);
/* region.c: the same for an array that has a region. */
isorand_status isorand_run_region(isorand_device *dev, const isorand_request *request, const isorand_row_def *row,
                                  isorand_bookmark *bookmark, isorand_mem mem);
isorand_status isorand_self_test(isorand_device *dev);

/* auto.c: the device that `auto` hands this memory or request to. Any other device gives itself. */
isorand_status isorand_device_for_mem(isorand_device *dev, isorand_mem mem, isorand_device **chosen);
isorand_device *isorand_faster_gpu(isorand_device *dev, const isorand_request *request, const isorand_row_def *row);
/* The GPU that `auto` should run a study on, or NULL. The design needs only its used lanes and its rule's data, and in
 * its job the draw, units, chosen, segments and bins. `screenings` is 0 for a study of records, and otherwise how often
 * a GPU would screen each lane. */
isorand_device *isorand_faster_gpu_for_study(isorand_device *dev, const isorand_design *design, uint32_t screenings,
                                             uint64_t replicates);
/* Whether work that ended so on a GPU should be done again on the CPU, because `auto` chose that GPU. It is not chosen
 * again. */
bool isorand_auto_gives_up(isorand_device *dev, isorand_status status);

#endif
