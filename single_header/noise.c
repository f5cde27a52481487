/* cmake/SingleHeader.cmake puts this file, and all that it includes, behind noise.h. */
#include "noise.h"

#ifndef ISORAND_STRICT_FLOAT
#define ISORAND_STRICT_FLOAT /* isorand_noise_start checks that promise */
#endif
#include <isorand/element/a1111.h>
#include <isorand/element/curand.h>
#include <isorand/element/v1.h>

#include "cpu/library_math.h"
#include "cpu/mt19937.h"

/* PyTorch scales each normal and adds a mean, which leaves no zero negative. */
static float isorand_noise_unscaled(float z)
{
    return z + 0.0f;
}

static void isorand_noise_v1(isorand_noise *noise, float *out, size_t count)
{
    const isorand_v1 v1 = {noise->seed, 0};
    for (size_t i = 0; i < count;) {
        const isorand_block block = isorand_v1_block(v1, noise->position / 4, 0);
        do
            out[i++] = isorand_normal_f32(block.word[noise->position++ % 4], &isorand_normal_coefficients);
        while (i < count && noise->position % 4 != 0);
    }
}

/* cuRAND's block number `index` of one thread. It is v1's, with the thread for the substream. */
static isorand_block isorand_noise_thread_block(uint64_t seed, uint64_t thread, uint64_t index)
{
    const isorand_v1 v1 = {seed, thread};
    return isorand_v1_block(v1, index, 0);
}

static void isorand_noise_a1111(isorand_noise *noise, float *out, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const isorand_block block = isorand_noise_thread_block(noise->seed, i, noise->position);
        out[i] = isorand_a1111_normal(block.word[0], block.word[1]);
    }
    noise->position++;
}

/* In each round, every thread makes one block, whose four normals lie a card apart. */
static void isorand_noise_torch_cuda(isorand_noise *noise, float *out, size_t count)
{
    for (uint64_t first = 0; first < count; first += 4 * noise->card, noise->position += 4) {
        for (uint64_t thread = 0; thread < noise->card && first + thread < count; thread++) {
            const isorand_block block = isorand_noise_thread_block(noise->seed, thread, noise->position / 4);
            float z[4];
            for (uint64_t j = 0, i = first + thread; j < 4 && i < count; j++, i += noise->card) {
                if (j % 2 == 0)
                    isorand_curand_normal(block.word[j], block.word[j + 1], &isorand_sine_coefficients, z + j,
                                          z + j + 1);
                out[i] = isorand_noise_unscaled(z[j]);
            }
        }
    }
}

static uint32_t isorand_noise_mt_word(isorand_noise *noise)
{
    const uint64_t at = noise->position++ % 624;
    if (at == 0)
        isorand_mt_twist(noise->mt);
    return isorand_mt_temper(noise->mt[at]);
}

static double isorand_noise_mt_unit_f64(isorand_noise *noise)
{
    const uint32_t high = isorand_noise_mt_word(noise);
    return isorand_unit_f64(isorand_join(high, isorand_noise_mt_word(noise)) << 11);
}

/* A call of fewer than 16 normals works in f64, and holds the second value of a pair for the next such element. */
static float isorand_noise_torch_single(isorand_noise *noise)
{
    double z = noise->held_normal;
    if (!noise->holds_normal) {
        const double turn = isorand_noise_mt_unit_f64(noise);
        isorand_torch_pair_f64(1 - isorand_noise_mt_unit_f64(noise), turn, &z, &noise->held_normal);
    }
    noise->holds_normal = !noise->holds_normal;
    return isorand_noise_unscaled((float)z);
}

static void isorand_noise_torch_group(isorand_noise *noise, float *out)
{
    for (int j = 0; j < 16; j++)
        out[j] = isorand_unit_f32(isorand_noise_mt_word(noise) << 8);
    for (int j = 0; j < 8; j++) {
        float first, second;
        isorand_torch_pair(1.0f - out[j], out[j + 8], &first, &second);
        out[j] = isorand_noise_unscaled(first);
        out[j + 8] = isorand_noise_unscaled(second);
    }
}

