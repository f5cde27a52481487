#include "plan.h"

const isorand_recipe isorand_recipes[KERNEL_COUNT] = {
#define KERNEL(name, layout, draw_bytes, stage, finish, type)                                                          \
    [KERNEL_##name] = {LAYOUT_##layout, draw_bytes, STAGE_##stage, FINISH_##finish, TYPE_##type},
#define CPU_KERNEL KERNEL
#include "ops.def"
};

const isorand_tables isorand_math_tables = {
    .normal = {ISORAND_NORMAL_HIGH_POWERS, ISORAND_NORMAL_LOW_POWERS},
    .log = {ISORAND_LOG_INVERSES, ISORAND_LOG_LOGS},
    .sine = {ISORAND_SINE_ROWS},
};

void isorand_cover_window(isorand_recipe recipe, isorand_job *job)
{
    const uint32_t per_unit = isorand_unit_draws(recipe);
    const uint64_t first = job->first / per_unit, last = (job->first + job->count - 1) / per_unit;
    const uint64_t per_row = (uint64_t)job->stride * (isorand_block_draws(recipe) / per_unit);
    const bool every_column = last - first + 1 >= job->stride;
    job->first_column = every_column ? 0 : (uint32_t)(first % job->stride);
    job->columns = every_column ? job->stride : (uint32_t)(last - first + 1);
    job->first_row = (uint32_t)(first / per_row);
    job->rows = (uint32_t)(last / per_row) - job->first_row + 1;
}
