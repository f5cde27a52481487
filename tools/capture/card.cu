/* Prints what an NVIDIA card computes inside cuRAND's Box-Muller, as packed 32-bit values.
 * tools/fit/sine_table.py turns the output into the table of the torch-cuda profile.
 * Build it without fast-math flags:  nvcc -arch=native card.cu -o card */
#include <curand_kernel.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PHASES = 1 << 23, INPUTS = 83886081, GROUP = 256 };
enum what { QUADRANT, PHASE, SINE, COSINE, RADIUS, NORMAL, KINDS };
static const char *const names[KINDS] = {"quadrant", "phases", "sines", "cosines", "radii", "normal"};

/* The i-th value of f32(word): every integer to 2^24, then every float to 2^32. */
static __device__ float input(uint32_t i)
{
    return i <= 1u << 24 ? (float)i : __uint_as_float(0x4b800000u + (i - (1u << 24)));
}

/* The angle in units of 2^-25 turn, as the card reduces it. */
static __device__ uint32_t phase(float angle)
{
    return (uint32_t)(__fmul_rz(angle, __uint_as_float(0x3e22f983u)) * 0x1p25f);
}

static __device__ float smallest_angle(uint32_t wanted)
{
    uint32_t low = 0, high = __float_as_uint(2.0f);
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (phase(__uint_as_float(middle)) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return __uint_as_float(low);
}

static __global__ void sweep(int what, uint32_t count, float *out)
{
    const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    const float angle = fmaf(input(i), CURAND_2POW32_INV_2PI, CURAND_2POW32_INV_2PI / 2);
    float sine, cosine;
    __sincosf(angle, &sine, &cosine);
    if (what == QUADRANT)
        out[i] = __sinf(smallest_angle(i));
    else if (what == PHASE)
        out[i] = __uint_as_float(phase(angle));
    else if (what == RADIUS)
        out[i] = sqrtf(-2.0f * logf(fmaf(input(i), CURAND_2POW32_INV, CURAND_2POW32_INV / 2)));
    else
        out[i] = what == SINE ? sine : cosine;
}

static __global__ void normals(uint64_t seed, uint64_t subsequence, uint64_t offset, uint32_t count, float *out)
{
    curandStatePhilox4_32_10_t state;
    curand_init(seed, subsequence, offset, &state);
    for (uint32_t i = 0; i < count; i++)
        out[i] = curand_normal(&state);
}

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "card: %s\n", cudaGetErrorString(status));
    exit(3);
}

int main(int argc, char **argv)
{
    int what = 0;
    while (argc > 1 && what < KINDS && strcmp(argv[1], names[what]) != 0)
        what++;
    if (what == KINDS || argc != (what == NORMAL ? 6 : 2)) {
        fputs("usage: card quadrant|phases|sines|cosines|radii\n"
              "       card normal SEED SUBSEQUENCE OFFSET COUNT\n",
              stderr);
        return 2;
    }
    const uint32_t count = what == NORMAL ? (uint32_t)strtoul(argv[5], NULL, 10) : what == QUADRANT ? PHASES : INPUTS;
    float *device, *host;
    check(cudaMalloc(&device, count * sizeof *device));
    check(cudaMallocHost(&host, count * sizeof *host));
    if (what == NORMAL)
        normals<<<1, 1>>>(strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10), count,
                          device);
    else
        sweep<<<(count + GROUP - 1) / GROUP, GROUP>>>(what, count, device);
    check(cudaGetLastError());
    check(cudaMemcpy(host, device, count * sizeof *host, cudaMemcpyDeviceToHost));
    return fwrite(host, sizeof *host, count, stdout) != count;
}
