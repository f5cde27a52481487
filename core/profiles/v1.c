/* v1, and philox: its substream 0 with integers that are never refused. */
#include <isorand/element/brownian.h>
#include <math.h>

#include "core/profile.h"

#define WORDS (UINT64_C(1) << 32)

#define SHARED_ROWS                                                                                                    \
    ROW(ISORAND_BITS, ISORAND_U32, v1_bits_32, 0), ROW(ISORAND_BITS, ISORAND_U64, v1_bits_64, 0),                      \
        INDEX_ROWS(ISORAND_BOOTSTRAP, v1_integer_32, v1_integer_64, ISORAND_HAS_REPLICATES, NONE, NONE),               \
        PERMUTATION_ROWS(v1_bits_64, ISORAND_HAS_REPLICATES)

static const isorand_row_table v1_rows = {
    SHARED_ROWS,
    FLOAT_ROWS(ISORAND_UNIFORM, v1_uniform, ROW_BOUNDS),
    ROW(ISORAND_UNIFORM, ISORAND_F64, v1_uniform_f64, ROW_BOUNDS),
    ROW(ISORAND_DENSE, ISORAND_F32, v1_dense_f32, 0),
    ROW(ISORAND_DENSE, ISORAND_F64, v1_dense_f64, 0),
    FLOAT_ROWS(ISORAND_NORMAL, v1_normal, ISORAND_HAS_MEAN_STD),
    ROW(ISORAND_NORMAL, ISORAND_F64, v1_normal_f64, ISORAND_HAS_MEAN_STD),
    INDEX_ROWS(ISORAND_INTEGER, v1_integer_32, v1_integer_64, ROW_BOUNDS, NONE, v1_wide_integer_64),
    ROW(ISORAND_BERNOULLI, ISORAND_U8, v1_bernoulli, 0),
    FLOAT_ROWS(ISORAND_BROWNIAN, v1_brownian, 0),
    ROW(ISORAND_BROWNIAN, ISORAND_F64, v1_brownian_f64, 0),
};

static const isorand_row_table philox_rows = {
    SHARED_ROWS,
    ROW(ISORAND_UNIFORM, ISORAND_F64, v1_uniform_f64, 0),
    INDEX_ROWS(ISORAND_INTEGER, v1_integer_32, v1_integer_64, ISORAND_HAS_HIGH, NONE, NONE),
};

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    if (isorand_has_replicates(a->op)) {
        const uint64_t draws = a->op == ISORAND_BOOTSTRAP ? 2 * ISORAND_FIRST_SORT_KEY : ISORAND_FIRST_SORT_KEY;
        return draws - draws % a->sample_size - 1;
    }
    return isorand_recipes[row->kernel].draw_bytes == 8 || isorand_span(a) > WORDS ? INT64_MAX : UINT64_MAX;
}

static void plan_uniform(const isorand_array *a, isorand_job *job)
{
    const double low = isorand_round(a->dtype, a->uniform.low), high = isorand_round(a->dtype, a->uniform.high);
    const double last = a->dtype == ISORAND_F64 ? nextafter(high, low) : (double)nextafterf((float)high, (float)low);
    isorand_plan_floats(job, a->dtype, high - low, low, last);
}

static uint64_t tick_of(double time)
{
    return (uint64_t)(llrint(time * 0x1p32) + (1LL << (ISORAND_BROWNIAN_LEVELS - 1)));
}

static void plan_v1(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    isorand_job *job = &plan->job;
    job->counter[1] = a->substream;
    if (a->op == ISORAND_UNIFORM) {
        plan_uniform(a, job);
    } else if (a->op == ISORAND_NORMAL) {
        isorand_plan_floats(job, a->dtype, a->normal.std, a->normal.mean, 0);
    } else if (a->op == ISORAND_BERNOULLI) {
        isorand_plan_below(job, (uint64_t)ceil(a->bernoulli.p * 0x1p53), 53);
    } else if (a->op == ISORAND_BROWNIAN) {
        job->key = isorand_brownian_key((isorand_v1){a->seed, a->substream});
        job->counter[2] = tick_of(a->brownian.start);
        job->counter[3] = tick_of(a->brownian.end);
    } else if (a->op == ISORAND_PERMUTATION) {
        job->first += ISORAND_FIRST_SORT_KEY;
        plan->round_keys[plan->sort_rounds++] = a->seed;
    } else if (job->span > 0 && a->profile == ISORAND_V1) {
        job->inverse = (0 - job->span) % job->span;
        job->threshold = job->span > WORDS ? job->inverse : WORDS % job->span;
        plan->kernel = job->span > WORDS ? row->variant : row->kernel;
    }
}

static isorand_status check_philox(const isorand_array *a)
{
    if (isorand_span(a) > WORDS)
        return fail(ISORAND_EINVAL, "high %" PRId64 " is past philox's largest, 4294967296; v1 takes any",
                    a->integer.high);
    return ISORAND_OK;
}

const isorand_profile_def isorand_profile_v1 = {
    .name = "v1",
    .reproduces = "itself",
    .rows = &v1_rows,
    .options = ISORAND_HAS_SUBSTREAM,
    .last_substream = (UINT64_C(1) << 56) - 1,
    .max_sample_size = WORDS,
    .oracle = isorand_oracle_v1,
    .last_index = last_index,
    .plan = plan_v1,
};

const isorand_profile_def isorand_profile_philox = {
    .name = "philox",
    .reproduces = "plain Philox4x32-10",
    .rows = &philox_rows,
    .default_types = {[ISORAND_UNIFORM] = ISORAND_F64},
    .max_sample_size = WORDS,
    .oracle = isorand_oracle_v1,
    .last_index = last_index,
    .plan = plan_v1,
    .check = check_philox,
};
