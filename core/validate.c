/* Every check of a request that does not depend on the device. */
#include <math.h>

#include "backend/float_mode.h"
#include "profile.h"

#define SHOW(x) isorand_show(x).text

static isorand_status not_in_row(const isorand_array *a, const char *option, const char *advice)
{
    return fail(ISORAND_EINVAL, "%s %s %s has no %s; %s", isorand_profile_name(a->profile), isorand_op_name(a->op),
                isorand_dtype_name(a->dtype), option, advice);
}

static isorand_status not_in_profile(const isorand_array *a, const char *option, uint32_t bit)
{
    char others[256] = "";
    for (unsigned p = 0; p < PROFILE_COUNT; p++)
        if (isorand_profiles[p]->options & bit)
            isorand_list_name(others, sizeof others, isorand_profiles[p]->name);
    return fail(ISORAND_EINVAL, "profile %s has no %s; leave it out, or use one of %s",
                isorand_profile_name(a->profile), option, others);
}

isorand_status isorand_check_start(const isorand_array *a, bool resumed)
{
    const isorand_profile_def *profile = isorand_profiles[a->profile];
    const uint32_t lacks = ~profile->options;
    const bool has_state = (a->state[0] | a->state[1] | a->state[2] | a->state[3] | a->state[4] | a->state[5]) != 0;
    if ((a->reserved[0] | a->reserved[1] | a->reserved[2] | a->reserved[3]) != 0 || a->flags >= 2 * ISORAND_P_F64)
        return fail(ISORAND_EINVAL, "the array has a reserved field or flag set; zero-initialise it");
    if (a->substream && lacks & ISORAND_HAS_SUBSTREAM)
        return not_in_profile(a, "substream", ISORAND_HAS_SUBSTREAM);
    if (a->position && lacks & ISORAND_HAS_POSITION)
        return not_in_profile(a, "position", ISORAND_HAS_POSITION);
    if (a->card && lacks & ISORAND_HAS_CARD)
        return not_in_profile(a, "card", ISORAND_HAS_CARD);
    if (a->flags & ISORAND_USE_STATE && lacks & ISORAND_HAS_STATE)
        return not_in_profile(a, "explicit state", ISORAND_HAS_STATE);
    if (a->flags & ISORAND_USE_STATE ? a->seed || a->substream : has_state)
        return fail(ISORAND_EINVAL, "give either a seed and substream, or a state with ISORAND_USE_STATE, not both");
    if (a->substream > profile->last_substream)
        return fail(ISORAND_EINVAL, "substream %" PRIu64 " is past %s's last, %" PRIu64, a->substream, profile->name,
                    profile->last_substream);
    if (a->position > profile->last_position && !(resumed && profile->replays_position))
        return fail(ISORAND_EINVAL, "position %" PRIu64 " is past %s's last, %" PRIu64, a->position, profile->name,
                    profile->last_position);
    return ISORAND_OK;
}

static isorand_status check_unused(const isorand_array *a, uint32_t options)
{
    const char *advice = "leave it out";
    if (a->op != ISORAND_UNIFORM && (a->uniform.low != 0 || a->uniform.high != 0))
        return not_in_row(a, "uniform low or high", advice);
    if (a->op != ISORAND_NORMAL && (a->normal.mean != 0 || a->normal.std != 0))
        return not_in_row(a, "mean or std", advice);
    if (a->op != ISORAND_INTEGER && (a->integer.low || a->integer.high))
        return not_in_row(a, "integer low or high", advice);
    if (a->op != ISORAND_BERNOULLI && a->bernoulli.p != 0)
        return not_in_row(a, "p", advice);
    if (!isorand_has_replicates(a->op) && a->sample_size)
        return not_in_row(a, "sample size", advice);
    if (a->flags & ISORAND_VIA_F32 && !(options & ISORAND_HAS_VIA_F32))
        return not_in_row(a, "via-f32 form", "only the f16 and bf16 normals of mlx and mlx-global have");
    if (a->flags & ISORAND_P_F64 && !(options & ISORAND_HAS_P_F64))
        return not_in_row(a, "p-f64 form", "only the bernoulli of jax and jax-legacy has");
    return ISORAND_OK;
}

