/* A line of 64 bytes as the widest vectors of the instruction set at hand. */
#ifndef ISORAND_CPU_ISA_LINES_H
#define ISORAND_CPU_ISA_LINES_H

#include <string.h>

#include "cpu/isa.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

typedef uint8_t byte_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t word_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t signed_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef double real_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t real_mask __attribute__((vector_size(VECTOR_BYTES)));

typedef word_vector line_part __attribute__((may_alias));

enum { WORD_LANES = VECTOR_BYTES / 4, REAL_LANES = VECTOR_BYTES / 8, LINE_VECTORS = 64 / VECTOR_BYTES };

#define EACH_OF(j, count)                                                                                              \
    ISORAND_UNROLL                                                                                                     \
    for (size_t j = 0; j < (count); j++) /* NOLINT(bugprone-macro-parentheses) */

/* Bit j is set where lane j is not 0. */
ISORAND_INLINE uint32_t bits_of_lanes(word_vector lanes)
{
#if VECTOR_BYTES == 64
    return _mm512_test_epi32_mask((__m512i)lanes, (__m512i)lanes);
#elif VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_ps((__m256)(lanes != 0));
#else
    const word_vector bits = (word_vector)(lanes != 0) & (word_vector){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

ISORAND_INLINE uint64_t bits_of_bytes(byte_vector bytes)
{
#if VECTOR_BYTES == 64
    return _mm512_test_epi8_mask((__m512i)bytes, (__m512i)bytes);
#elif VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_epi8((__m256i)(bytes != 0));
#else
    const real_mask halves = (real_mask)((bytes != 0) & 1);
    const uint64_t gather = UINT64_C(0x0102040810204080);
    return (uint64_t)halves[0] * gather >> 56 | (uint64_t)halves[1] * gather >> 56 << 8;
#endif
}

/* Lane j is kept where bit j is set, and is otherwise 0. */
ISORAND_INLINE word_vector lanes_of_bits(word_vector lanes, uint32_t bits)
{
#if VECTOR_BYTES == 64
    return (word_vector)_mm512_maskz_mov_epi32((__mmask16)bits, (__m512i)lanes);
#else
    word_vector places = {0};
    EACH_OF (j, WORD_LANES)
        places[j] = 1u << j;
    return lanes & (word_vector)((places & bits) == places);
#endif
}

ISORAND_INLINE real_vector load_reals(const double *x)
{
    real_vector v;
    memcpy(&v, x, sizeof v);
    return v;
}

/* Fewer than a vector's values, and then zeros. */
ISORAND_INLINE real_vector load_few_reals(const double *x, size_t count)
{
#if VECTOR_BYTES == 64
    return _mm512_maskz_loadu_pd((__mmask8)((1u << count) - 1), x);
#elif VECTOR_BYTES == 32
    return _mm256_maskload_pd(x, (__m256i)((real_mask){0, 1, 2, 3} < (int64_t)count));
#else
    return (real_vector){count > 0 ? x[0] : 0, 0};
#endif
}

/* The first `count` lanes, and then zeros. */
ISORAND_INLINE real_vector first_reals(real_vector x, size_t count)
{
    real_mask places = {0};
    EACH_OF (j, REAL_LANES)
        places[j] = (int64_t)j;
    return (real_vector)((real_mask)x & (places < (int64_t)count));
}

ISORAND_INLINE real_vector reals_of_bytes(const uint8_t *bytes)
{
#if VECTOR_BYTES == 64
    return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadu_si64(bytes)));
#elif VECTOR_BYTES == 32
    int32_t four;
    memcpy(&four, bytes, sizeof four);
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(four)));
#else
    return (real_vector){bytes[0], bytes[1]};
#endif
}

ISORAND_INLINE real_vector sizes_of(real_vector x)
{
    return (real_vector)((real_mask)x & INT64_MAX);
}

ISORAND_INLINE real_vector choose_reals(real_mask is_first, real_vector first, real_vector second)
{
    return (real_vector)(((real_mask)first & is_first) | ((real_mask)second & ~is_first));
}

ISORAND_INLINE real_vector lesser_reals(real_vector a, real_vector b)
{
#if VECTOR_BYTES == 64
    return _mm512_min_pd(a, b);
#elif VECTOR_BYTES == 32
    return _mm256_min_pd(a, b);
#else
    return choose_reals(a < b, a, b);
#endif
}

ISORAND_INLINE real_vector greater_reals(real_vector a, real_vector b)
{
#if VECTOR_BYTES == 64
    return _mm512_max_pd(a, b);
#elif VECTOR_BYTES == 32
    return _mm256_max_pd(a, b);
#else
    return choose_reals(a > b, a, b);
#endif
}

/* Bit j is set where lane j of a comparison is. */
ISORAND_INLINE uint32_t bits_of_reals(real_mask lanes)
{
#if VECTOR_BYTES == 64
    return _mm512_movepi64_mask((__m512i)lanes);
#elif VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_pd((__m256d)lanes);
#else
    return (uint32_t)((lanes[0] & 1) | (lanes[1] & 2));
#endif
}

/* Zips the first half of the vectors with the second, once for each bit of a lane's number. */
ISORAND_INLINE void transpose(real_vector *square)
{
    EACH_OF (round, (size_t)__builtin_ctz(REAL_LANES)) {
        real_vector zipped[REAL_LANES];
        EACH_OF (j, REAL_LANES)
            EACH_OF (lane, REAL_LANES)
                zipped[j][lane] = square[j / 2 + lane % 2 * REAL_LANES / 2][j % 2 * REAL_LANES / 2 + lane / 2];
        memcpy(square, zipped, sizeof zipped);
    }
}

ISORAND_INLINE double total_of(real_vector x)
{
#if VECTOR_BYTES == 64
    return _mm512_reduce_add_pd(x);
#elif VECTOR_BYTES == 32
    return (x[0] + x[2]) + (x[1] + x[3]);
#else
    return x[0] + x[1];
#endif
}

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FUSED_MULTIPLY_ADD 1
/* What rounding took from `product`, which is a * b. */
ISORAND_INLINE real_vector errors_of_products(real_vector a, real_vector b, real_vector product)
{
#if VECTOR_BYTES == 64
    return _mm512_fmsub_pd(a, b, product);
#elif VECTOR_BYTES == 32
    return _mm256_fmsub_pd(a, b, product);
#else
    return (real_vector){__builtin_fma(a[0], b[0], -product[0]), __builtin_fma(a[1], b[1], -product[1])};
#endif
}
#else
#define HAS_FUSED_MULTIPLY_ADD 0
#endif

#endif
