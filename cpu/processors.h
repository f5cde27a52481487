/* How many threads a call uses unless it is told. */
#ifndef ISORAND_CPU_PROCESSORS_H
#define ISORAND_CPU_PROCESSORS_H

/* The least of OMP_NUM_THREADS and the control group's limit, or ISORAND_MAX_THREADS without either. */
unsigned isorand_thread_allowance(void);
/* The processors that this thread may run on now, but no more than `allowance`. */
unsigned isorand_usable_processors(unsigned allowance);

#endif
