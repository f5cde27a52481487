/* The element headers as an OpenCL device without f64 compiles them. */
#define ISORAND_NO_F64
#include <isorand/element/port.h>
#undef isorand_sqrt
#undef isorand_div

#include <isorand/element/jax_erfinv.h>
#include <isorand/element/mlx_erfinv.h>

float weak_table_log(float x)
{
    return isorand_table_log(x, &isorand_log_points);
}

float weak_jax_erfinv(float a)
{
    return isorand_jax_erfinv_f32(a);
}
