/* torch-cuda, whose position is the generator's offset; torch-cpu and torch-cpu-legacy, whose position counts words. */
#include <isorand/element/curand.h>

#include "core/profile.h"

enum { WIDE_SPAN = 1 << 28, CARD_STEP = 256, MAX_CARD = 1 << 24, MAX_SHUFFLED = 1 << 27 };

/* MT19937 is reached by running it, at some 10^10 words a second. */
#define LAST_MT_WORD (UINT64_C(1) << 40)

static const isorand_row_table cuda_rows = {
    FLOAT_ROWS(ISORAND_UNIFORM, torch_uniform, ROW_BOUNDS),
    ROW(ISORAND_UNIFORM, ISORAND_F64, torch_uniform_f64, ROW_BOUNDS),
    FLOAT_ROWS(ISORAND_NORMAL, torch_normal, ISORAND_HAS_MEAN_STD),
    INDEX_ROWS(ISORAND_INTEGER, torch_integer_32, torch_integer_64, ROW_BOUNDS, torch_wide_integer_32,
               torch_wide_integer_64),
    ROW(ISORAND_BERNOULLI, ISORAND_U8, torch_bernoulli, 0),
};

/* PyTorch's f64 normals come from the platform's libm, so ours agree with them only to the last bits. */
#define CPU_ROWS                                                                                                       \
    ROW(ISORAND_UNIFORM, ISORAND_F32, torch_cpu_uniform_f32, ROW_BOUNDS),                                              \
        ROW(ISORAND_UNIFORM, ISORAND_F64, torch_cpu_uniform_f64, ROW_BOUNDS),                                          \
        ROW(ISORAND_NORMAL, ISORAND_F16, SERIAL, ISORAND_HAS_MEAN_STD | ISORAND_NEEDS_TOTAL),                          \
        ROW(ISORAND_NORMAL, ISORAND_BF16, SERIAL, ISORAND_HAS_MEAN_STD | ISORAND_NEEDS_TOTAL),                         \
        ROW(ISORAND_NORMAL, ISORAND_F32, SERIAL, ISORAND_HAS_MEAN_STD | ISORAND_NEEDS_TOTAL),                          \
        ROW(ISORAND_NORMAL, ISORAND_F64, SERIAL, ISORAND_HAS_MEAN_STD | ISORAND_NEEDS_TOTAL | ROW_CLOSE),              \
        INDEX_ROWS(ISORAND_INTEGER, torch_cpu_integer_32, torch_cpu_integer_64, ROW_BOUNDS, torch_cpu_wide_integer_32, \
                   torch_cpu_wide_integer_64),                                                                         \
        PERMUTATION_ROWS(SERIAL, 0)

static const isorand_row_table cpu_rows = {
    CPU_ROWS,
    ROW(ISORAND_UNIFORM, ISORAND_F16, torch_cpu_uniform_f16, ROW_BOUNDS),
    ROW(ISORAND_UNIFORM, ISORAND_BF16, torch_cpu_uniform_bf16, ROW_BOUNDS),
};

static const isorand_row_table legacy_rows = {
    CPU_ROWS,
    ROW(ISORAND_UNIFORM, ISORAND_F16, torch_legacy_uniform_f16, ROW_BOUNDS),
    ROW(ISORAND_UNIFORM, ISORAND_BF16, torch_legacy_uniform_bf16, ROW_BOUNDS),
};

/* PyTorch splits a CUDA tensor of more than 2 GiB into several launches, with another layout. */
static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    (void)row;
    return (a->profile == ISORAND_TORCH_CUDA ? (UINT64_C(1) << 31) / isorand_dtype_size(a->dtype) : LAST_MT_WORD) - 1;
}

static isorand_status check_cuda(const isorand_array *a)
{
    if (a->card == 0)
        return fail(ISORAND_EINVAL, "torch-cuda needs the card, because PyTorch's values differ between cards; give "
                                    "one such as 'RTX 4090', or its thread count T");
    if (a->card % CARD_STEP || a->card > MAX_CARD)
        return fail(ISORAND_EINVAL, "%" PRIu64 " is no card's thread count; T is a multiple of %d, up to %d", a->card,
                    CARD_STEP, MAX_CARD);
    if (a->position % 4)
        return fail(ISORAND_EINVAL,
                    "position %" PRIu64 " is no offset of PyTorch's CUDA generator, which are multiples of 4",
                    a->position);
    return ISORAND_OK;
}

/* How many words give a uniform below p. It never falls as the word rises, and a few words give 1. */
static uint64_t words_below(float p)
{
    uint64_t count = 0;
    for (uint64_t step = UINT64_C(1) << 31; step > 0; step /= 2)
        count += isorand_curand_uniform((uint32_t)(count + step - 1)) < p ? step : 0;
    return count;
}

static void plan_torch(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    isorand_job *job = &plan->job;
    job->counter[0] = a->position / 4;
    job->stride = (uint32_t)a->card;
    if (a->op == ISORAND_UNIFORM) {
        isorand_plan_bounds(job, a,
                            a->profile == ISORAND_TORCH_CPU && a->dtype != ISORAND_F64 ? ISORAND_F32 : a->dtype);
    } else if (a->op == ISORAND_NORMAL) {
        isorand_plan_floats(job, a->dtype, a->normal.std, a->normal.mean, 0);
    } else if (a->op == ISORAND_BERNOULLI) {
        isorand_plan_below(job, words_below((float)a->bernoulli.p), 32);
    } else if (a->op == ISORAND_INTEGER) {
        plan->kernel = job->span >= WIDE_SPAN ? row->variant : row->kernel;
        job->inverse = UINT64_MAX / job->span;
    }
}

static uint64_t cuda_distance(const isorand_request *request)
{
    const isorand_array *a = &request->array;
    const uint64_t per_block = a->dtype == ISORAND_F64 || isorand_span(a) >= WIDE_SPAN ? 2 : 4;
    return 4 * isorand_div_up(request->count, per_block * a->card);
}

const isorand_profile_def isorand_profile_torch_cuda = {
    .name = "torch-cuda",
    .reproduces = "PyTorch on an NVIDIA card",
    .rows = &cuda_rows,
    .options = ISORAND_HAS_POSITION | ISORAND_HAS_CARD,
    .accepts = ACCEPTS_EQUAL_BOUNDS,
    .last_position = INT64_MAX,
    .oracle = isorand_oracle_torch_cuda,
    .last_index = last_index,
    .plan = plan_torch,
    .check = check_cuda,
    .distance = cuda_distance,
};

#define TORCH_CPU                                                                                                      \
    .options = ISORAND_HAS_POSITION, .last_position = LAST_MT_WORD, .replays_position = true,                          \
    .accepts = ACCEPTS_EQUAL_BOUNDS, .max_sample_size = MAX_SHUFFLED, .oracle = isorand_oracle_torch_cpu,              \
    .last_index = last_index, .plan = plan_torch

const isorand_profile_def isorand_profile_torch_cpu = {TORCH_CPU, .name = "torch-cpu",
                                                       .reproduces = "PyTorch on x86-64", .rows = &cpu_rows};

const isorand_profile_def isorand_profile_torch_cpu_legacy = {
    TORCH_CPU, .name = "torch-cpu-legacy", .reproduces = "PyTorch on x86-64, with the older f16 and bf16",
    .rows = &legacy_rows};