static isorand_status check_uniform(isorand_array *a, uint32_t options)
{
    if (!(options & ISORAND_HAS_HIGH)) {
        if (a->uniform.low != 0 || (a->uniform.high != 0 && a->uniform.high != 1))
            return not_in_row(a, "low or high", "it lies between 0 and 1, and v1 takes any bounds");
        a->uniform.high = 1;
    }
    const char *type = isorand_dtype_name(a->dtype);
    const double low = isorand_round(a->dtype, a->uniform.low), high = isorand_round(a->dtype, a->uniform.high);
    if (!isfinite(low) || !isfinite(high))
        return fail(ISORAND_EINVAL, "low %s and high %s must both be finite in %s", SHOW(a->uniform.low),
                    SHOW(a->uniform.high), type);
    if (low >= high)
        return fail(ISORAND_EINVAL, "low %s must be below high %s%s%s", SHOW(a->uniform.low), SHOW(a->uniform.high),
                    a->uniform.low < a->uniform.high ? " after rounding to " : "",
                    a->uniform.low < a->uniform.high ? type : "");
    const isorand_dtype working = a->profile == ISORAND_V1 && a->dtype != ISORAND_F64 ? ISORAND_F32 : a->dtype;
    if (!isfinite(isorand_round(working, high - low)))
        return fail(ISORAND_EINVAL, "low %s and high %s lie too far apart: their difference must be finite in %s",
                    SHOW(a->uniform.low), SHOW(a->uniform.high), isorand_dtype_name(working));
    return ISORAND_OK;
}

static isorand_status check_normal(isorand_array *a, uint32_t options)
{
    if (!(options & ISORAND_HAS_MEAN_STD)) {
        if (a->normal.mean != 0 || (a->normal.std != 0 && a->normal.std != 1))
            return not_in_row(a, "mean or std", "it is the standard normal, so scale the result as you would there");
        a->normal.std = 1;
    }
    if (!isfinite(isorand_round(a->dtype, a->normal.mean)) || !isfinite(isorand_round(a->dtype, a->normal.std)))
        return fail(ISORAND_EINVAL, "mean %s and std %s must both be finite in %s", SHOW(a->normal.mean),
                    SHOW(a->normal.std), isorand_dtype_name(a->dtype));
    if (a->normal.std < 0)
        return fail(ISORAND_EINVAL, "std %s is negative; it must be 0 or more", SHOW(a->normal.std));
    return ISORAND_OK;
}

static isorand_status check_fit(isorand_dtype dtype, int64_t least, int64_t most)
{
    const int64_t min = dtype == ISORAND_I64 ? INT64_MIN : dtype == ISORAND_I32 ? INT32_MIN : 0;
    const int64_t max = dtype == ISORAND_I32 ? INT32_MAX : dtype == ISORAND_U32 ? UINT32_MAX : INT64_MAX;
    if (least < min || most > max)
        return fail(ISORAND_EINVAL, "values from %" PRId64 " to %" PRId64 " do not fit %s; use i64", least, most,
                    isorand_dtype_name(dtype));
    return ISORAND_OK;
}

static isorand_status check_integer(const isorand_array *a, uint32_t options)
{
    if (a->integer.low && !(options & ISORAND_HAS_LOW))
        return not_in_row(a, "low other than 0", "add it to the result, or use v1");
    if (a->integer.low >= a->integer.high)
        return fail(ISORAND_EINVAL, "low %" PRId64 " must be below high %" PRId64 ", which is never drawn",
                    a->integer.low, a->integer.high);
    return check_fit(a->dtype, a->integer.low, a->integer.high - 1);
}

