/* jax, jax-legacy and jax-0.12.1. */
#include <isorand/element/jax_erfinv.h>

#include "common.h"

static ref_pair key_of(const isorand_array *a)
{
    return (ref_pair){hi(a->seed), lo(a->seed)};
}

/* Key j of a split in two. */
static ref_pair split(const isorand_array *a, ref_pair key, uint32_t j)
{
    return a->profile != ISORAND_JAX_LEGACY ? isorand_ref_threefry(key, 0, j) : isorand_ref_paired_split(key, j);
}

/* Element i of n draws of `bytes` bytes. */
static uint64_t bits(const isorand_array *a, ref_pair key, uint64_t n, uint64_t i, size_t bytes)
{
    if (a->profile != ISORAND_JAX_LEGACY) {
        const ref_pair b = isorand_ref_threefry(key, hi(i), lo(i));
        return bytes == 8 ? join(b.x, b.y) : (b.x ^ b.y) % (UINT64_C(1) << 8 * bytes);
    }
    if (bytes == 8)
        return join(isorand_ref_paired(key, 2 * n, i), isorand_ref_paired(key, 2 * n, n + i));
    return isorand_ref_paired_element(key, n, i, bytes);
}

static int draw_bits(isorand_dtype t)
{
    return t == ISORAND_F64 ? 64 : t == ISORAND_F32 ? 32 : t == ISORAND_F16 ? 16 : 8;
}

static uint64_t draw(const isorand_array *a, isorand_dtype t, uint64_t i)
{
    return bits(a, key_of(a), a->total, i, (size_t)draw_bits(t) / 8);
}

static double uniform(isorand_dtype t, uint64_t w, double low, double high)
{
    const int M = t == ISORAND_F64 ? 52 : t == ISORAND_F32 ? 23 : t == ISORAND_F16 ? 10 : 7;
    const double u = ldexp((double)(w >> (draw_bits(t) - M)), -M);
    low = isorand_ref_round(t, low);
    const double d = isorand_ref_add(t, isorand_ref_round(t, high), -low);
    const double x = t == ISORAND_F64   ? fma(u, d, low)
                     : t == ISORAND_F32 ? (double)fmaf((float)u, (float)d, (float)low)
                                        : isorand_ref_add(t, isorand_ref_mul(t, u, d), low);
    return x < low ? low : x;
}

static double normal(isorand_profile profile, isorand_dtype t, uint64_t w)
{
    const double low = -1 + (t == ISORAND_F32 ? 0x1p-24 : t == ISORAND_F16 ? 0x1p-11 : 0x1p-8);
    const float a = (float)uniform(t, w, low, 1);
    const float e = profile == ISORAND_JAX_0_12_1 ? isorand_jax_accurate_erfinv_f32(a) : isorand_jax_erfinv_f32(a);
    return isorand_ref_mul(t, isorand_ref_round(t, (double)e), isorand_ref_round(t, 0x1.6a09e6p0));
}

float isorand_oracle_jax_deviate(const uint32_t *words, uint64_t i)
{
    return (float)normal(ISORAND_JAX, ISORAND_F32, words[i]);
}

float isorand_oracle_jax_accurate_deviate(const uint32_t *words, uint64_t i)
{
    return (float)normal(ISORAND_JAX_0_12_1, ISORAND_F32, words[i]);
}

static uint64_t integer(const isorand_array *a, uint64_t i)
{
    const size_t bytes = isorand_dtype_size(a->dtype);
    const uint64_t wrap = bytes == 8 ? UINT64_MAX : UINT32_MAX, s = a->integer.high > a->integer.low ? span_of(a) : 1;
    const uint64_t A = bits(a, split(a, key_of(a), 0), a->total, i, bytes);
    const uint64_t B = bits(a, split(a, key_of(a), 1), a->total, i, bytes);
    uint64_t m = (UINT64_C(1) << 4 * bytes) % s;
    m = (m * m & wrap) % s;
    return (uint64_t)a->integer.low + ((A % s * m + B % s) & wrap) % s;
}

static uint64_t element(const isorand_array *a, uint64_t i)
{
    const isorand_dtype p_type = a->flags & ISORAND_P_F64 ? ISORAND_F64 : ISORAND_F32;
    switch (a->op) {
    case ISORAND_BITS: return bits(a, key_of(a), a->total, i, isorand_dtype_size(a->dtype));
    case ISORAND_UNIFORM:
        return isorand_ref_bits(a->dtype, uniform(a->dtype, draw(a, a->dtype, i), a->uniform.low, a->uniform.high));
    case ISORAND_NORMAL: return isorand_ref_bits(a->dtype, normal(a->profile, a->dtype, draw(a, a->dtype, i)));
    case ISORAND_INTEGER: return integer(a, i);
    default: return uniform(p_type, draw(a, p_type, i), 0, 1) < isorand_ref_round(p_type, a->bernoulli.p);
    }
}

static uint64_t sort_key(const isorand_array *a, uint64_t replicate, int round, uint64_t i)
{
    ref_pair key = key_of(a);
    (void)replicate;
    for (int earlier = 0; earlier < round; earlier++)
        key = split(a, key, 0);
    return bits(a, split(a, key, 1), a->sample_size, i, 4);
}

isorand_status isorand_oracle_jax(const isorand_request *request, void *out)
{
    const uint64_t n = request->array.sample_size;
    if (request->array.op == ISORAND_PERMUTATION)
        return isorand_ref_permutations(request, n <= 1 ? 0 : n <= 1625 ? 1 : n <= 2642245 ? 2 : 3, sort_key, out);
    return isorand_ref_each(request, element, out);
}
