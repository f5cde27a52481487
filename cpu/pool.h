/* Worker threads. They start on first use, spin briefly after a job and then sleep: creating threads for each call
 * would cost as much as a fill of 100,000 elements. OpenMP is avoided because libgomp hangs after fork. */
#ifndef ISORAND_CPU_POOL_H
#define ISORAND_CPU_POOL_H

#include <stdint.h>

#include "platform/threads.h"

typedef struct isorand_pool isorand_pool;
typedef void isorand_task(void *context, uint64_t task);

/* Runs every task and returns when all are done, on up to `threads` threads with the caller's among them.
 * It cannot fail: if the pool is busy, or threads cannot be had, the caller does more of the work. */
void isorand_pool_run(isorand_pool *_Atomic *slot, unsigned threads, uint64_t tasks, isorand_task *run, void *context);
void isorand_pool_destroy(isorand_pool *pool);

#endif
