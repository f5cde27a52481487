/* mlx and mlx-global. */
#include <isorand/element/mlx.h>
#include <math.h>

#include "core/profile.h"

static const isorand_row_table rows = {
    ROW(ISORAND_BITS, ISORAND_U8, paired_bits_8, 0),
    ROW(ISORAND_BITS, ISORAND_U16, paired_bits_16, 0),
    ROW(ISORAND_BITS, ISORAND_U32, paired_bits_32, 0),
    FLOAT_ROWS(ISORAND_UNIFORM, mlx_uniform, ROW_BOUNDS),
    [ISORAND_NORMAL][ISORAND_F16] = {KERNEL_mlx_normal_f16, ISORAND_HAS_MEAN_STD | ISORAND_HAS_VIA_F32,
                                     KERNEL_mlx_cast_normal_f16},
    [ISORAND_NORMAL][ISORAND_BF16] = {KERNEL_mlx_normal_bf16, ISORAND_HAS_MEAN_STD | ISORAND_HAS_VIA_F32,
                                      KERNEL_mlx_cast_normal_bf16},
    ROW(ISORAND_NORMAL, ISORAND_F32, mlx_normal_f32, ISORAND_HAS_MEAN_STD),
    INDEX_ROWS(ISORAND_INTEGER, mlx_integer_32, mlx_integer_64, ROW_BOUNDS, NONE, NONE),
    ROW(ISORAND_BERNOULLI, ISORAND_U8, paired_bernoulli, 0),
    PERMUTATION_ROWS(paired_bits_32, 0),
};

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    (void)a;
    return isorand_paired_last_index(row->kernel);
}

static isorand_dtype normal_type(const isorand_array *a)
{
    return a->flags & ISORAND_VIA_F32 ? ISORAND_F32 : a->dtype;
}

static double normal_scale(const isorand_array *a)
{
    const isorand_dtype t = normal_type(a);
    return isorand_round(t, isorand_round(t, (double)ISORAND_SQRT2) * isorand_round(t, a->normal.std));
}

/* MLX converts an f32 uniform to i32, and what comes of one that rounds to 2^31 depends on the processor. */
static bool stays_within_i32(const isorand_array *a)
{
    const float low = (float)a->integer.low, width = (float)a->integer.high - low;
    return a->integer.low >= INT32_MIN && a->integer.high >= INT32_MIN && low < 0x1p31f &&
           a->integer.high <= INT64_C(1) << 31 && width * 0x1.fffffep-1f + low < 0x1p31f;
}

static isorand_status check(const isorand_array *a)
{
    if (!stays_within_i32(a))
        return fail(ISORAND_EINVAL,
                    "low %" PRId64 " and high %" PRId64 " take mlx past i32, as it draws them in f32; v1 takes any",
                    a->integer.low, a->integer.high);
    if (a->op == ISORAND_NORMAL && !isfinite(normal_scale(a)))
        return fail(ISORAND_EINVAL, "std %s is too large for mlx: sqrt(2) times it must be finite in %s",
                    isorand_show(a->normal.std).text, isorand_dtype_name(normal_type(a)));
    return ISORAND_OK;
}

/* The key of call `position` after mx.random.seed. Each call splits the state, keeps one half and uses the other. */
static uint64_t implicit_key(isorand_cursor *cursor, uint64_t seed, uint64_t position)
{
    if (cursor->mlx.position == 0 || cursor->mlx.position > position || cursor->mlx.seed != seed) {
        cursor->mlx.seed = cursor->mlx.state = seed;
        cursor->mlx.position = 0;
    }
    for (; cursor->mlx.position < position; cursor->mlx.position++)
        cursor->mlx.state = isorand_paired_split(cursor->mlx.state, 0, 2);
    return isorand_paired_split(cursor->mlx.state, 1, 2);
}

/* How many words convert to an f32 below the bound. */
static uint64_t words_below(float bound)
{
    uint64_t count = 0;
    for (uint64_t step = UINT64_C(1) << 32; step > 0; step /= 2)
        if (count + step - 1 <= UINT32_MAX && (float)(uint32_t)(count + step - 1) < bound)
            count += step;
    return count;
}

static void plan_mlx(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    isorand_job *job = &plan->job;
    if (a->profile == ISORAND_MLX_GLOBAL)
        job->key = implicit_key(request->cursor, a->seed, a->position);
    isorand_plan_paired(plan, a->op == ISORAND_PERMUTATION ? a->sample_size : a->total);
    if (a->op == ISORAND_UNIFORM) {
        isorand_plan_bounds(job, a, a->dtype);
    } else if (a->op == ISORAND_NORMAL) {
        plan->kernel = a->flags & ISORAND_VIA_F32 ? row->variant : row->kernel;
        isorand_plan_floats(job, a->dtype, normal_scale(a), isorand_round(normal_type(a), a->normal.mean), 0);
    } else if (a->op == ISORAND_INTEGER) {
        const float low = (float)a->integer.low, high = (float)a->integer.high;
        isorand_plan_floats(job, ISORAND_F32, (double)(high - low), (double)low, 0);
    } else if (a->op == ISORAND_BERNOULLI) {
        isorand_plan_below(job, words_below((float)a->bernoulli.p * 0x1.000002p32f), 32);
    } else if (a->op == ISORAND_PERMUTATION) {
        plan->round_keys[plan->sort_rounds++] = job->key;
    }
}

static uint64_t one_call(const isorand_request *request)
{
    (void)request;
    return 1;
}

#define MLX                                                                                                            \
    .rows = &rows, .max_sample_size = UINT32_MAX - 1, .oracle = isorand_oracle_mlx, .last_index = last_index,          \
    .plan = plan_mlx, .check = check,                                                                                  \
    .accepts =                                                                                                         \
        ACCEPTS_EQUAL_BOUNDS | ACCEPTS_REVERSED_BOUNDS | ACCEPTS_NO_INTEGERS | ACCEPTS_NEGATIVE_STD | ACCEPTS_ANY_P,   \
    .default_types = {[ISORAND_INTEGER] = ISORAND_I32, [ISORAND_PERMUTATION] = ISORAND_U32}

const isorand_profile_def isorand_profile_mlx = {MLX, .name = "mlx", .reproduces = "MLX with an explicit key",
                                                 .options = ISORAND_NEEDS_TOTAL};

const isorand_profile_def isorand_profile_mlx_global = {
    MLX,
    .name = "mlx-global",
    .reproduces = "MLX after mx.random.seed",
    .options = ISORAND_NEEDS_TOTAL | ISORAND_HAS_POSITION,
    .last_position = UINT64_C(1) << 30,
    .replays_position = true,
    .distance = one_call,
};
