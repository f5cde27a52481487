/* Memory, time, entropy, shared libraries and the locale. */
#ifndef ISORAND_PLATFORM_SYSTEM_H
#define ISORAND_PLATFORM_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ISORAND_ALIGNMENT = 64 }; /* of a cache line, and of the widest vector */

/* Any size will do. Returns NULL without memory. On Windows, free() cannot take the block back. */
void *isorand_alloc_aligned(size_t size_bytes);
void isorand_free_aligned(void *block);
/* For new memory that will be used whole: large pages save most of its faults, and of its misses in the TLB. */
void isorand_advise_huge(void *memory, size_t size_bytes);
uint64_t isorand_physical_memory_bytes(void);

/* From some moment in the past. It never goes back. */
int64_t isorand_nanoseconds(void);
bool isorand_read_entropy(uint64_t *word);

#if defined(_WIN32)
#define ISORAND_CUDA_FILE "nvcuda.dll"
#define ISORAND_OPENCL_FILE "OpenCL.dll"
#elif defined(__APPLE__)
#define ISORAND_CUDA_FILE "libcuda.dylib"
#define ISORAND_OPENCL_FILE "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#else
#define ISORAND_CUDA_FILE "libcuda.so.1"
#define ISORAND_OPENCL_FILE "libOpenCL.so.1"
#endif

/* On failure it returns NULL, and writes a sentence that names the file. */
void *isorand_open_shared(const char *file, char *problem, size_t problem_bytes);
void *isorand_find_symbol(void *shared, const char *name);
void isorand_close_shared(void *shared);

/* strtod, whatever the locale. */
double isorand_read_real(const char *text, char **end);

#endif
