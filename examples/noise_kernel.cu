/* v1 normals inside your own CUDA kernel: the same values as isorand_fill, with no buffer of noise in between. */
#include <isorand/element/v1.h>

/* One block of the stream gives four elements. */
extern "C" __global__ void add_noise(float *x, uint32_t count, isorand_v1 stream, float sigma)
{
    const uint32_t b = blockIdx.x * blockDim.x + threadIdx.x;
    const isorand_block block = isorand_v1_block(stream, b, 0);
    for (uint32_t j = 0; j < 4 && 4 * b + j < count; j++)
        x[4 * b + j] =
            isorand_fma(isorand_normal_f32(block.word[j], &isorand_normal_coefficients), sigma, x[4 * b + j]);
}
