/* Runs noise_kernel.cu on zeros and holds the result against the oracle.  nvcc cuda_main.cu -lisorand */
#include <isorand/isorand.h>
#include <stdio.h>

#include "noise_kernel.cu"

int main()
{
    const uint32_t count = 100003;
    float *x;
    cudaStream_t stream;
    if (cudaMalloc(&x, count * sizeof *x) || cudaStreamCreate(&stream) ||
        cudaMemsetAsync(x, 0, count * sizeof *x, stream))
        return 3;
    add_noise<<<count / 1024 + 1, 256, 0, stream>>>(x, count, isorand_v1{42, 7}, 0.5f);

    isorand_array noise = {};
    noise.op = ISORAND_NORMAL;
    noise.seed = 42;
    noise.substream = 7;
    noise.normal.std = 0.5;
    isorand_device *dev;
    isorand_diff diff;
    if (isorand_open(&dev, "cuda") || isorand_set_cuda_stream(dev, stream) ||
        isorand_check(dev, &noise, 0, count, isorand_cuda_mem(x, count * sizeof *x), &diff)) {
        fprintf(stderr, "%s\n", isorand_last_error());
        return 3;
    }
    printf("%lu of %u elements differ\n", (unsigned long)diff.mismatches, count);
    isorand_close(dev);
    return diff.mismatches != 0;
}
