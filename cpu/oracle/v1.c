/* v1, and philox: its substream 0 with integers that are never refused. */
#include <isorand/element/math_f64.h>
#include <isorand/element/normal_f32.h>

#include "common.h"

static ref_block block(const isorand_array *a, uint64_t b, uint64_t attempt)
{
    return isorand_ref_philox(a->seed, b, a->substream | attempt << 56);
}

static uint32_t word(const isorand_array *a, uint64_t i)
{
    return block(a, i / 4, 0).w[i % 4];
}

static uint64_t wide(const isorand_array *a, uint64_t i)
{
    return join(word(a, 2 * i), word(a, 2 * i + 1));
}

static uint64_t spare(const isorand_array *a, uint64_t i, uint64_t attempt)
{
    const ref_block c = block(a, i, attempt);
    return join(c.w[0], c.w[1]);
}

static double unit(const isorand_array *a, uint64_t i)
{
    return (double)(wide(a, i) >> 11) * 0x1p-53;
}

static double uniform(const isorand_array *a, uint64_t i)
{
    const double low = isorand_ref_round(a->dtype, a->uniform.low), high = isorand_ref_round(a->dtype, a->uniform.high);
    if (a->dtype == ISORAND_F64) {
        const double x = fma(unit(a, i), high - low, low);
        return x < high ? x : nextafter(high, -HUGE_VAL);
    }
    const float x = fmaf((float)(word(a, i) >> 8) * 0x1p-24f, (float)high - (float)low, (float)low);
    return isorand_ref_round_down(a->dtype, (double)(x < (float)high ? x : nextafterf((float)high, -HUGE_VALF)));
}

/* The bit string wide(i), spare(i, 1), spare(i, 2), ..., lowest bit first. */
typedef struct {
    const isorand_array *array;
    uint64_t element, bits_taken, current;
} bit_string;

static uint64_t take(bit_string *s, int bits)
{
    uint64_t value = 0;
    for (int j = 0; j < bits; j++, s->bits_taken++) {
        if (s->bits_taken % 64 == 0)
            s->current =
                s->bits_taken == 0 ? wide(s->array, s->element) : spare(s->array, s->element, s->bits_taken / 64);
        value |= (s->current >> s->bits_taken % 64 & 1) << j;
    }
    return value;
}

static uint64_t dense(const isorand_array *array, uint64_t i)
{
    bit_string s = {array, i, 0, 0};
    const int M = array->dtype == ISORAND_F64 ? 52 : 23;
    int E = array->dtype == ISORAND_F64 ? 1023 : 127;
    uint64_t a = take(&s, M);
    while (a == 0 && E > M) {
        a = take(&s, M);
        E -= M;
    }
    int h = 0;
    while (a >> h > 1)
        h++;
    const int e = E - M + h;
    if (a != 0 && e >= 1)
        return ((uint64_t)(e - 1) << M) + (a << (M - h)) + take(&s, M - h);
    return (a << (E - 1)) + take(&s, E - 1);
}

float isorand_oracle_v1_deviate(const uint32_t *words, uint64_t i)
{
    return isorand_normal_f32(words[i], &isorand_normal_coefficients);
}

static double normal(const isorand_array *a, uint64_t i)
{
    if (a->dtype != ISORAND_F64) {
        const float z = isorand_oracle_v1_deviate(&(uint32_t){word(a, i)}, 0);
        return isorand_ref_round(a->dtype, (double)fmaf(z, (float)a->normal.std, (float)a->normal.mean));
    }
    const uint64_t first = wide(a, i / 2 * 2), second = wide(a, i / 2 * 2 + 1);
    const double u = ((double)(first >> 12) + 0.5) * 0x1p-52;
    const double x = (double)((second >> 10) % (UINT64_C(1) << 52)) * 0x1p-52 - 0.5;
    double sine, cosine;
    isorand_sincos_f64(second >> 62, x, &sine, &cosine);
    return fma(sqrt(-2 * isorand_log_f64(u)) * (i % 2 == 0 ? cosine : sine), a->normal.std, a->normal.mean);
}

static uint64_t integer(const isorand_array *a, uint64_t i, uint64_t span)
{
    const uint64_t two_32 = UINT64_C(1) << 32;
    const u128 two_64 = (u128)1 << 64;
    if (span <= two_32) {
        const uint64_t m = word(a, i) * span;
        if (a->profile == ISORAND_PHILOX || lo(m) >= two_32 % span)
            return hi(m);
    }
    for (uint64_t t = span <= two_32 ? 1 : 0;; t++) {
        const u128 m = (u128)(t == 0 ? wide(a, i) : spare(a, i, t)) * span;
        if (m % two_64 >= two_64 % span || t == 255)
            return (uint64_t)(m / two_64);
    }
}

static uint64_t element(const isorand_array *a, uint64_t i)
{
    switch (a->op) {
    case ISORAND_BITS: return a->dtype == ISORAND_U64 ? wide(a, i) : word(a, i);
    case ISORAND_UNIFORM: return isorand_ref_bits(a->dtype, uniform(a, i));
    case ISORAND_DENSE: return dense(a, i);
    case ISORAND_NORMAL: return isorand_ref_bits(a->dtype, normal(a, i));
    case ISORAND_INTEGER: return (uint64_t)a->integer.low + integer(a, i, span_of(a));
    case ISORAND_BERNOULLI: return unit(a, i) < a->bernoulli.p;
    default: return integer(a, i, a->sample_size);
    }
}

static uint64_t sort_key(const isorand_array *a, uint64_t replicate, int round, uint64_t i)
{
    (void)round;
    return wide(a, (UINT64_C(1) << 62) + replicate * a->sample_size + i);
}

isorand_status isorand_oracle_v1(const isorand_request *request, void *out)
{
    if (request->array.op == ISORAND_BROWNIAN)
        return isorand_oracle_brownian(request, out);
    if (request->array.op == ISORAND_PERMUTATION)
        return isorand_ref_permutations(request, 1, sort_key, out);
    return isorand_ref_each(request, element, out);
}
