/* The building blocks of isorand.h: engines, keys and conversions for the host. */
#include <isorand/element/dense.h>
#include <isorand/element/jax.h>
#include <isorand/element/mlx.h>
#include <isorand/element/philox.h>
#include <math.h>
#include <string.h>

#include "platform/float_mode.h"
#include "profile.h"

void isorand_philox_block(uint64_t key, uint32_t block[4])
{
    isorand_block b;
    memcpy(b.word, block, sizeof b.word);
    isorand_philox4x32(&b, 1, key);
    memcpy(block, b.word, sizeof b.word);
}

uint64_t isorand_splitmix64(uint64_t *state)
{
    return isorand_splitmix_next(state);
}

void isorand_key_words(uint64_t key, uint32_t words[2])
{
    words[0] = isorand_high(key);
    words[1] = isorand_low(key);
}

uint64_t isorand_mlx_key(uint64_t seed)
{
    return seed;
}

uint64_t isorand_jax_key(uint64_t seed, int x64)
{
    return x64 ? seed : isorand_low(seed);
}

uint64_t isorand_jax_fold_in(uint64_t key, uint32_t data)
{
    return isorand_threefry_wide(key, data);
}

static isorand_status check_keyed(isorand_profile profile, const char *function)
{
    if (profile == ISORAND_MLX || profile == ISORAND_MLX_GLOBAL || isorand_is_jax(profile))
        return ISORAND_OK;
    return fail(ISORAND_EINVAL, "profile %s has no %s; use one of mlx, jax, jax-legacy, jax-0.12.1",
                isorand_profile_name(profile) ? isorand_profile_name(profile) : "of that number", function);
}

isorand_status isorand_split(isorand_profile profile, uint64_t key, uint64_t count, uint64_t *keys)
{
    TRY(check_keyed(profile, "split"));
    if (count > INT32_MAX || (count > 0 && !keys))
        return fail(ISORAND_EINVAL, "cannot split into %" PRIu64 " keys; it takes room for them, and at most %d", count,
                    INT32_MAX);
    const bool is_partitionable = isorand_is_jax(profile) && profile != ISORAND_JAX_LEGACY;
    for (uint32_t j = 0; j < count; j++)
        keys[j] = is_partitionable ? isorand_threefry_wide(key, j) : isorand_paired_split(key, j, (uint32_t)count);
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status erfinv(isorand_profile profile, const float *x, size_t count, float *y)
{
    TRY(check_keyed(profile, "erfinv"));
    if (count > 0 && (!x || !y))
        return fail(ISORAND_EINVAL, "isorand_erfinv was given NULL");
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf(x[i]) < 1))
            y[i] = fabsf(x[i]) == 1 ? copysignf(INFINITY, x[i]) : NAN;
        else if (profile == ISORAND_JAX_0_12_1)
            y[i] = isorand_jax_accurate_erfinv_f32(x[i]);
        else if (isorand_is_jax(profile))
            y[i] = isorand_jax_erfinv_f32(x[i]);
        else
            y[i] = isorand_mlx_erfinv_f32(x[i], &isorand_log_points);
    }
    return ISORAND_OK;
}

isorand_status isorand_erfinv(isorand_profile profile, const float *x, size_t count, float *y)
{
    RETURN_IN_DEFAULT_MODE(erfinv(profile, x, count, y));
}

isorand_status isorand_dense_convert(isorand_dense_form form, isorand_dtype dtype, uint64_t (*next_word)(void *),
                                     void *context, size_t count, void *out, uint64_t *words_used)
{
    if ((unsigned)form > ISORAND_CONVERT || (dtype != ISORAND_F32 && dtype != ISORAND_F64))
        return fail(ISORAND_EINVAL,
                    "a dense conversion is ISORAND_CONVERT_EXACT or ISORAND_CONVERT to ISORAND_F32 or ISORAND_F64, not "
                    "form %u to type %u",
                    form, dtype);
    if (count > 0 && (!next_word || !out))
        return fail(ISORAND_EINVAL, "a dense conversion needs a source of words and room for its results");
    const uint32_t format = dtype == ISORAND_F64 ? ISORAND_DENSE_F64 : ISORAND_DENSE_F32;
    const size_t size = isorand_dtype_size(dtype);
    uint64_t used = count;
    for (size_t i = 0; i < count; i++) {
        isorand_dense_state d = isorand_dense_start(format, form == ISORAND_CONVERT_EXACT);
        while (!isorand_dense_feed(&d, next_word(context)))
            used++;
        memcpy((char *)out + i * size, &d.result, size);
    }
    if (words_used)
        *words_used = used;
    return ISORAND_OK;
}
