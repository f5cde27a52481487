#include "evidence.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { SAMPLED_RUNS = 64, FIRST_LOOK = 64 };

int isorand_significant_bits(isorand_dtype dtype)
{
    return dtype == ISORAND_BF16  ? 8
           : dtype == ISORAND_F16 ? 11
           : dtype == ISORAND_F32 ? 24
           : dtype == ISORAND_F64 ? 53
                                  : 64;
}

/* The most that a unit in the last place can be, beside a value of 1. */
static double last_place(isorand_dtype dtype)
{
    return 1 / (double)(UINT64_C(1) << (isorand_significant_bits(dtype) - 1));
}

bool isorand_wide_near(const isorand_comparison *c, uint64_t a, uint64_t b)
{
    return a == b ||
           (isorand_is_float(c->coarser) && isorand_is_near(c, isorand_f64_from_bits(a), isorand_f64_from_bits(b)));
}

isorand_status isorand_read_wide(const isorand_source *source, uint64_t first, uint64_t count, uint64_t *to)
{
    return isorand_read_as(source, isorand_is_float(source->dtype) ? ISORAND_F64 : ISORAND_I64, first, count, to);
}

/* Near a zero of a sine, or where a shift cancels, another math library is many units of the result away, but few of
 * the usual gap between two values. The widest difference known in f32 normals is 2.2e-5, between releases of JAX. */
static void set_tolerance(isorand_comparison *c, uint64_t pairs)
{
    const double unit = last_place(c->coarser), units = isorand_dtype_size(c->coarser) > 2 ? 512 : 1;
    c->relative = 2 * unit;
    c->absolute = 0;
    for (uint64_t i = 0; i < pairs; i++) {
        const double gap = fabs(isorand_f64_from_bits(c->want[i]) - isorand_f64_from_bits(c->want[i + 1]));
        c->absolute += isfinite(gap) ? units * unit * gap / (double)pairs : 0;
    }
}

/* Neighbours stand in for unrelated values. A small sample may have none that are near, so the estimate is also held
 * to half of the bits that vary. */
static isorand_status survey_at(isorand_comparison *c, const isorand_source *source, uint64_t first, uint64_t pairs)
{
    uint64_t varying = 0, near = 0;
    TRY(isorand_read_wide(source, first, pairs + 1, c->want));
    if (isorand_is_float(c->coarser))
        set_tolerance(c, pairs);
    for (uint64_t i = 0; i < pairs; i++) {
        varying |= c->want[i] ^ c->want[i + 1];
        near += isorand_wide_near(c, c->want[i], c->want[i + 1]);
    }
    const double most = fmin(__builtin_popcountll(varying), isorand_significant_bits(c->coarser)) / 2;
    c->bits = near ? fmin(most, log2((double)pairs / (double)near)) : most;
    return ISORAND_OK;
}

/* A request is alike throughout. An array may start with padding, or be the one that was never written. */
isorand_status isorand_survey(isorand_comparison *c)
{
    const uint64_t pairs = isorand_min(c->count, EVIDENCE_RUN) - 1;
    c->coarser = isorand_coarser(c->expected.dtype, c->actual.dtype);
    for (uint64_t j = 0; j < (c->stream ? 1 : 6) && c->bits == 0; j++)
        TRY(survey_at(c, j % 2 ? &c->actual : &c->expected, (c->count - 1 - pairs) / 2 * (j / 2), pairs));
    return ISORAND_OK;
}

static bool is_related(const isorand_comparison *c, const isorand_guess *guess, uint64_t a, uint64_t b)
{
    const double x = isorand_f64_from_bits(a), y = isorand_f64_from_bits(b);
    switch (guess->relation) {
    case RELATION_EQUAL: return a == b;
    case RELATION_NEAR: return isorand_wide_near(c, a, b);
    case RELATION_NARROWED: { /* to nearest or in any direction; f16's subnormals are evenly spaced */
        const double step = last_place(guess->dtype) * fmax(fabs(x), guess->dtype == ISORAND_F16 ? 0x1p-14 : 0x1p-126);
        return a == b || isorand_round(guess->dtype, x) == y ||
               (isorand_round(guess->dtype, y) == y && fabs(x - y) <= step && isfinite(step));
    }
    default: return b == guess->value;
    }
}

static isorand_status try_run(const isorand_comparison *c, const isorand_guess *guess, uint64_t at, uint64_t count,
                              bool *holds)
{
    if (guess->a)
        TRY(isorand_read_wide(guess->a, guess->a_first + at, count, c->want));
    TRY(isorand_read_wide(guess->b, guess->b_first + at, count, c->got));
    for (uint64_t i = 0; i < count && *holds; i++)
        *holds = is_related(c, guess, guess->a ? c->want[i] : 0, c->got[i]);
    return ISORAND_OK;
}

isorand_status isorand_try_guess(const isorand_comparison *c, const isorand_guess *guess, bool *holds)
{
    const uint64_t look = isorand_min(guess->count, FIRST_LOOK), run = isorand_min(guess->count - look, EVIDENCE_RUN);
    const uint64_t last = guess->count - run;
    const uint64_t step = isorand_max(EVIDENCE_RUN, isorand_div_up(last - look, SAMPLED_RUNS - 1));
    *holds = true;
    TRY(try_run(c, guess, 0, look, holds));
    for (uint64_t at = look; *holds && at < last; at += step)
        TRY(try_run(c, guess, at, run, holds));
    return *holds ? try_run(c, guess, last, run, holds) : ISORAND_OK;
}

void isorand_conclude(const isorand_comparison *c, isorand_cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(c->diff->explanation, sizeof c->diff->explanation, format, arguments);
    va_end(arguments);
    c->diff->cause = cause;
}
