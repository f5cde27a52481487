/* a1111. Its position counts calls. */
#include "core/profile.h"

static const isorand_row_table rows = {FLOAT_ROWS(ISORAND_NORMAL, a1111_normal, 0)};

static uint64_t last_index(const isorand_array *a, const isorand_row_def *row)
{
    (void)a, (void)row;
    return UINT32_MAX;
}

static void plan_a1111(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan)
{
    (void)row;
    plan->job.counter[0] = request->array.position;
}

static uint64_t distance(const isorand_request *request)
{
    (void)request;
    return 1;
}

const isorand_profile_def isorand_profile_a1111 = {
    .name = "a1111",
    .reproduces = "AUTOMATIC1111's NV source",
    .rows = &rows,
    .options = ISORAND_HAS_POSITION,
    .last_position = UINT32_MAX,
    .oracle = isorand_oracle_a1111,
    .last_index = last_index,
    .plan = plan_a1111,
    .distance = distance,
};
