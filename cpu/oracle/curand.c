/* curand, curand-device and torch-cuda, which share cuRAND's transforms. */
#include <isorand/element/nvidia_math.h>

#include "common.h"

static float U(uint32_t w)
{
    return fmaf((float)w, 0x1p-32f, 0x1p-33f);
}

static double D(uint32_t a, uint32_t b)
{
    return (double)(a ^ (uint64_t)b << 21) * 0x1p-53 + 0x1p-54;
}

/* The first or the second value of BM(x, y). */
static float box_muller(uint32_t x, uint32_t y, bool second)
{
    const float s = sqrtf(-2 * isorand_nvidia_log(U(x))), v = fmaf((float)y, 0x1.921fb6p-30f, 0x1.921fb6p-31f);
    const double exact = (double)v * 0x1.45f306p-3;
    const float nearest = (float)exact, t = (double)nearest > exact ? nextafterf(nearest, 0) : nearest;
    const uint32_t phase = (uint32_t)(t * 0x1p25f);
    return s * isorand_nvidia_sine(phase + (second ? 1u << 23 : 0), &isorand_sine_coefficients);
}

float isorand_oracle_curand_deviate(const uint32_t *words, uint64_t i)
{
    return box_muller(words[0], words[1], i == 1);
}

/* Draw k after the generator's position. */
static uint32_t draw(const isorand_array *a, uint64_t k)
{
    const uint64_t p = a->position + k, g = p / 4;
    if (a->profile == ISORAND_CURAND_DEVICE)
        return isorand_ref_philox(a->seed, g, a->substream).w[p % 4];
    return isorand_ref_philox(a->seed, g / 65536, g % 65536).w[p % 4];
}

static double uniform_f64(const isorand_array *a, uint64_t j)
{
    if (a->profile == ISORAND_CURAND_DEVICE)
        return D(draw(a, 2 * j), draw(a, 2 * j + 1));
    const ref_block b = isorand_ref_philox(a->seed, 2 * (j / 262144) + j % 4 / 2, j / 4 % 65536);
    return D(b.w[j % 2 * 2], b.w[j % 2 * 2 + 1]);
}

static float normal(const isorand_array *a, uint64_t i)
{
    const float z = box_muller(draw(a, i / 2 * 2), draw(a, i / 2 * 2 + 1), i % 2);
    return a->profile == ISORAND_CURAND_DEVICE ? z : fmaf(z, (float)a->normal.std, (float)a->normal.mean);
}

static uint64_t curand_element(const isorand_array *a, uint64_t i)
{
    if (a->op == ISORAND_BITS)
        return draw(a, i);
    if (a->op == ISORAND_NORMAL)
        return isorand_ref_bits(a->dtype, (double)normal(a, i));
    return isorand_ref_bits(a->dtype, a->dtype == ISORAND_F64 ? uniform_f64(a, i) : (double)U(draw(a, i)));
}

isorand_status isorand_oracle_curand(const isorand_request *request, void *out)
{
    return isorand_ref_each(request, curand_element, out);
}

static double torch_uniform(const isorand_array *a, const uint32_t *w)
{
    const isorand_dtype t = a->dtype;
    const double low = isorand_ref_round(t, a->uniform.low), high = isorand_ref_round(t, a->uniform.high);
    const double width = isorand_ref_add(t, high, -low);
    const double x = t == ISORAND_F64 ? fma(D(w[0], w[1]), width, low)
                                      : isorand_ref_round(t, (double)fmaf(U(w[0]), (float)width, (float)low));
    return x == high ? low : x;
}

static uint64_t torch_element(const isorand_array *a, uint64_t i)
{
    const bool wide = a->dtype == ISORAND_F64 || (a->op == ISORAND_INTEGER && span_of(a) >= 1u << 28);
    const uint64_t T = a->card, L = wide ? 2 : 4, r = i / T, lane = r % L;
    const ref_block b = isorand_ref_philox(a->seed, a->position / 4 + r / L, i % T);
    const uint32_t *w = &b.w[wide ? 2 * lane : lane];
    if (a->op == ISORAND_UNIFORM)
        return isorand_ref_bits(a->dtype, torch_uniform(a, w));
    if (a->op == ISORAND_BERNOULLI)
        return U(w[0]) < (float)a->bernoulli.p;
    if (a->op == ISORAND_INTEGER)
        return (uint64_t)a->integer.low + (wide ? join(w[0], w[1]) : w[0]) % span_of(a);
    const float z = box_muller(b.w[lane / 2 * 2], b.w[lane / 2 * 2 + 1], lane % 2);
    return isorand_ref_bits(a->dtype,
                            isorand_ref_round(a->dtype, (double)fmaf(z, (float)a->normal.std, (float)a->normal.mean)));
}

isorand_status isorand_oracle_torch_cuda(const isorand_request *request, void *out)
{
    return isorand_ref_each(request, torch_element, out);
}
