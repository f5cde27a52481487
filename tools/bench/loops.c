/* The peers that are C code: Random123's engines and xoshiro256++ in plain loops. cpu.py compiles this file with
 * each compiler at hand, for the machine that it runs on. `count` is a multiple of 4. */
#include <Random123/philox.h>
#include <Random123/threefry.h>
#include <isorand/element/xoshiro.h>
#include <stddef.h>

void philox_words(uint32_t *out, size_t count, uint32_t seed)
{
    for (size_t b = 0; b < count / 4; b++) {
        const philox4x32_ctr_t block = philox4x32((philox4x32_ctr_t){{(uint32_t)b}}, (philox4x32_key_t){{seed}});
        for (size_t j = 0; j < 4; j++)
            out[4 * b + j] = block.v[j];
    }
}

void threefry_words(uint32_t *out, size_t count, uint32_t seed)
{
    for (size_t b = 0; b < count / 2; b++) {
        const threefry2x32_ctr_t block =
            threefry2x32((threefry2x32_ctr_t){{(uint32_t)b}}, (threefry2x32_key_t){{seed}});
        out[2 * b] = block.v[0];
        out[2 * b + 1] = block.v[1];
    }
}

void xoshiro_words(uint64_t *out, size_t count, uint32_t seed)
{
    isorand_xoshiro x = isorand_xoshiro_seed(seed);
    for (size_t i = 0; i < count; i++)
        out[i] = isorand_xoshiro_next(&x);
}
