/* xoshiro and xoshiro-substream. */
#include <string.h>

#include "common.h"
#include "cpu/library_math.h"

typedef struct {
    uint64_t a, b, c, d, used;
} generator;

static uint64_t mix(uint64_t z)
{
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static generator seeded(const isorand_array *array)
{
    const uint64_t step = 0x9E3779B97F4A7C15;
    const uint64_t z = array->profile == ISORAND_XOSHIRO ? array->seed : mix(array->seed ^ mix(array->substream));
    if (array->flags & ISORAND_USE_STATE)
        return (generator){array->state[0], array->state[1], array->state[2], array->state[3], 0};
    return (generator){mix(z + step), mix(z + 2 * step), mix(z + 3 * step), mix(z + 4 * step), 0};
}

static uint64_t rotl(uint64_t x, int bits)
{
    return x << bits | x >> (64 - bits);
}

static uint64_t next(generator *g)
{
    const uint64_t out = rotl(g->a + g->d, 23) + g->a, C = g->c ^ g->a, D = g->d ^ g->b;
    *g = (generator){g->a ^ D, g->b ^ C, C ^ g->b << 17, rotl(D, 45), g->used + 1};
    return out;
}

/* A polynomial over GF(2) of degree below 256. */
typedef struct {
    u128 high, low;
} polynomial;

static bool coefficient(polynomial p, int j)
{
    return (j < 128 ? p.low >> j : p.high >> (j - 128)) & 1;
}

static polynomial plus(polynomial p, polynomial q)
{
    return (polynomial){p.high ^ q.high, p.low ^ q.low};
}

/* p * x, modulo the characteristic polynomial. */
static polynomial times_x(polynomial p)
{
    const polynomial x256 = {(u128)0x0003c03c3f3ecb19 << 64 | 0x04b4edcf26259f85,
                             (u128)0x0280002bcefd1a5e << 64 | 0x9d116f2bb0f0f001};
    const polynomial shifted = {p.high << 1 | p.low >> 127, p.low << 1};
    return coefficient(p, 255) ? plus(shifted, x256) : shifted;
}

static polynomial squared(polynomial p)
{
    polynomial product = {0, 0};
    for (int j = 255; j >= 0; j--)
        product = coefficient(p, j) ? plus(times_x(product), p) : times_x(product);
    return product;
}

static void skip(generator *g, uint64_t words)
{
    polynomial r = {0, 1};
    for (int bit = 63; bit >= 0; bit--)
        if (words >> bit != 0)
            r = words >> bit & 1 ? times_x(squared(r)) : squared(r);
    generator sum = {.used = g->used + words};
    for (int j = 0; j < 256; j++, next(g))
        if (coefficient(r, j))
            sum = (generator){sum.a ^ g->a, sum.b ^ g->b, sum.c ^ g->c, sum.d ^ g->d, sum.used};
    *g = sum;
}

static double uniform(generator *g)
{
    return (double)(next(g) >> 11) * 0x1p-53;
}

static uint64_t below(generator *g, uint64_t span)
{
    const u128 two_64 = (u128)1 << 64;
    u128 m;
    do
        m = (u128)next(g) * span;
    while (m % two_64 < two_64 % span);
    return (uint64_t)(m / two_64);
}

static double normal(generator *g, double mean, double std)
{
    double u, s;
    do {
        u = 2 * uniform(g) - 1;
        const double v = 2 * uniform(g) - 1;
        s = u * u + v * v;
    } while (!(0 < s && s < 1));
    return mean + std * (u * sqrt((-2 * isorand_go_log(s)) / s));
}

static uint64_t next_element(generator *g, const isorand_array *a)
{
    switch (a->op) {
    case ISORAND_BITS: return next(g);
    case ISORAND_UNIFORM:
        return isorand_ref_bits(a->dtype, a->dtype == ISORAND_F64 ? uniform(g) : (double)(next(g) >> 40) * 0x1p-24);
    case ISORAND_INTEGER: return (uint64_t)a->integer.low + below(g, span_of(a));
    default: return isorand_ref_bits(a->dtype, normal(g, a->normal.mean, a->normal.std));
    }
}

static void permutation(generator *g, isorand_dtype dtype, uint64_t n, unsigned char *out)
{
    const size_t size = isorand_dtype_size(dtype);
    for (uint64_t i = 0; i < n; i++)
        isorand_ref_store(dtype, out, i, i);
    for (uint64_t left = n; left > 1; left--) {
        const uint64_t i = left - 1, j = below(g, left);
        unsigned char kept[8];
        memcpy(kept, out + i * size, size);
        memmove(out + i * size, out + j * size, size);
        memcpy(out + j * size, kept, size);
    }
}

isorand_status isorand_oracle_xoshiro(const isorand_request *request, void *out)
{
    const isorand_array *a = &request->array;
    generator g = seeded(a);
    skip(&g, a->position);
    if (a->op == ISORAND_BITS || a->op == ISORAND_UNIFORM)
        skip(&g, request->first);
    else
        for (uint64_t i = 0; i < request->first; i++)
            next_element(&g, a);
    if (a->op == ISORAND_PERMUTATION)
        permutation(&g, a->dtype, request->count, out);
    else
        for (uint64_t i = 0; i < request->count; i++)
            isorand_ref_store(a->dtype, out, i, next_element(&g, a));
    request->cursor->end_position = g.used;
    return ISORAND_OK;
}
