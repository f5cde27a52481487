/* The checks of each operation's parameters. A profile accepts what its library accepts. */
#include <math.h>

#include "profile.h"

#define SHOW(x) isorand_show(x).text

isorand_status isorand_not_in_row(const isorand_array *a, const char *option, const char *advice)
{
    return fail(ISORAND_EINVAL, "%s %s %s has no %s; %s", isorand_profile_name(a->profile), isorand_op_name(a->op),
                isorand_dtype_name(a->dtype), option, advice);
}

static bool accepts(const isorand_array *a, uint32_t what)
{
    return isorand_profiles[a->profile]->accepts & what;
}

static isorand_status check_unused(const isorand_array *a, uint32_t options)
{
    const char *advice = "leave it out";
    if (a->op != ISORAND_UNIFORM && (a->uniform.low != 0 || a->uniform.high != 0))
        return isorand_not_in_row(a, "uniform low or high", advice);
    if (a->op != ISORAND_NORMAL && (a->normal.mean != 0 || a->normal.std != 0))
        return isorand_not_in_row(a, "mean or std", advice);
    if (a->op != ISORAND_INTEGER && (a->integer.low || a->integer.high))
        return isorand_not_in_row(a, "integer low or high", advice);
    if (a->op != ISORAND_BERNOULLI && a->bernoulli.p != 0)
        return isorand_not_in_row(a, "p", advice);
    if (a->op != ISORAND_BROWNIAN && (a->brownian.start != 0 || a->brownian.end != 0))
        return isorand_not_in_row(a, "start or end", advice);
    if (!isorand_has_replicates(a->op) && a->sample_size)
        return isorand_not_in_row(a, "sample size", advice);
    if (a->flags & ISORAND_VIA_F32 && !(options & ISORAND_HAS_VIA_F32))
        return isorand_not_in_row(a, "via-f32 form", "only the f16 and bf16 normals of mlx and mlx-global have");
    if (a->flags & ISORAND_P_F64 && !(options & ISORAND_HAS_P_F64))
        return isorand_not_in_row(a, "p-f64 form", "only the bernoulli of the jax profiles has");
    return ISORAND_OK;
}

static bool guards_spread(const isorand_array *a)
{
    return a->profile == ISORAND_V1 && !(a->flags & ISORAND_ANY_SPREAD);
}

/* The gap between a value of the type and the next one away from zero. */
static double spacing_at(isorand_dtype dtype, double x)
{
    const double least_normal = dtype == ISORAND_F64 ? 0x1p-1022 : dtype == ISORAND_F16 ? 0x1p-14 : 0x1p-126;
    const double last_place = dtype == ISORAND_F64   ? 0x1p-52
                              : dtype == ISORAND_F32 ? 0x1p-23
                              : dtype == ISORAND_F16 ? 0x1p-10
                                                     : 0x1p-7;
    const double power = isorand_f64_from_bits(isorand_f64_bits(x) & UINT64_C(0x7ff0000000000000));
    return last_place * (power > least_normal ? power : least_normal);
}

static const char *remedy(const isorand_array *a)
{
    return a->dtype == ISORAND_F64 ? "draw values near 0 and keep the offset or the scale apart"
                                   : "use a wider type, such as f64";
}

/* Rounding must leave more than one value, and may move the bounds by an eighth of the width between them. */
static isorand_status check_uniform_spread(const isorand_array *a, double low, double high)
{
    const double moved = fabs(low - a->uniform.low) + fabs(high - a->uniform.high);
    const double spacing = spacing_at(a->dtype, low < 0 ? high : low);
    if (high - low > spacing && 8 * moved <= a->uniform.high - a->uniform.low)
        return ISORAND_OK;
    return fail(ISORAND_EINVAL, "%s cannot hold the spread from low %s to high %s, where its values lie %s apart; %s",
                isorand_dtype_name(a->dtype), SHOW(a->uniform.low), SHOW(a->uniform.high), SHOW(spacing), remedy(a));
}

/* At a std of one spacing, rounding adds 4% to it; below that it soon leaves a constant. */
static isorand_status check_normal_spread(const isorand_array *a)
{
    const char *type = isorand_dtype_name(a->dtype);
    const double spacing = spacing_at(a->dtype, a->normal.mean), reach = a->dtype == ISORAND_F64 ? 8.58 : 6.24;
    if (a->normal.std > 0 && a->normal.std < spacing)
        return fail(ISORAND_EINVAL, "%s cannot hold the spread of std %s at mean %s, where its values lie %s apart; %s",
                    type, SHOW(a->normal.std), SHOW(a->normal.mean), SHOW(spacing), remedy(a));
    if (!isfinite(isorand_round(a->dtype, fabs(a->normal.mean) + reach * a->normal.std)))
        return fail(ISORAND_EINVAL,
                    "%s cannot hold the spread of std %s at mean %s, as some values would be infinite; %s", type,
                    SHOW(a->normal.std), SHOW(a->normal.mean), remedy(a));
    return ISORAND_OK;
}

