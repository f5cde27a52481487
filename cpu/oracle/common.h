/* What the oracle's profiles share. */
#ifndef ISORAND_CPU_ORACLE_COMMON_H
#define ISORAND_CPU_ORACLE_COMMON_H

#include <math.h>

#include "oracle.h"

__extension__ typedef unsigned __int128 u128;

typedef struct {
    uint32_t w[4];
} ref_block;

typedef struct {
    uint32_t x, y;
} ref_pair;

static inline uint32_t lo(uint64_t x)
{
    return (uint32_t)x;
}

static inline uint32_t hi(uint64_t x)
{
    return (uint32_t)(x >> 32);
}

static inline uint64_t join(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* engines.c */

/* Philox4x32-10 with key (lo, hi) of the seed and counter (lo, hi) of `block`, then of `substream`. */
ref_block isorand_ref_philox(uint64_t seed, uint64_t block, uint64_t substream);
ref_pair isorand_ref_threefry(ref_pair key, uint32_t x, uint32_t y);
/* Word i of paired(key, total). */
uint32_t isorand_ref_paired(ref_pair key, uint64_t total, uint64_t i);
/* Element i of n elements of 1, 2 or 4 bytes in the paired layout. */
uint32_t isorand_ref_paired_element(ref_pair key, uint64_t n, uint64_t i, size_t bytes);
/* Key j of a paired split in two. */
ref_pair isorand_ref_paired_split(ref_pair key, uint64_t j);

/* values.c: a float of any type travels as the double that equals it. */

/* T(x): to nearest even, and for f16 and bf16 by way of f32. */
double isorand_ref_round(isorand_dtype dtype, double x);
/* An f32 rounded toward minus infinity. */
double isorand_ref_round_down(isorand_dtype dtype, double x);
/* One operation in T: for f16 and bf16, in f32 and then rounded. */
double isorand_ref_add(isorand_dtype dtype, double a, double b);
double isorand_ref_mul(isorand_dtype dtype, double a, double b);
uint64_t isorand_ref_bits(isorand_dtype dtype, double x);
void isorand_ref_store(isorand_dtype dtype, void *out, uint64_t i, uint64_t bits);
/* Stores element(request, i) for every i of the window. */
isorand_status isorand_ref_each(const isorand_request *request, uint64_t (*element)(const isorand_array *, uint64_t),
                                void *out);

static inline uint64_t span_of(const isorand_array *a)
{
    return (uint64_t)a->integer.high - (uint64_t)a->integer.low;
}

/* argsort.c */

/* The key at `place` in round `round` of a replicate. */
typedef uint64_t ref_key(const isorand_array *array, uint64_t replicate, int round, uint64_t place);
/* Starts each replicate of the window from 0..n-1, and reorders it by the argsort of each round's keys. */
isorand_status isorand_ref_permutations(const isorand_request *request, int rounds, ref_key *key, void *out);

#endif
