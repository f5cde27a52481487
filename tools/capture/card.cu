/* Compares an NVIDIA card's own Box-Muller with ours, on every input. The normal is one product of a radius and a sine,
 * and each starts from a word rounded to f32, so no mismatch here covers all 2^64 pairs of words.
 * Build it without fast-math flags:  nvcc -arch=native -Iinclude tools/capture/card.cu -o card
 * Exit status: 0 the same, 1 mismatch, 3 no card. */
#include <curand_kernel.h>
#include <isorand/element/curand.h>
#include <stdio.h>
#include <stdlib.h>

enum { INPUTS = 83886081, GROUP = 256 };
enum { SINE, COSINE, RADIUS, NORMAL, PARTS };

struct finding {
    unsigned mismatches, first_word;
};

/* A word for the i-th value of f32(word): every integer to 2^24, then every float to 2^32. */
static __device__ uint32_t word_of(uint32_t i)
{
    return i <= 1u << 24 ? i : __float2uint_rz(__uint_as_float(0x4b800000u + (i - (1u << 24))));
}

static __device__ void compare(finding *found, uint32_t word, float theirs, float ours)
{
    if (__float_as_uint(theirs) != __float_as_uint(ours)) {
        atomicAdd(&found->mismatches, 1);
        atomicMin(&found->first_word, word);
    }
}

static __global__ void sweep(finding *found)
{
    const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= INPUTS)
        return;
    const uint32_t word = word_of(i), other = word * 0x9e3779b9u;
    const uint32_t phase = isorand_nvidia_phase(isorand_curand_angle(word));
    float sine, cosine, first, second;
    __sincosf(fmaf((float)word, CURAND_2POW32_INV_2PI, CURAND_2POW32_INV_2PI / 2), &sine, &cosine);
    compare(&found[SINE], word, sine, isorand_nvidia_sine(phase, &isorand_sine_coefficients));
    compare(&found[COSINE], word, cosine, isorand_nvidia_sine(phase + 0x800000u, &isorand_sine_coefficients));
    compare(&found[RADIUS], word, sqrtf(-2.0f * logf(_curand_uniform(word))), isorand_curand_radius(word));

    /* That cuRAND joins the parts as we do. */
    const float2 pair = _curand_box_muller(word, other);
    isorand_curand_normal(word, other, &isorand_sine_coefficients, &first, &second);
    compare(&found[NORMAL], word, i % 2 ? pair.y : pair.x, i % 2 ? second : first);
}

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "card: %s\n", cudaGetErrorString(status));
    exit(3);
}

int main()
{
    static const char *const names[PARTS] = {"sine", "cosine", "radius", "normal"};
    finding found[PARTS], *on_card;
    cudaDeviceProp card;
    for (finding &f : found)
        f = {0, UINT32_MAX};
    check(cudaGetDeviceProperties(&card, 0));
    check(cudaMalloc(&on_card, sizeof found));
    check(cudaMemcpy(on_card, found, sizeof found, cudaMemcpyHostToDevice));
    sweep<<<(INPUTS + GROUP - 1) / GROUP, GROUP>>>(on_card);
    check(cudaGetLastError());
    check(cudaMemcpy(found, on_card, sizeof found, cudaMemcpyDeviceToHost));

    bool differs = false;
    printf("%s, sm_%d%d, T = %d\n", card.name, card.major, card.minor,
           card.multiProcessorCount * (card.maxThreadsPerMultiProcessor / 256) * 256);
    for (int part = 0; part < PARTS; part++) {
        printf("%-7s %u of %d inputs differ", names[part], found[part].mismatches, INPUTS);
        if (found[part].mismatches > 0)
            printf("; the first is word 0x%08x", found[part].first_word);
        putchar('\n');
        differs |= found[part].mismatches > 0;
    }
    return differs;
}
