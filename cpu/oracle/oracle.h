/* The reference: plain scalar C that follows docs/streams.md line by line. It has its own engines, layouts, roundings
 * and sort, and shares only the elementary functions with the code that it checks. */
#ifndef ISORAND_CPU_ORACLE_H
#define ISORAND_CPU_ORACLE_H

#include <isorand/statistics.h>

#include "backend/request.h"

/* Each writes the request's window to host memory. */
isorand_status isorand_oracle_v1(const isorand_request *request, void *out);
isorand_status isorand_oracle_mlx(const isorand_request *request, void *out);
isorand_status isorand_oracle_jax(const isorand_request *request, void *out);
isorand_status isorand_oracle_numpy(const isorand_request *request, void *out);
isorand_status isorand_oracle_xoshiro(const isorand_request *request, void *out);
isorand_status isorand_oracle_curand(const isorand_request *request, void *out);
isorand_status isorand_oracle_torch_cuda(const isorand_request *request, void *out);
isorand_status isorand_oracle_torch_cpu(const isorand_request *request, void *out);
isorand_status isorand_oracle_a1111(const isorand_request *request, void *out);
isorand_status isorand_oracle_brownian(const isorand_request *request, void *out);

/* What each f32 normal makes of word i of a pair, before any scale; for the audit's sweeps. */
float isorand_oracle_v1_deviate(const uint32_t *words, uint64_t i);
float isorand_oracle_mlx_deviate(const uint32_t *words, uint64_t i);
float isorand_oracle_jax_deviate(const uint32_t *words, uint64_t i);
float isorand_oracle_jax_accurate_deviate(const uint32_t *words, uint64_t i);
float isorand_oracle_curand_deviate(const uint32_t *words, uint64_t i);

/* The whole number digits * 2^shift; digits has at most 80 bits. */
__extension__ typedef __int128 isorand_int128;
typedef struct {
    isorand_int128 digits;
    uint32_t shift;
} isorand_scaled;

/* The unit that each of the n places of replicate r takes. For ISORAND_SAMPLES, pair i is units i and n / 2 + i. */
isorand_status isorand_oracle_indices(const isorand_study *study, const uint32_t *segment_ends, uint32_t n, uint64_t r,
                                      uint32_t *indices);
/* Adds a * b to a two's complement number of `words` words, low word first. */
void isorand_oracle_add_product(uint64_t *sum, uint32_t words, isorand_scaled a, isorand_scaled b);
void isorand_oracle_sort(double *values, size_t count);

#endif
