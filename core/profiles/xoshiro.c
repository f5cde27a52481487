/* xoshiro and xoshiro-substream. Their position counts 64-bit words. */
#include <string.h>

#include "backend/jump.h"
#include "core/profile.h"

/* A serial window is reached by making all that comes before it, at about 10^9 elements a second. */
#define LAST_SERIAL_INDEX ((UINT64_C(1) << 40) - 1)

static const isorand_row_table rows = {
    ROW(ISORAND_BITS, ISORAND_U64, xoshiro_bits_64, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F32, xoshiro_uniform_f32, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F64, xoshiro_uniform_f64, 0),
    ROW(ISORAND_NORMAL, ISORAND_F64, SERIAL, ISORAND_HAS_MEAN_STD),
    INDEX_ROWS(ISORAND_INTEGER, SERIAL, SERIAL, ROW_BOUNDS, NONE, NONE),
    PERMUTATION_ROWS(SERIAL, 0),
};

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    (void)a;
    return row->kernel == KERNEL_SERIAL ? LAST_SERIAL_INDEX : UINT64_MAX;
}

static isorand_status check(const isorand_array *a)
{
    if (a->flags & ISORAND_USE_STATE &&
        ((a->state[0] | a->state[1] | a->state[2] | a->state[3]) == 0 || a->state[4] || a->state[5]))
        return fail(ISORAND_EINVAL, "a xoshiro state is four words that are not all zero");
    return ISORAND_OK;
}

static isorand_xoshiro origin(const isorand_array *a)
{
    if (a->flags & ISORAND_USE_STATE)
        return isorand_xoshiro_from(a->state);
    return a->profile == ISORAND_XOSHIRO ? isorand_xoshiro_seed(a->seed)
                                         : isorand_xoshiro_substream(a->seed, a->substream);
}

static void plan_xoshiro(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    isorand_xoshiro start = origin(a);
    uint64_t position = a->position, ahead = row->kernel == KERNEL_SERIAL ? 0 : request->first;
    /* The cursor counts in 64 bits, so a window that could pass 2^64 gets an origin of its own. */
    if ((position | ahead | request->count) >> 62 != 0) {
        start = isorand_xoshiro_skip(isorand_xoshiro_skip(start, position), ahead);
        position = ahead = 0;
    }
    memcpy(plan->job.counter, isorand_xoshiro_seek(request->cursor, start, position + ahead).s,
           sizeof plan->job.counter);
    plan->job.first = 0;
    isorand_plan_floats(&plan->job, a->dtype, 1, 0, 1);
}

static uint64_t distance(const isorand_request *request)
{
    return request->count;
}

static void rebase(isorand_array *start, const uint64_t *words)
{
    isorand_xoshiro x = isorand_xoshiro_skip(origin(start), start->position);
    for (unsigned bit = 0; bit < 256; bit++)
        if (words[bit / 64] >> bit % 64 & 1)
            x = isorand_xoshiro_jump(x, isorand_jump_of_power(bit));
    memcpy(start->state, x.s, sizeof x.s);
    start->flags |= ISORAND_USE_STATE;
    start->seed = start->substream = start->position = 0;
}

#define XOSHIRO                                                                                                        \
    .rows = &rows,                                                                                                     \
    .default_types = {[ISORAND_BITS] = ISORAND_U64, [ISORAND_UNIFORM] = ISORAND_F64, [ISORAND_NORMAL] = ISORAND_F64},  \
    .last_position = UINT64_MAX, .max_sample_size = LAST_SERIAL_INDEX, .oracle = isorand_oracle_xoshiro,               \
    .last_index = last_index, .plan = plan_xoshiro, .check = check, .distance = distance, .rebase = rebase

const isorand_profile_def isorand_profile_xoshiro = {XOSHIRO, .name = "xoshiro",
                                                     .reproduces = "xoshiro256++ seeded by SplitMix64",
                                                     .options = ISORAND_HAS_POSITION | ISORAND_HAS_STATE};

const isorand_profile_def isorand_profile_xoshiro_substream = {
    XOSHIRO,
    .name = "xoshiro-substream",
    .reproduces = "a xoshiro256++ substream of Go's tensor package",
    .options = ISORAND_HAS_POSITION | ISORAND_HAS_STATE | ISORAND_HAS_SUBSTREAM,
    .last_substream = INT64_MAX,
};
