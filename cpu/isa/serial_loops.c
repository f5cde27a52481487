/* What vectorises in the serial profiles, for one instruction set. */
#include "backend/transform.h"
#include "cpu/isa.h"
#include "cpu/legacy_normals.h"
#include "cpu/library_math.h"
#include "cpu/mt19937.h"

static void xoshiro(isorand_xoshiro_lanes *restrict lanes, uint64_t *restrict words)
{
    isorand_xoshiro_lanes g = *lanes;
    _Alignas(64) uint64_t by_step[ISORAND_XOSHIRO_STEPS][ISORAND_XOSHIRO_LANES];
    for (size_t step = 0; step < ISORAND_XOSHIRO_STEPS; step++) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < ISORAND_XOSHIRO_LANES; lane++) {
            isorand_xoshiro x = {{g.s[0][lane], g.s[1][lane], g.s[2][lane], g.s[3][lane]}};
            by_step[step][lane] = isorand_xoshiro_next(&x);
            g.s[0][lane] = x.s[0], g.s[1][lane] = x.s[1], g.s[2][lane] = x.s[2], g.s[3][lane] = x.s[3];
        }
    }
    *lanes = g;
    for (size_t step = 0; step < ISORAND_XOSHIRO_STEPS; step++)
        for (size_t lane = 0; lane < ISORAND_XOSHIRO_LANES; lane++)
            words[lane * ISORAND_XOSHIRO_STEPS + step] = by_step[step][lane];
}

static void twist(uint32_t *state)
{
    isorand_mt_twist(state);
}

static void temper(const uint32_t *restrict state, uint32_t count, uint32_t *restrict words)
{
    for (size_t i = 0; i < count; i++)
        words[i] = isorand_mt_temper(state[i]);
}

/* The first and second halves of each group lie side by side here, so that a vector of any width can take them. */
enum { HALF_GROUP = 8, MAX_PAIRS = ISORAND_TILE_BYTES / 8 };

ISORAND_INLINE void current_pairs(int precision, const isorand_array *array, size_t count, uint32_t *restrict first,
                                  uint32_t *restrict second)
{
    const float mean = (float)array->normal.mean, std = (float)array->normal.std;
    for (size_t i = 0; i < count; i++) {
        float even, odd;
        isorand_torch_pair(1.0f - isorand_torch_unit(ISORAND_PRECISION_F32, first[i]),
                           isorand_torch_unit(ISORAND_PRECISION_F32, second[i]), &even, &odd);
        first[i] = isorand_narrow(precision, isorand_fma(even, std, mean));
        second[i] = isorand_narrow(precision, isorand_fma(odd, std, mean));
    }
}

ISORAND_INLINE void legacy_pairs(int precision, const isorand_array *array, size_t count, uint32_t *restrict first,
                                 uint32_t *restrict second)
{
    const float mean = isorand_round_to(precision, (float)array->normal.mean);
    const float std = isorand_round_to(precision, (float)array->normal.std);
    const isorand_polar_step *steps = isorand_legacy_steps(precision);
    const uint32_t mask = (1u << precision) - 1;
    _Alignas(64) float evens[MAX_PAIRS], odds[MAX_PAIRS];
    for (size_t i = 0; i < count; i++) {
        const float radius = steps[first[i] & mask].radius;
        evens[i] = radius * steps[second[i] & mask].cosine;
        odds[i] = radius * steps[second[i] & mask].sine;
    }
    for (size_t i = 0; i < count; i++) {
        first[i] = isorand_mlx_affine(precision, evens[i], std, mean);
        second[i] = isorand_mlx_affine(precision, odds[i], std, mean);
    }
}

ISORAND_INLINE void normals_as(int precision, bool legacy, const isorand_array *array, const uint32_t *restrict words,
                               uint32_t groups, void *restrict out)
{
    const uint32_t bytes = precision == ISORAND_PRECISION_F32 ? 4 : 2;
    _Alignas(64) uint32_t first[MAX_PAIRS], second[MAX_PAIRS];
    for (size_t g = 0; g < groups; g++) {
        __builtin_memcpy(first + HALF_GROUP * g, words + 16 * g, sizeof(uint32_t[HALF_GROUP]));
        __builtin_memcpy(second + HALF_GROUP * g, words + 16 * g + HALF_GROUP, sizeof(uint32_t[HALF_GROUP]));
    }
    if (legacy)
        legacy_pairs(precision, array, (size_t)HALF_GROUP * groups, first, second);
    else
        current_pairs(precision, array, (size_t)HALF_GROUP * groups, first, second);
    for (size_t g = 0; g < groups; g++) {
        for (size_t j = 0; j < HALF_GROUP; j++) {
            isorand_store(bytes, out, 16 * g + j, first[HALF_GROUP * g + j]);
            isorand_store(bytes, out, 16 * g + HALF_GROUP + j, second[HALF_GROUP * g + j]);
        }
    }
}

static void normals_f64(const isorand_array *array, const uint32_t *restrict words, uint32_t groups,
                        double *restrict out)
{
    const double mean = array->normal.mean, std = array->normal.std;
    for (size_t g = 0; g < groups; g++, words += 32, out += 16) {
#pragma GCC unroll 1
        for (size_t j = 0; j < HALF_GROUP; j++) {
            double even, odd;
            isorand_torch_pair_f64(1 - isorand_torch_unit_f64(isorand_load(8, words, j)),
                                   isorand_torch_unit_f64(isorand_load(8, words, HALF_GROUP + j)), &even, &odd);
            out[j] = isorand_fma_f64(even, std, mean);
            out[HALF_GROUP + j] = isorand_fma_f64(odd, std, mean);
        }
    }
}

static void torch_normals(const isorand_array *array, const uint32_t *words, uint32_t groups, void *out)
{
    const bool legacy = array->profile == ISORAND_TORCH_CPU_LEGACY;
    if (array->dtype == ISORAND_F64)
        normals_f64(array, words, groups, out);
    else if (array->dtype == ISORAND_F32)
        normals_as(ISORAND_PRECISION_F32, false, array, words, groups, out);
    else if (array->dtype == ISORAND_F16 && legacy)
        normals_as(ISORAND_PRECISION_F16, true, array, words, groups, out);
    else if (array->dtype == ISORAND_F16)
        normals_as(ISORAND_PRECISION_F16, false, array, words, groups, out);
    else if (legacy)
        normals_as(ISORAND_PRECISION_BF16, true, array, words, groups, out);
    else
        normals_as(ISORAND_PRECISION_BF16, false, array, words, groups, out);
}

/* The remainder is taken in f64, which vectorises. A quotient below 2^32 that is no whole number lies too far from
 * one to be rounded to it, so its floor is right. */
static void torch_partners(uint32_t *words, uint32_t count, uint32_t first, uint32_t n)
{
    for (uint32_t k = 0; k < count; k++) {
        const double word = isorand_word_as_f64(words[k]), left = (double)(int32_t)(n - first - k);
        words[k] = first + k + (uint32_t)(int32_t)(word - __builtin_floor(word / left) * left);
    }
}

static void polar_normals(const double *restrict u, const double *restrict s, uint32_t count, double mean, double std,
                          double *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = mean + std * (u[i] * isorand_sqrt_f64(-2 * isorand_go_log(s[i]) / s[i]));
}

const isorand_serial_loops ISORAND_PER_ISA(isorand_serial_) = {xoshiro,       twist,          temper,
                                                               torch_normals, torch_partners, polar_normals};
