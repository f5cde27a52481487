/* The peers that are C code: Random123's engines, and xoshiro256++ with its Go package's methods, in plain loops.
 * row_peers.py compiles this file with each compiler at hand, for the machine that it runs on. There is room to round
 * `count` up to a block. */
#include <Random123/philox.h>
#include <Random123/threefry.h>
#include <isorand/element/xoshiro.h>
#include <math.h>
#include <stddef.h>

void philox_words(uint32_t *out, size_t count, uint32_t seed)
{
    for (size_t b = 0; b < (count + 3) / 4; b++) {
        const philox4x32_ctr_t block = philox4x32((philox4x32_ctr_t){{(uint32_t)b}}, (philox4x32_key_t){{seed}});
        for (size_t j = 0; j < 4; j++)
            out[4 * b + j] = block.v[j];
    }
}

void threefry_words(uint32_t *out, size_t count, uint32_t seed)
{
    for (size_t b = 0; b < (count + 1) / 2; b++) {
        const threefry2x32_ctr_t block =
            threefry2x32((threefry2x32_ctr_t){{(uint32_t)b}}, (threefry2x32_key_t){{seed}});
        out[2 * b] = block.v[0];
        out[2 * b + 1] = block.v[1];
    }
}

#define XOSHIRO_LOOP(name, type, value)                                                                                \
    void name(type *out, size_t count, uint64_t high) /* NOLINT(bugprone-macro-parentheses) */                         \
    {                                                                                                                  \
        isorand_xoshiro x = isorand_xoshiro_seed(high);                                                                \
        for (size_t i = 0; i < count; i++)                                                                             \
            out[i] = (type)(value);                                                                                    \
    }

static inline double unit(isorand_xoshiro *x)
{
    return (double)(isorand_xoshiro_next(x) >> 11) * 0x1p-53;
}

static inline uint64_t below(isorand_xoshiro *x, uint64_t span)
{
    uint64_t word = isorand_xoshiro_next(x);
    while (word * span < span && word * span < (0 - span) % span)
        word = isorand_xoshiro_next(x);
    return isorand_mul_high(word, span);
}

static inline double polar(isorand_xoshiro *x)
{
    for (;;) {
        const double u = 2 * unit(x) - 1, v = 2 * unit(x) - 1, s = u * u + v * v;
        if (s > 0 && s < 1)
            return u * sqrt(-2 * log(s) / s);
    }
}

XOSHIRO_LOOP(xoshiro_bits_64, uint64_t, isorand_xoshiro_next(&x))
XOSHIRO_LOOP(xoshiro_uniform_32, float, (float)(isorand_xoshiro_next(&x) >> 40) * 0x1p-24f)
XOSHIRO_LOOP(xoshiro_uniform_64, double, unit(&x))
XOSHIRO_LOOP(xoshiro_normal_64, double, polar(&x))
XOSHIRO_LOOP(xoshiro_integer_32, uint32_t, below(&x, high))
XOSHIRO_LOOP(xoshiro_integer_64, uint64_t, below(&x, high))

#define XOSHIRO_SHUFFLE(name, type)                                                                                    \
    void name(type *out, size_t count, uint64_t seed) /* NOLINT(bugprone-macro-parentheses) */                         \
    {                                                                                                                  \
        isorand_xoshiro x = isorand_xoshiro_seed(seed);                                                                \
        for (size_t i = 0; i < count; i++)                                                                             \
            out[i] = (type)i;                                                                                          \
        for (size_t left = count; left > 1; left--) {                                                                  \
            const uint64_t partner = below(&x, left);                                                                  \
            const type last = out[left - 1];                                                                           \
            out[left - 1] = out[partner];                                                                              \
            out[partner] = last;                                                                                       \
        }                                                                                                              \
    }

XOSHIRO_SHUFFLE(xoshiro_permutation_32, uint32_t)
XOSHIRO_SHUFFLE(xoshiro_permutation_64, uint64_t)