static isorand_status check_uniform(isorand_array *a, uint32_t options)
{
    if (!(options & ISORAND_HAS_HIGH)) {
        if (a->uniform.low != 0 || (a->uniform.high != 0 && a->uniform.high != 1))
            return isorand_not_in_row(a, "low or high", "it lies between 0 and 1, and v1 takes any bounds");
        a->uniform.high = 1;
    }
    const char *type = isorand_dtype_name(a->dtype);
    const double low = isorand_round(a->dtype, a->uniform.low), high = isorand_round(a->dtype, a->uniform.high);
    if (!isfinite(low) || !isfinite(high))
        return fail(ISORAND_EINVAL, "low %s and high %s must both be finite in %s", SHOW(a->uniform.low),
                    SHOW(a->uniform.high), type);
    if (a->uniform.low > a->uniform.high && accepts(a, ACCEPTS_EQUAL_BOUNDS) && !accepts(a, ACCEPTS_REVERSED_BOUNDS))
        return fail(ISORAND_EINVAL, "low %s must not be above high %s", SHOW(a->uniform.low), SHOW(a->uniform.high));
    if (low >= high && !accepts(a, ACCEPTS_EQUAL_BOUNDS))
        return fail(ISORAND_EINVAL, "low %s must be below high %s%s%s", SHOW(a->uniform.low), SHOW(a->uniform.high),
                    a->uniform.low < a->uniform.high ? " after rounding to " : "",
                    a->uniform.low < a->uniform.high ? type : "");
    const isorand_dtype working = a->profile == ISORAND_V1 && a->dtype != ISORAND_F64 ? ISORAND_F32 : a->dtype;
    if (!isfinite(isorand_round(working, high - low)))
        return fail(ISORAND_EINVAL, "low %s and high %s lie too far apart: their difference must be finite in %s",
                    SHOW(a->uniform.low), SHOW(a->uniform.high), isorand_dtype_name(working));
    return guards_spread(a) ? check_uniform_spread(a, low, high) : ISORAND_OK;
}

static isorand_status check_normal(isorand_array *a, uint32_t options)
{
    if (!(options & ISORAND_HAS_MEAN_STD)) {
        if (a->normal.mean != 0 || (a->normal.std != 0 && a->normal.std != 1))
            return isorand_not_in_row(a, "mean or std",
                                      "it is the standard normal, so scale the result as you would there");
        a->normal.std = 1;
    }
    if (!isfinite(isorand_round(a->dtype, a->normal.mean)) || !isfinite(isorand_round(a->dtype, a->normal.std)))
        return fail(ISORAND_EINVAL, "mean %s and std %s must both be finite in %s", SHOW(a->normal.mean),
                    SHOW(a->normal.std), isorand_dtype_name(a->dtype));
    if (a->normal.std < 0 && !accepts(a, ACCEPTS_NEGATIVE_STD))
        return fail(ISORAND_EINVAL, "std %s is negative; it must be 0 or more", SHOW(a->normal.std));
    return guards_spread(a) ? check_normal_spread(a) : ISORAND_OK;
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
        return isorand_not_in_row(a, "low other than 0", "add it to the result, or use v1");
    if (a->integer.low >= a->integer.high && accepts(a, ACCEPTS_NO_INTEGERS))
        return check_fit(a->dtype, a->integer.low, a->integer.low);
    if (a->integer.low >= a->integer.high)
        return fail(ISORAND_EINVAL, "low %" PRId64 " must be below high %" PRId64 ", which is never drawn",
                    a->integer.low, a->integer.high);
    return check_fit(a->dtype, a->integer.low, a->integer.high - 1);
}

static isorand_status check_bernoulli(isorand_array *a)
{
    if (accepts(a, ACCEPTS_ANY_P) && !isnan(a->bernoulli.p))
        a->bernoulli.p = fmin(fmax(a->bernoulli.p, 0), 1);
    if (!(a->bernoulli.p >= 0 && a->bernoulli.p <= 1))
        return fail(ISORAND_EINVAL, "p %s is no probability; it must lie from 0 to 1", SHOW(a->bernoulli.p));
    return ISORAND_OK;
}

static isorand_status check_brownian(const isorand_array *a)
{
    enum { LAST_TIME = 32768 };
    if (!(fabs(a->brownian.start) <= LAST_TIME && fabs(a->brownian.end) <= LAST_TIME))
        return fail(ISORAND_EINVAL, "start %s and end %s must both lie from -%d to %d; use a larger unit of time",
                    SHOW(a->brownian.start), SHOW(a->brownian.end), LAST_TIME, LAST_TIME);
    return ISORAND_OK;
}

isorand_status isorand_check_parameters(isorand_array *a, uint32_t options)
{
    const isorand_profile_def *profile = isorand_profiles[a->profile];
    TRY(check_unused(a, options));
    switch (a->op) {
    case ISORAND_UNIFORM: return check_uniform(a, options);
    case ISORAND_NORMAL: return check_normal(a, options);
    case ISORAND_INTEGER: return check_integer(a, options);
    case ISORAND_BERNOULLI: return check_bernoulli(a);
    case ISORAND_BROWNIAN: return check_brownian(a);
    case ISORAND_BOOTSTRAP:
    case ISORAND_PERMUTATION:
        if (a->sample_size > profile->max_sample_size)
            return fail(ISORAND_EINVAL, "a sample size of %" PRIu64 " is past %s's largest, %" PRIu64, a->sample_size,
                        profile->name, profile->max_sample_size);
        return check_fit(a->dtype, 0, (int64_t)a->sample_size - 1);
    default: return ISORAND_OK;
    }
}
