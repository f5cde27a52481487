#include "legacy_normals.h"

#include "backend/transform.h"
#include "library_math.h"
#include "platform/threads.h"

static isorand_polar_step f16_steps[1 << ISORAND_PRECISION_F16], bf16_steps[1 << ISORAND_PRECISION_BF16];

static void tabulate(int precision, isorand_polar_step *steps)
{
    for (uint32_t word = 0; word < 1u << precision; word++) {
        const float unit = isorand_torch_unit(precision, word);
        const float logarithm = isorand_round_to(precision, (float)isorand_log_f64((double)(1.0f - unit)));
        const float angle = isorand_round_to(precision, (float)(ISORAND_TWO_PI * (double)unit));
        double sine, cosine;
        isorand_sincos_radians((double)angle, &sine, &cosine);
        steps[word] =
            (isorand_polar_step){isorand_round_to(precision, isorand_sqrt(-2.0f * logarithm)),
                                 isorand_round_to(precision, (float)cosine), isorand_round_to(precision, (float)sine)};
    }
}

static void tabulate_both(void)
{
    tabulate(ISORAND_PRECISION_F16, f16_steps);
    tabulate(ISORAND_PRECISION_BF16, bf16_steps);
}

const isorand_polar_step *isorand_legacy_steps(int precision)
{
    static isorand_once once = ISORAND_ONCE_INIT;
    isorand_run_once(&once, tabulate_both);
    return precision == ISORAND_PRECISION_F16 ? f16_steps : bf16_steps;
}
