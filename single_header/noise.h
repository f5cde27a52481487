/* isorand_noise.h: the f32 standard normals of PyTorch, AUTOMATIC1111 and isorand's v1, bit for bit, in one file that
 * needs no library. It compiles as C99 and as C++17. Not for cryptography.
 *
 * In one source file, define ISORAND_NOISE_IMPLEMENTATION before you include it, and compile that file with
 *     GCC, Clang:   -fno-fast-math -ffp-contract=off     (after any other flags)
 *     MSVC:         /fp:precise, without /fp:contract
 * Other files include it plainly, with any flags.
 *
 *     isorand_noise noise;
 *     const char *problem = isorand_noise_start(&noise, ISORAND_NOISE_TORCH_CPU, 42, 0);
 *     if (!problem)
 *         problem = isorand_noise_randn(&noise, latents, 4 * 128 * 128); */
#ifndef ISORAND_NOISE_H
#define ISORAND_NOISE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ISORAND_NOISE_V1,        /* isorand's own stream, at substream 0 */
    ISORAND_NOISE_A1111,     /* AUTOMATIC1111's "NV" source */
    ISORAND_NOISE_TORCH_CPU, /* torch.randn on x86-64, as ComfyUI and diffusers call it */
    ISORAND_NOISE_TORCH_CUDA /* torch.randn on one kind of NVIDIA card */
} isorand_noise_source;

/* A generator. It holds no pointers, so a copy goes on from the same place. Only one thread may use it at a time. */
typedef struct {
    isorand_noise_source source;
    uint64_t seed, card;
    uint64_t position; /* as the library counts it for this source; only to be read */
    uint32_t mt[624];
    int holds_normal;
    double held_normal;
} isorand_noise;

/* Each call returns NULL, or a sentence that says why it did nothing. */

/* Seeds the generator, after checking that this build gives the known answers. `card` is the card's thread count for
 * ISORAND_NOISE_TORCH_CUDA (its multiprocessors times the threads that each can hold), and 0 for the other sources. */
const char *isorand_noise_start(isorand_noise *noise, isorand_noise_source source, uint64_t seed, uint64_t card);
/* The generator's next tensor. Ask for it whole: except in v1, two calls do not give the halves of one. */
const char *isorand_noise_randn(isorand_noise *noise, float *out, size_t count);

#ifdef __cplusplus
}
#endif

#endif
