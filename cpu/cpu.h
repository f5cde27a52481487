/* The fast CPU path. */
#ifndef ISORAND_CPU_CPU_H
#define ISORAND_CPU_CPU_H

#include "isa.h"
#include "pool.h"

/* What one call runs on. */
typedef struct {
    const isorand_isa *isa;
    isorand_pool *_Atomic *pool;
    unsigned threads;
    uint64_t chunk; /* the most elements in a task; 0 is the default */
} isorand_cpu;

isorand_status isorand_cpu_run(const isorand_cpu *cpu, const isorand_request *request, const isorand_plan *plan,
                               void *out);

/* The parts, for each other. */
void isorand_cpu_fill(const isorand_cpu *cpu, const isorand_plan *plan, isorand_cursor *cursor, void *out);
/* The job's window, on this thread. */
void isorand_cpu_window(const isorand_isa *isa, isorand_kernel kernel, const isorand_job *job, uint64_t first,
                        uint64_t count, void *out);
/* The high halves of a window of v1's 64-bit words, xored with `flip`. They start at the first or the second word of
 * `room`, which has ISORAND_OVERRUN to spare. */
const uint32_t *isorand_cpu_high_halves(const isorand_isa *isa, const isorand_job *job, uint64_t first, uint64_t count,
                                        uint32_t flip, uint32_t *room);
isorand_status isorand_cpu_sort(const isorand_cpu *cpu, const isorand_plan *plan, void *out);
void isorand_cpu_xoshiro(const isorand_isa *isa, const isorand_request *request, const isorand_plan *plan, void *out);
void isorand_cpu_torch(const isorand_isa *isa, const isorand_request *request, const isorand_plan *plan, void *out);

/* How many threads repay waking for this much work, in units of a cheap element. */
static inline unsigned isorand_cpu_threads(const isorand_cpu *cpu, uint64_t elements)
{
    const uint64_t per_thread = cpu->chunk ? cpu->chunk : 32768;
    return elements < 2 * per_thread ? 1 : (unsigned)isorand_min(cpu->threads, elements / per_thread);
}

#endif
