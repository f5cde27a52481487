/* curand and curand-device. Their position is cuRAND's offset, which counts 32-bit words. */
#include "core/profile.h"

/* The normal is close: only twelve values from a card, to six decimals, confirm its layout and scaling. */
static const isorand_row_table host_rows = {
    ROW(ISORAND_BITS, ISORAND_U32, curand_bits_32, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F32, curand_uniform_f32, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F64, curand_uniform_f64, 0),
    ROW(ISORAND_NORMAL, ISORAND_F32, curand_normal_f32, ISORAND_HAS_MEAN_STD | ROW_CLOSE),
};

static const isorand_row_table device_rows = {
    ROW(ISORAND_BITS, ISORAND_U32, v1_bits_32, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F32, curand_device_uniform_f32, 0),
    ROW(ISORAND_UNIFORM, ISORAND_F64, curand_device_uniform_f64, 0),
    ROW(ISORAND_NORMAL, ISORAND_F32, curand_device_normal_f32, ROW_HOLDS_ODD),
};

/* Normals and f64 are made two at a time. */
static uint64_t words_in_pair(const isorand_array *a)
{
    return a->dtype == ISORAND_F64 ? 4 : a->op == ISORAND_NORMAL ? 2 : 0;
}

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    const uint64_t last_word = UINT64_MAX - a->position, pair = words_in_pair(a);
    (void)row;
    return pair == 0 ? last_word : (last_word - (pair - 1)) / pair * 2 + 1;
}

static isorand_status check(const isorand_array *a)
{
    if (a->profile == ISORAND_CURAND && a->dtype == ISORAND_F64 && a->position)
        return fail(ISORAND_EINVAL,
                    "curand f64 is defined at position 0 only, not %" PRIu64
                    ": cuRAND's own offsets overlap that sequence; use a window's offset",
                    a->position);
    if (a->profile == ISORAND_CURAND && a->op == ISORAND_NORMAL && a->position % 2)
        return fail(ISORAND_EINVAL,
                    "curand normals are made in pairs, and are defined at even positions only, not %" PRIu64,
                    a->position);
    if (words_in_pair(a) && UINT64_MAX - a->position < words_in_pair(a) - 1)
        return fail(ISORAND_EINVAL,
                    "position %" PRIu64 " leaves too few words for a pair of values; it must be at most %" PRIu64,
                    a->position, UINT64_MAX - words_in_pair(a) + 1);
    return ISORAND_OK;
}

static void plan_curand(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    const isorand_array *a = &request->array;
    plan->job.counter[1] = a->substream;
    isorand_plan_floats(&plan->job, a->dtype, a->normal.std, a->normal.mean, 0);
    plan->job.skew = isorand_recipes[row->kernel].layout == LAYOUT_SKEWED ? (uint32_t)(a->position % 4) : 0;
    plan->job.first += (a->position - plan->job.skew) / (plan->element_bytes / 4);
}

static uint64_t distance(const isorand_request *request)
{
    const isorand_array *a = &request->array;
    if (a->profile == ISORAND_CURAND && a->dtype == ISORAND_F64 && request->count > 0)
        return UINT64_MAX; /* nothing is known of a later call */
    return words_in_pair(a) ? isorand_div_up(request->count, 2) * words_in_pair(a) : request->count;
}

#define CURAND                                                                                                         \
    .last_position = UINT64_MAX, .oracle = isorand_oracle_curand, .last_index = last_index, .plan = plan_curand,       \
    .check = check, .distance = distance

const isorand_profile_def isorand_profile_curand = {CURAND,
                                                    .name = "curand",
                                                    .reproduces = "cuRAND's Philox host API",
                                                    .rows = &host_rows,
                                                    .accepts = ACCEPTS_NEGATIVE_STD,
                                                    .options = ISORAND_HAS_POSITION};

const isorand_profile_def isorand_profile_curand_device = {
    CURAND,
    .name = "curand-device",
    .reproduces = "cuRAND's Philox device API",
    .rows = &device_rows,
    .options = ISORAND_HAS_POSITION | ISORAND_HAS_SUBSTREAM,
    .last_substream = UINT64_MAX,
};
