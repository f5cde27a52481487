/* numpy. Its position counts 64-bit words. */
#include <string.h>

#include "core/profile.h"

static const isorand_row_table rows = {
    ROW(ISORAND_BITS, ISORAND_U64, numpy_bits_64, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F32, numpy_uniform_f32, ROW_HOLDS_ODD),
    ROW(ISORAND_UNIFORM, ISORAND_F64, numpy_uniform_f64, 0),
};

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    (void)a, (void)row;
    return INT64_MAX;
}

typedef struct {
    uint32_t constant, multiplier;
} hasher;

static uint32_t hash(hasher *h, uint32_t value)
{
    const uint32_t before = h->constant;
    h->constant *= h->multiplier;
    value = (value ^ before) * h->constant;
    return value ^ value >> 16;
}

/* The key that SeedSequence derives from a seed below 2^64 (numpy/random/bit_generator.pyx). */
static void derive_key(uint64_t seed, uint64_t *key)
{
    hasher in = {0x43B0D7E5u, 0x931E8875u}, out = {0x8B51F9DDu, 0x58F38DEDu};
    uint32_t pool[4];
    for (int j = 0; j < 4; j++)
        pool[j] = hash(&in, j < 2 ? (uint32_t)(seed >> 32 * j) : 0);
    for (int step = 0; step < 16; step++) {
        if (step / 4 != step % 4) {
            const uint32_t mixed = 0xCA01F9DDu * pool[step % 4] - 0x4973F715u * hash(&in, pool[step / 4]);
            pool[step % 4] = mixed ^ mixed >> 16;
        }
    }
    for (size_t j = 0; j < 2; j++) {
        const uint32_t low = hash(&out, pool[2 * j]);
        key[j] = isorand_join(hash(&out, pool[2 * j + 1]), low);
    }
}

static void add_256(uint64_t *sum, const uint64_t *term)
{
    bool carry = false;
    for (int j = 0; j < 4; j++) {
        const bool first = __builtin_add_overflow(sum[j], term[j], &sum[j]);
        carry = __builtin_add_overflow(sum[j], (uint64_t)carry, &sum[j]) || first;
    }
}

static void rebase(isorand_array *start, const uint64_t *distance)
{
    const uint64_t odd_words = start->position % 4 + distance[0] % 4;
    const uint64_t near[4] = {start->position / 4 + odd_words / 4};
    uint64_t far[4];
    for (int j = 0; j < 4; j++)
        far[j] = distance[j] >> 2 | (j < 3 ? distance[j + 1] << 62 : 0);
    if (!(start->flags & ISORAND_USE_STATE))
        derive_key(start->seed, start->state);
    add_256(start->state + 2, near);
    add_256(start->state + 2, far);
    start->flags |= ISORAND_USE_STATE;
    start->seed = 0;
    start->position = odd_words % 4;
}

static void plan_numpy(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    isorand_array start = request->array;
    (void)row;
    rebase(&start, (const uint64_t[4]){4}); /* NumPy steps its counter before the first block */
    plan->job.key = start.state[0];
    plan->job.twin_key = start.state[1];
    memcpy(plan->job.counter, start.state + 2, sizeof plan->job.counter);
    plan->job.first += start.position * 8 / plan->element_bytes;
    isorand_plan_floats(&plan->job, start.dtype, 1, 0, 1);
}

static uint64_t distance(const isorand_request *request)
{
    return isorand_div_up(request->count, 8 / isorand_dtype_size(request->array.dtype));
}

const isorand_profile_def isorand_profile_numpy = {
    .name = "numpy",
    .reproduces = "numpy.random.Philox",
    .rows = &rows,
    .options = ISORAND_HAS_POSITION | ISORAND_HAS_STATE,
    .default_types = {[ISORAND_BITS] = ISORAND_U64, [ISORAND_UNIFORM] = ISORAND_F64},
    .last_position = UINT64_MAX,
    .oracle = isorand_oracle_numpy,
    .last_index = last_index,
    .plan = plan_numpy,
    .distance = distance,
    .skip_step = 4,
    .rebase = rebase,
};
