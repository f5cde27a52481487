/* v1 normals inside your own OpenCL kernel: the same values as isorand_fill, with no buffer of noise in between. */
#include <isorand/element/v1.h>

/* One block of the stream gives four elements. */
__kernel void add_noise(__global float *x, uint count, isorand_v1 stream, float sigma)
{
    const uint b = (uint)get_global_id(0);
    const isorand_block block = isorand_v1_block(stream, b, 0);
    for (uint j = 0; j < 4 && 4 * b + j < count; j++)
        x[4 * b + j] =
            isorand_fma(isorand_normal_f32(block.word[j], &isorand_normal_coefficients), sigma, x[4 * b + j]);
}
