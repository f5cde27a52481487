/* a1111. */
#include <isorand/element/a1111.h>

#include "common.h"

static uint64_t element(const isorand_array *a, uint64_t i)
{
    const ref_block b = isorand_ref_philox(a->seed, a->position, i);
    const double x = b.w[0], y = b.w[1], h = 0x1.921fb6p-30;
    const double z = sqrt(-2 * isorand_log_f64(x * 0x1p-32 + 0x1p-33)) * isorand_a1111_sine(y * h + h / 2);
    return isorand_ref_bits(a->dtype, isorand_ref_round(a->dtype, z));
}

isorand_status isorand_oracle_a1111(const isorand_request *request, void *out)
{
    return isorand_ref_each(request, element, out);
}