/* If 16 does not divide the count, the odd words are passed over, and the last 16 elements are made again. */
static void isorand_noise_torch_cpu(isorand_noise *noise, float *out, size_t count)
{
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
        isorand_noise_torch_group(noise, out + i);
    for (; i < count; i++)
        if (count < 16)
            out[i] = isorand_noise_torch_single(noise);
        else
            isorand_noise_mt_word(noise);
    if (count > 16 && count % 16 != 0)
        isorand_noise_torch_group(noise, out + count - 16);
}

/* No macro says that a compiler fuses, but a square that loses its last bit when it is rounded shows it. */
static const char *isorand_noise_float_problem(void)
{
    volatile float tiny = 0x1p-30f, root = 1 + 0x1p-12f, rounded_square = 1 + 0x1p-11f;
    const float x = root;
    if (1 + tiny != 1 - tiny)
        return "isorand_noise.h needs floats to round to nearest, each at its own precision, and here they do not";
    if (x * x - rounded_square != 0)
        return "isorand_noise.h was compiled with multiplies and adds fused; compile it with -ffp-contract=off";
    return NULL;
}

const char *isorand_noise_randn(isorand_noise *noise, float *out, size_t count)
{
    const char *problem = isorand_noise_float_problem();
    if (problem)
        return problem;
    if (noise->source == ISORAND_NOISE_TORCH_CUDA && (uint64_t)count > ISORAND_U64(1) << 29)
        return "PyTorch makes a CUDA tensor of more than 2 GiB in another way; ask for at most 2^29 elements";
    if (noise->source == ISORAND_NOISE_A1111 && ((uint64_t)count > ISORAND_U64(1) << 32 || noise->position >> 32))
        return "AUTOMATIC1111's source ends at 2^32 elements in a call, and at 2^32 calls";
    switch (noise->source) {
    case ISORAND_NOISE_V1: isorand_noise_v1(noise, out, count); break;
    case ISORAND_NOISE_A1111: isorand_noise_a1111(noise, out, count); break;
    case ISORAND_NOISE_TORCH_CPU: isorand_noise_torch_cpu(noise, out, count); break;
    case ISORAND_NOISE_TORCH_CUDA: isorand_noise_torch_cuda(noise, out, count); break;
    }
    return NULL;
}

static void isorand_noise_seed(isorand_noise *noise, isorand_noise_source source, uint64_t seed, uint64_t card)
{
    noise->source = source;
    noise->seed = seed;
    noise->card = card;
    noise->position = 0;
    noise->holds_normal = 0;
    noise->held_normal = 0;
    isorand_mt_seed(noise->mt, isorand_low(seed));
}

/* The digest is of the library's values. */
static int isorand_noise_gives_known_answers(void)
{
    enum { COUNT = 64 };
    isorand_noise noise;
    float values[COUNT] = {0};
    uint64_t digest = 0;
    volatile uint64_t seed = 42; /* so that the compiler does not work the values out itself */
    for (int source = ISORAND_NOISE_V1; source <= ISORAND_NOISE_TORCH_CUDA; source++) {
        isorand_noise_seed(&noise, (isorand_noise_source)source, seed, 256);
        isorand_noise_randn(&noise, values, COUNT);
        for (int i = 0; i < COUNT; i++)
            digest = digest * ISORAND_U64(0x100000001b3) + isorand_f32_bits(values[i]);
    }
    return digest == ISORAND_U64(0x847afb9a3e4c8cf2);
}

const char *isorand_noise_start(isorand_noise *noise, isorand_noise_source source, uint64_t seed, uint64_t card)
{
    if ((unsigned)source > ISORAND_NOISE_TORCH_CUDA)
        return "the source is none of isorand_noise_source's values";
    if (source != ISORAND_NOISE_TORCH_CUDA && card != 0)
        return "only ISORAND_NOISE_TORCH_CUDA depends on a card; give 0";
    if (source == ISORAND_NOISE_TORCH_CUDA && (card == 0 || card % 256 != 0 || card > 1 << 24))
        return "ISORAND_NOISE_TORCH_CUDA needs the card's thread count, a multiple of 256 such as 196608 for an RTX "
               "4090";
    const char *problem = isorand_noise_float_problem();
    if (problem)
        return problem;
    if (!isorand_noise_gives_known_answers())
        return "isorand_noise.h does not give its known answers; compile it without fast math";
    isorand_noise_seed(noise, source, seed, card);
    return NULL;
}
