/* A request in the terms that the CPU and the GPUs share. */
#ifndef ISORAND_BACKEND_PLAN_H
#define ISORAND_BACKEND_PLAN_H

#include "job.h"
#include "request.h"

typedef enum {
    KERNEL_NONE,
#define KERNEL(name, ...) KERNEL_##name,
#define CPU_KERNEL KERNEL
#include "ops.def"
    KERNEL_SERIAL, /* a row that the CPU runs with a loop of its own */
    KERNEL_COUNT
} isorand_kernel;

extern const isorand_recipe isorand_recipes[KERNEL_COUNT];
extern const isorand_tables isorand_math_tables;

enum { ISORAND_MAX_SORT_ROUNDS = 3 };
#define ISORAND_FIRST_SORT_KEY (UINT64_C(1) << 62) /* among v1's u64 bits */

typedef struct {
    isorand_kernel kernel;
    isorand_job job;
    uint32_t element_bytes;
    /* A permutation is the argsort of the kernel's output, sample_size keys at a time, once under each key. */
    uint64_t sample_size;
    int sort_rounds;
    uint64_t round_keys[ISORAND_MAX_SORT_ROUNDS];
} isorand_plan;

/* Sets the job's columns and rows to the blocks of a strided layout that its window touches. */
void isorand_cover_window(isorand_recipe recipe, isorand_job *job);

/* Element i of an array of 1, 2, 4 or 8 bytes each, whatever type the array was declared with. */
typedef uint16_t __attribute__((may_alias)) isorand_any16;
typedef uint32_t __attribute__((may_alias)) isorand_any32;
typedef uint64_t __attribute__((may_alias, aligned(4))) isorand_any64;

ISORAND_INLINE uint64_t isorand_load(uint32_t bytes, const void *array, size_t i)
{
    return bytes == 1   ? ((const uint8_t *)array)[i]
           : bytes == 2 ? ((const isorand_any16 *)array)[i]
           : bytes == 4 ? ((const isorand_any32 *)array)[i]
                        : ((const isorand_any64 *)array)[i];
}

ISORAND_INLINE void isorand_store(uint32_t bytes, void *array, size_t i, uint64_t bits)
{
    if (bytes == 1)
        ((uint8_t *)array)[i] = (uint8_t)bits;
    else if (bytes == 2)
        ((isorand_any16 *)array)[i] = (uint16_t)bits;
    else if (bytes == 4)
        ((isorand_any32 *)array)[i] = (uint32_t)bits;
    else
        ((isorand_any64 *)array)[i] = bits;
}

ISORAND_INLINE void isorand_exchange(uint32_t bytes, void *array, size_t i, size_t j)
{
    const uint64_t first = isorand_load(bytes, array, i);
    isorand_store(bytes, array, i, isorand_load(bytes, array, j));
    isorand_store(bytes, array, j, first);
}

#endif
