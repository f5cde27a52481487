/* torch-cpu and torch-cpu-legacy. */
#include "common.h"
#include "cpu/library_math.h"

enum { N = ISORAND_MT_WORDS, M = 397 };

/* Word p of MT19937. The cursor keeps the block that holds the last word asked for. */
static uint32_t word(const isorand_request *request, uint64_t p)
{
    isorand_cursor *c = request->cursor;
    uint32_t *s = c->mt.state;
    uint64_t blocks_made = isorand_div_up(c->mt.position, N);
    if (blocks_made == 0 || blocks_made > p / N + 1 || c->mt.seed != lo(request->array.seed)) {
        s[0] = c->mt.seed = lo(request->array.seed);
        for (uint32_t j = 1; j < N; j++)
            s[j] = 1812433253 * (s[j - 1] ^ s[j - 1] >> 30) + j;
        blocks_made = 0;
    }
    for (; blocks_made <= p / N; blocks_made++) {
        for (int j = 0; j < N; j++) {
            const uint32_t y = (s[j] & 0x80000000) | (s[(j + 1) % N] & 0x7fffffff);
            s[j] = s[(j + M) % N] ^ y >> 1 ^ (y & 1 ? 0x9908b0df : 0);
        }
    }
    c->mt.position = p + 1;
    uint32_t y = s[p % N];
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680;
    y ^= y << 15 & 0xefc60000;
    return y ^ y >> 18;
}

/* Draw k of the call, of one word or two. */
static uint64_t draw(const isorand_request *request, uint64_t k, bool wide)
{
    if (!wide)
        return word(request, request->array.position + k);
    const uint32_t first = word(request, request->array.position + 2 * k);
    return join(first, word(request, request->array.position + 2 * k + 1));
}

/* The type that a call computes in. */
static isorand_dtype working_type(const isorand_array *a)
{
    return a->dtype == ISORAND_F64 || a->profile == ISORAND_TORCH_CPU_LEGACY ? a->dtype : ISORAND_F32;
}

static double unit(const isorand_request *request, isorand_dtype t, uint64_t k)
{
    const int p = t == ISORAND_F64 ? 53 : t == ISORAND_F32 ? 24 : t == ISORAND_F16 ? 11 : 8;
    return ldexp((double)(draw(request, k, t == ISORAND_F64) % (UINT64_C(1) << p)), -p);
}

static double uniform(const isorand_request *request, uint64_t i)
{
    const isorand_array *a = &request->array;
    const isorand_dtype t = working_type(a);
    const double low = isorand_ref_round(t, a->uniform.low), high = isorand_ref_round(t, a->uniform.high);
    const double u = unit(request, t, i), width = isorand_ref_add(t, high, -low);
    const double x = t == ISORAND_F64 ? fma(u, width, low)
                                      : isorand_ref_round(a->dtype, (double)fmaf((float)u, (float)width, (float)low));
    if (t == ISORAND_F16 || t == ISORAND_BF16)
        return x;
    return x == isorand_ref_round(a->dtype, high) ? isorand_ref_round(a->dtype, low) : x;
}

static void few_normals(const isorand_request *request, void *out)
{
    const isorand_array *a = &request->array;
    isorand_cursor *c = request->cursor;
    uint64_t draws = 0;
    for (uint64_t i = 0; i < request->first + request->count; i++) {
        double z = c->held_normal;
        if (!c->holds_normal) {
            double sine, cosine;
            isorand_sincos_radians(ISORAND_TWO_PI * unit(request, ISORAND_F64, draws++), &sine, &cosine);
            const double r = sqrt(-2 * isorand_log_f64(1 - unit(request, ISORAND_F64, draws++)));
            z = r * cosine;
            c->held_normal = r * sine;
        }
        c->holds_normal = !c->holds_normal;
        if (i >= request->first)
            isorand_ref_store(
                a->dtype, out, i - request->first,
                isorand_ref_bits(a->dtype, isorand_ref_round(a->dtype, fma(z, a->normal.std, a->normal.mean))));
    }
    c->end_position = a->position + 2 * draws;
}