static isorand_status check_parameters(isorand_array *a, uint32_t options)
{
    const isorand_profile_def *profile = isorand_profiles[a->profile];
    switch (a->op) {
    case ISORAND_UNIFORM: return check_uniform(a, options);
    case ISORAND_NORMAL: return check_normal(a, options);
    case ISORAND_INTEGER: return check_integer(a, options);
    case ISORAND_BERNOULLI:
        if (!(a->bernoulli.p >= 0 && a->bernoulli.p <= 1))
            return fail(ISORAND_EINVAL, "p %s is no probability; it must lie from 0 to 1", SHOW(a->bernoulli.p));
        return ISORAND_OK;
    case ISORAND_BOOTSTRAP:
    case ISORAND_PERMUTATION:
        if (a->sample_size > profile->max_sample_size)
            return fail(ISORAND_EINVAL, "a sample size of %" PRIu64 " is past %s's largest, %" PRIu64, a->sample_size,
                        profile->name, profile->max_sample_size);
        return check_fit(a->dtype, 0, (int64_t)a->sample_size - 1);
    default: return ISORAND_OK;
    }
}

static isorand_status check_replicates(const isorand_array *a, uint32_t options, uint64_t first, uint64_t count)
{
    const uint64_t n = a->sample_size;
    if (n == 0)
        return count == 0 ? ISORAND_OK : fail(ISORAND_EINVAL, "%s needs a sample size", isorand_op_name(a->op));
    if (a->op == ISORAND_PERMUTATION && (first % n || count % n))
        return fail(ISORAND_EINVAL,
                    "%" PRIu64 " elements from index %" PRIu64 " are not whole permutations of %" PRIu64
                    "; both must be multiples of it",
                    count, first, n);
    if (!(options & ISORAND_HAS_REPLICATES) && (first > n || count > n - first))
        return not_in_row(a, "replicate but the first", "give each one a seed or substream of its own, or use v1");
    return ISORAND_OK;
}

static isorand_status check_window(isorand_array *a, const isorand_row_def *row, uint32_t options, uint64_t first,
                                   uint64_t count)
{
    if (isorand_has_replicates(a->op)) {
        TRY(check_replicates(a, options, first, count));
        if (a->sample_size == 0)
            return ISORAND_OK;
    }
    if (options & ISORAND_NEEDS_TOTAL && a->total == 0) {
        if (first > 0)
            return fail(ISORAND_EINVAL,
                        "every element of %s %s depends on the array's length, so a window from index %" PRIu64
                        " needs the total",
                        isorand_profile_name(a->profile), isorand_op_name(a->op), first);
        a->total = count;
    }
    if (a->total && (first > a->total || count > a->total - first))
        return fail(ISORAND_EINVAL, "%" PRIu64 " elements from index %" PRIu64 " do not fit in a total of %" PRIu64,
                    count, first, a->total);
    const uint64_t last = isorand_profiles[a->profile]->last_index(a, row);
    if (a->total && a->total - 1 > last)
        return fail(ISORAND_EINVAL,
                    "an array of %" PRIu64 " is too long for %s %s %s, whose last index here is %" PRIu64, a->total,
                    isorand_profile_name(a->profile), isorand_op_name(a->op), isorand_dtype_name(a->dtype), last);
    if (count && (first > last || count - 1 > last - first))
        return fail(
            ISORAND_EINVAL,
            "%" PRIu64 " elements from index %" PRIu64 " pass the end of %s %s %s, whose last index here is %" PRIu64,
            count, first, isorand_profile_name(a->profile), isorand_op_name(a->op), isorand_dtype_name(a->dtype), last);
    return ISORAND_OK;
}

ISORAND_NOINLINE isorand_status isorand_make_request(const isorand_array *array, uint64_t first, uint64_t count,
                                                     bool resumed, isorand_request *request,
                                                     const isorand_row_def **row)
{
    if (!array)
        return fail(ISORAND_EINVAL, "the array is NULL");
    *request = (isorand_request){*array, first, count, NULL};
    isorand_array *a = &request->array;
    TRY(isorand_find_row(a, row));
    const uint32_t options = isorand_row_options(a, *row);
    TRY(isorand_check_start(a, resumed));
    TRY(check_unused(a, options));
    TRY(check_parameters(a, options));
    if (isorand_profiles[a->profile]->check)
        TRY(isorand_profiles[a->profile]->check(a));
    return check_window(a, *row, options, first, count);
}

isorand_status isorand_validate(const isorand_array *array, uint64_t first, uint64_t count)
{
    isorand_request request;
    const isorand_row_def *row;
    RETURN_IN_DEFAULT_MODE(isorand_make_request(array, first, count, false, &request, &row));
}
