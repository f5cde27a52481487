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

#endif