/* Element j of a group, from the group's 16 uniforms. */
static double grouped_normal(const isorand_array *a, const double *x, uint64_t j)
{
    const isorand_dtype t = working_type(a);
    const double u = 1 - x[j % 8], v = x[j % 8 + 8];
    const double mean = isorand_ref_round(t, a->normal.mean), std = isorand_ref_round(t, a->normal.std);
    if (t == ISORAND_F32) {
        float sine, cosine;
        isorand_torch_sincos((float)ISORAND_TWO_PI * (float)v, &sine, &cosine);
        const float z = sqrtf(-2 * isorand_torch_log((float)u)) * (j < 8 ? cosine : sine);
        return isorand_ref_round(a->dtype, (double)fmaf(z, (float)std, (float)mean));
    }
    double sine, cosine;
    isorand_sincos_radians(isorand_ref_round(t, ISORAND_TWO_PI * v), &sine, &cosine);
    const double r = isorand_ref_round(t, sqrt(-2 * isorand_ref_round(t, isorand_log_f64(u))));
    const double z = isorand_ref_mul(t, r, isorand_ref_round(t, j < 8 ? cosine : sine));
    return t == ISORAND_F64 ? fma(z, std, mean) : isorand_ref_add(t, isorand_ref_mul(t, z, std), mean);
}

static void many_normals(const isorand_request *request, void *out)
{
    const isorand_array *a = &request->array;
    const uint64_t n = a->total, extra = n % 16 == 0 ? 0 : 16;
    const uint64_t drawn = working_type(a) == a->dtype ? n : n - n % 16;
    double x[16];
    uint64_t loaded = UINT64_MAX;
    for (uint64_t i = request->first; i < request->first + request->count; i++) {
        const bool overwritten = i >= n - extra;
        const uint64_t group = overwritten ? drawn : i - i % 16;
        for (uint64_t j = 0; group != loaded && j < 16; j++)
            x[j] = unit(request, working_type(a), group + j);
        loaded = group;
        isorand_ref_store(a->dtype, out, i - request->first,
                          isorand_ref_bits(a->dtype, grouped_normal(a, x, overwritten ? i - (n - 16) : i % 16)));
    }
    request->cursor->end_position = a->position + (drawn + extra) * (a->dtype == ISORAND_F64 ? 2 : 1);
}

static void permutation(const isorand_request *request, unsigned char *out)
{
    const uint64_t n = request->count, size = isorand_dtype_size(request->array.dtype);
    for (uint64_t i = 0; i < n; i++)
        isorand_ref_store(request->array.dtype, out, i, i);
    for (uint64_t i = 0; i + 1 < n; i++) {
        const uint64_t j = i + draw(request, i, false) % (n - i);
        for (uint64_t byte = 0; byte < size; byte++) {
            const unsigned char kept = out[i * size + byte];
            out[i * size + byte] = out[j * size + byte];
            out[j * size + byte] = kept;
        }
    }
    request->cursor->end_position = request->array.position + n - 1;
}

isorand_status isorand_oracle_torch_cpu(const isorand_request *request, void *out)
{
    const isorand_array *a = &request->array;
    if (a->op == ISORAND_PERMUTATION) {
        permutation(request, out);
        return ISORAND_OK;
    }
    if (a->op == ISORAND_NORMAL) {
        (a->total < 16 ? few_normals : many_normals)(request, out);
        return ISORAND_OK;
    }
    const bool wide = a->op == ISORAND_INTEGER ? span_of(a) >= 1u << 28 : a->dtype == ISORAND_F64;
    for (uint64_t k = 0, i = request->first; k < request->count; k++, i++)
        isorand_ref_store(a->dtype, out, k,
                          a->op == ISORAND_UNIFORM ? isorand_ref_bits(a->dtype, uniform(request, i))
                                                   : (uint64_t)a->integer.low + draw(request, i, wide) % span_of(a));
    request->cursor->end_position = a->position + (request->first + request->count) * (wide ? 2 : 1);
    return ISORAND_OK;
}
