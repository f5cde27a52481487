/* The full audit of the four f32 normals, whose sweeps must agree with the oracle and reach both ends of each. */
#include <isorand/audit.h>
#include <math.h>

#include "support.h"

typedef struct {
    uint64_t elements;
    float lowest, highest;
} reach;

static int record(void *context, const isorand_trial *trial)
{
    reach *r = context;
    const float *z = trial->bytes;
    CHECK(trial->outcome == ISORAND_AGREED, "%s: %s", trial->name, trial->problem);
    if (strncmp(trial->name, "sweep", strlen("sweep")) != 0)
        return 0;
    r->elements += trial->elements;
    for (uint64_t i = 0; i < trial->elements; i++) {
        r->lowest = z[i] < r->lowest ? z[i] : r->lowest;
        r->highest = z[i] > r->highest ? z[i] : r->highest;
    }
    return 0;
}

static reach swept(isorand_profile profile)
{
    isorand_device *devices[] = {open_device("cpu"), device_under_test()};
    reach r = {0, 0, 0};
    OK(isorand_audit_row(&(isorand_audit){devices, 2, .full = 1, .report = record, .context = &r},
                         &(isorand_row){.profile = profile, .op = ISORAND_NORMAL, .dtype = ISORAND_F32}));
    isorand_close(devices[0]);
    isorand_close(devices[1]);
    cr_assert_geq(r.elements, 2 * 10u << 23);
    return r;
}

/* The ends are quantiles of the normal distribution at the smallest probabilities that each method can form. */
Test(sweeps, v1_reaches_a_tail_of_2_to_the_minus_32)
{
    cr_assert_float_eq(swept(ISORAND_V1).highest, 6.23026, 1e-4);
}

Test(sweeps, mlx_reaches_a_tail_of_2_to_the_minus_25)
{
    cr_assert_float_eq(swept(ISORAND_MLX).lowest * sqrt(2), -5.41998, 1e-3);
}

Test(sweeps, jax_reaches_the_same)
{
    cr_assert_float_eq(swept(ISORAND_JAX).lowest, -5.41998, 1e-3);
}

Test(sweeps, curand_reaches_the_radius_of_2_to_the_minus_33)
{
    cr_assert_float_eq(swept(ISORAND_CURAND_DEVICE).highest, sqrt(66 * log(2)), 1e-4);
}
