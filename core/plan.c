/* Planning: what all profiles share. */
#include <isorand/element/half.h>

#include "profile.h"

void isorand_make_plan(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    *plan = (isorand_plan){
        .kernel = row->kernel,
        .job = {.key = a->seed,
                .first = request->first,
                .count = request->count,
                .low = (uint64_t)a->integer.low,
                .span = a->op == ISORAND_BOOTSTRAP ? a->sample_size : isorand_span(a)},
        .element_bytes = (uint32_t)isorand_dtype_size(a->dtype),
        .sample_size = a->sample_size,
    };
    isorand_profiles[a->profile]->plan(request, row, plan);
}

double isorand_round(isorand_dtype dtype, double x)
{
    if (dtype == ISORAND_F64 || x != x)
        return x;
    if (dtype == ISORAND_F32)
        return (double)(float)x;
    return (double)(dtype == ISORAND_F16 ? isorand_round_to(ISORAND_PRECISION_F16, (float)x)
                                         : isorand_round_to(ISORAND_PRECISION_BF16, (float)x));
}

static uint64_t float_bits(isorand_dtype dtype, double x)
{
    return dtype == ISORAND_F64 ? isorand_f64_bits(x) : isorand_f32_bits((float)x);
}

void isorand_plan_floats(isorand_job *job, isorand_dtype dtype, double scale, double shift, double limit)
{
    job->scale = float_bits(dtype, scale);
    job->shift = float_bits(dtype, shift);
    job->limit = float_bits(dtype, limit);
}

/* A difference of two f32 that is rounded to f64 first still rounds to the right f32, as 53 >= 2 * 24 + 2. */
void isorand_plan_bounds(isorand_job *job, const isorand_array *array, isorand_dtype rounding)
{
    const double low = isorand_round(rounding, array->uniform.low), high = isorand_round(rounding, array->uniform.high);
    isorand_plan_floats(job, array->dtype, isorand_round(rounding, high - low), low, isorand_round(array->dtype, high));
}

void isorand_plan_below(isorand_job *job, uint64_t count, int bits)
{
    job->threshold = (count << (64 - bits)) - 1;
    job->span = count > 0;
}

void isorand_plan_paired(isorand_plan *plan, uint64_t draws)
{
    plan->job.total_words = (uint32_t)isorand_div_up(draws * isorand_recipes[plan->kernel].draw_bytes, 4);
    plan->job.stride = plan->job.total_words - plan->job.total_words / 2;
}

uint64_t isorand_paired_last_index(isorand_kernel kernel)
{
    return ((uint64_t)UINT32_MAX - 1) * 4 / isorand_recipes[kernel].draw_bytes - 1;
}
