#include "dialect.h"

#include "cuda/kernels.cu"
#include "examples/noise_kernel.cu"

/* The launch of examples/cuda_main.cu. */
extern "C" void stand_in_run_example(float *x, uint32_t count)
{
    blockDim.x = 256;
    for (blockIdx.x = 0; blockIdx.x < count / 1024 + 1; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
            add_noise(x, count, isorand_v1{42, 7}, 0.5f);
}
