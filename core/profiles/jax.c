/* jax; jax-legacy, which is not partitionable; and jax-0.12.1, which has another normal. */
#include <isorand/element/threefry.h>
#include <math.h>

#include "core/profile.h"

#define PARTITIONABLE_ROWS                                                                                             \
    ROW(ISORAND_BITS, ISORAND_U8, jax_bits_8, 0), ROW(ISORAND_BITS, ISORAND_U16, jax_bits_16, 0),                      \
        ROW(ISORAND_BITS, ISORAND_U32, jax_bits_32, 0), ROW(ISORAND_BITS, ISORAND_U64, jax_bits_64, 0),                \
        FLOAT_ROWS(ISORAND_UNIFORM, jax_uniform, ROW_BOUNDS),                                                          \
        ROW(ISORAND_UNIFORM, ISORAND_F64, jax_uniform_f64, ROW_BOUNDS),                                                \
        INDEX_ROWS(ISORAND_INTEGER, jax_integer_32, jax_integer_64, ROW_BOUNDS, NONE, NONE),                           \
        [ISORAND_BERNOULLI][ISORAND_U8] = {KERNEL_jax_bernoulli, ISORAND_HAS_P_F64, KERNEL_jax_wide_bernoulli},        \
        PERMUTATION_ROWS(jax_bits_32, 0)

static const isorand_row_table rows = {PARTITIONABLE_ROWS, FLOAT_ROWS(ISORAND_NORMAL, jax_normal, 0)};
static const isorand_row_table accurate_rows = {PARTITIONABLE_ROWS, FLOAT_ROWS(ISORAND_NORMAL, jax_accurate_normal, 0)};

static const isorand_row_table legacy_rows = {
    ROW(ISORAND_BITS, ISORAND_U8, paired_bits_8, 0),
    ROW(ISORAND_BITS, ISORAND_U16, paired_bits_16, 0),
    ROW(ISORAND_BITS, ISORAND_U32, paired_bits_32, 0),
    ROW(ISORAND_BITS, ISORAND_U64, jax_legacy_bits_64, 0),
    FLOAT_ROWS(ISORAND_UNIFORM, jax_legacy_uniform, ROW_BOUNDS),
    ROW(ISORAND_UNIFORM, ISORAND_F64, jax_legacy_uniform_f64, ROW_BOUNDS),
    FLOAT_ROWS(ISORAND_NORMAL, jax_legacy_normal, 0),
    INDEX_ROWS(ISORAND_INTEGER, jax_legacy_integer_32, jax_legacy_integer_64, ROW_BOUNDS, NONE, NONE),
    [ISORAND_BERNOULLI][ISORAND_U8] = {KERNEL_paired_bernoulli, ISORAND_HAS_P_F64, KERNEL_jax_legacy_wide_bernoulli},
    PERMUTATION_ROWS(paired_bits_32, 0),
};

static isorand_kernel kernel_of(const isorand_array *a, const isorand_row_def *row)
{
    return a->flags & ISORAND_P_F64 ? row->variant : row->kernel;
}

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    return a->profile != ISORAND_JAX_LEGACY ? UINT64_MAX : isorand_paired_last_index(kernel_of(a, row));
}

/* XLA flushes subnormals on a CPU. With bounds of this size or more, no uniform is one. */
static bool may_be_flushed(const isorand_array *a)
{
    const double least = a->dtype == ISORAND_F64 ? 0x1p-866 : 0x1p-57;
    return (a->uniform.low != 0 && fabs(a->uniform.low) < least) ||
           (a->uniform.high != 0 && fabs(a->uniform.high) < least);
}

static isorand_status check(const isorand_array *a)
{
    if (may_be_flushed(a))
        return fail(ISORAND_EINVAL,
                    "low %s and high %s are so small that JAX may flush results to zero; each must be 0 or at least "
                    "2^-57 (f64: 2^-866), or use v1",
                    isorand_show(a->uniform.low).text, isorand_show(a->uniform.high).text);
    return ISORAND_OK;
}

