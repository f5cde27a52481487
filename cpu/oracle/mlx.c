/* mlx and mlx-global. */
#include <isorand/element/mlx_erfinv.h>

#include "common.h"

static ref_pair key_of(const isorand_array *a)
{
    return (ref_pair){hi(a->seed), lo(a->seed)};
}

static double uniform(isorand_dtype t, uint32_t w, double low, double high)
{
    const float top = t == ISORAND_F32 ? 1 - 0x1p-24f : t == ISORAND_F16 ? 1 - 0x1p-11f : 1 - 0x1p-8f;
    const double u = isorand_ref_round(t, (double)fminf((float)w * 0x1p-32f, top));
    const double width = isorand_ref_add(t, isorand_ref_round(t, high), -isorand_ref_round(t, low));
    return isorand_ref_add(t, isorand_ref_mul(t, width, u), isorand_ref_round(t, low));
}

float isorand_oracle_mlx_deviate(const uint32_t *words, uint64_t i)
{
    return isorand_mlx_erfinv_f32((float)uniform(ISORAND_F32, words[i], -1 + 0x1p-24, 1), &isorand_log_points);
}

static double normal(const isorand_array *a, uint32_t w)
{
    const isorand_dtype t = a->flags & ISORAND_VIA_F32 ? ISORAND_F32 : a->dtype;
    const float e = isorand_oracle_mlx_deviate(&w, 0);
    const double s = isorand_ref_mul(t, isorand_ref_round(t, 0x1.6a09e6p0), isorand_ref_round(t, a->normal.std));
    const double out = isorand_ref_mul(t, s, isorand_ref_round(t, (double)e));
    return isorand_ref_round(a->dtype, isorand_ref_add(t, isorand_ref_round(t, a->normal.mean), out));
}

static int64_t integer(const isorand_array *a, uint32_t w)
{
    const double low = (double)a->integer.low, high = (double)a->integer.high;
    return (int64_t)fmax(fmin(floor(uniform(ISORAND_F32, w, low, high)), high - 1), low);
}

static uint64_t element(const isorand_array *a, uint64_t i)
{
    if (a->op == ISORAND_BITS)
        return isorand_ref_paired_element(key_of(a), a->total, i, isorand_dtype_size(a->dtype));
    const uint32_t w = isorand_ref_paired(key_of(a), a->total, i);
    switch (a->op) {
    case ISORAND_UNIFORM: return isorand_ref_bits(a->dtype, uniform(a->dtype, w, a->uniform.low, a->uniform.high));
    case ISORAND_NORMAL: return isorand_ref_bits(a->dtype, normal(a, w));
    case ISORAND_INTEGER: return (uint64_t)integer(a, w);
    default: return (float)w < (float)a->bernoulli.p * 0x1.000002p32f;
    }
}

static uint64_t sort_key(const isorand_array *a, uint64_t replicate, int round, uint64_t i)
{
    (void)replicate, (void)round;
    return isorand_ref_paired(key_of(a), a->sample_size, i);
}

isorand_status isorand_oracle_mlx(const isorand_request *request, void *out)
{
    isorand_request keyed = *request;
    if (request->array.profile == ISORAND_MLX_GLOBAL) {
        ref_pair state = key_of(&request->array);
        for (uint64_t call = 0; call < request->array.position; call++)
            state = isorand_ref_paired_split(state, 0);
        const ref_pair key = isorand_ref_paired_split(state, 1);
        keyed.array.seed = join(key.x, key.y);
    }
    if (request->array.op == ISORAND_PERMUTATION)
        return isorand_ref_permutations(&keyed, 1, sort_key, out);
    return isorand_ref_each(&keyed, element, out);
}