/* Key j of a split in two. */
static uint64_t split(const isorand_array *a, uint64_t key, uint32_t j)
{
    return a->profile != ISORAND_JAX_LEGACY ? isorand_threefry_wide(key, j) : isorand_paired_split(key, j, 2);
}

/* No value is below low, so with reversed bounds all are equal to it. Adding -0 keeps even a zero's sign. */
static void plan_uniform(const isorand_array *a, isorand_job *job)
{
    const double low = isorand_round(a->dtype, a->uniform.low);
    if (isorand_round(a->dtype, a->uniform.high) < low)
        isorand_plan_floats(job, a->dtype, -0.0, low, low);
    else
        isorand_plan_bounds(job, a, a->dtype);
}

static void plan_integer(const isorand_array *a, isorand_plan *plan)
{
    isorand_job *job = &plan->job;
    const uint64_t root = (UINT64_C(1) << 4 * plan->element_bytes) % job->span;
    job->key = split(a, a->seed, 0);
    job->twin_key = split(a, a->seed, 1);
    job->threshold = (plan->element_bytes == 8 ? root * root : isorand_low(root * root)) % job->span;
    job->inverse = UINT64_MAX / job->span;
}

/* JAX sorts until ties are unlikely to survive: ceil(3 log n / log(2^32 - 1)) times. One key sorts to itself. */
static void plan_permutation(const isorand_array *a, isorand_plan *plan)
{
    plan->sort_rounds = a->sample_size <= 1625 ? 1 : a->sample_size <= 2642245 ? 2 : 3;
    uint64_t key = a->seed;
    for (int round = 0; round < plan->sort_rounds; round++, key = split(a, key, 0))
        plan->round_keys[round] = split(a, key, 1);
}

static void plan_jax(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    plan->kernel = kernel_of(a, row);
    if (a->profile == ISORAND_JAX_LEGACY)
        isorand_plan_paired(plan, a->op == ISORAND_PERMUTATION ? a->sample_size : a->total);
    if (a->op == ISORAND_UNIFORM)
        plan_uniform(a, &plan->job);
    else if (a->op == ISORAND_INTEGER)
        plan_integer(a, plan);
    else if (a->op == ISORAND_PERMUTATION)
        plan_permutation(a, plan);
    else if (a->op == ISORAND_BERNOULLI && a->flags & ISORAND_P_F64)
        isorand_plan_below(&plan->job, (uint64_t)ceil(a->bernoulli.p * 0x1p52), 52);
    else if (a->op == ISORAND_BERNOULLI)
        isorand_plan_below(&plan->job, (uint64_t)ceilf((float)a->bernoulli.p * 0x1p23f), 23);
}

#define JAX                                                                                                            \
    .max_sample_size = INT32_MAX, .oracle = isorand_oracle_jax, .last_index = last_index, .plan = plan_jax,            \
    .check = check, .accepts = ACCEPTS_EQUAL_BOUNDS | ACCEPTS_REVERSED_BOUNDS | ACCEPTS_NO_INTEGERS | ACCEPTS_ANY_P,   \
    .default_types = {[ISORAND_INTEGER] = ISORAND_I32, [ISORAND_PERMUTATION] = ISORAND_I32}

const isorand_profile_def isorand_profile_jax = {JAX, .name = "jax", .reproduces = "JAX through 0.12.0, partitionable",
                                                 .rows = &rows};

const isorand_profile_def isorand_profile_jax_legacy = {JAX, .name = "jax-legacy",
                                                        .reproduces = "JAX through 0.12.0, not partitionable",
                                                        .rows = &legacy_rows, .options = ISORAND_NEEDS_TOTAL};

const isorand_profile_def isorand_profile_jax_0_12_1 = {
    JAX, .name = "jax-0.12.1", .reproduces = "JAX from 0.12.1, partitionable", .rows = &accurate_rows};
