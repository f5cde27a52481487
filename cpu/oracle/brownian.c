/* v1's brownian. */
#include "common.h"

enum { LEVELS = 48 };

typedef struct {
    int count;
    uint64_t nodes[2 * LEVELS + 1];
    float weights[2 * LEVELS + 1];
} terms;

static int64_t tick(double time)
{
    return (int64_t)nearbyint(time * 0x1p32) + (INT64_C(1) << 47);
}

static int64_t tent(int64_t X, int64_t k, int64_t S)
{
    const int64_t rising = X - k * S, falling = (k + 1) * S - X, height = rising < falling ? rising : falling;
    return height > 0 ? height : 0;
}

static void add_term(terms *t, int64_t node, int l, int64_t d)
{
    if (d != 0) {
        t->nodes[t->count] = (uint64_t)node;
        t->weights[t->count++] = (float)(ldexp((double)d, l / 2 - 40) * (l % 2 ? 0x1.6a09e667f3bcdp0 : 1));
    }
}

/* Only a node that holds A or B can have a tent that differs between them. */
static terms list_terms(int64_t A, int64_t B)
{
    terms t = {.count = 0};
    for (int l = LEVELS - 1; l >= 0; l--) {
        const int64_t S = INT64_C(1) << (LEVELS - l), k[] = {(A < B ? A : B) / S, (A < B ? B : A) / S};
        for (int j = 0; j < (k[0] == k[1] ? 1 : 2); j++)
            add_term(&t, (INT64_C(1) << l) + k[j], l, tent(B, k[j], S) - tent(A, k[j], S));
    }
    add_term(&t, 0, 0, B - A);
    return t;
}

isorand_status isorand_oracle_brownian(const isorand_request *request, void *out)
{
    const isorand_array *a = &request->array;
    const terms t = list_terms(tick(a->brownian.start), tick(a->brownian.end));
    const ref_block c = isorand_ref_philox(a->seed, UINT64_C(1) << 62, a->substream);
    const uint64_t K = join(c.w[0], c.w[1]);
    ref_block blocks[2 * LEVELS + 1];
    for (uint64_t k = 0, i = request->first; k < request->count; k++, i++) {
        float sum = 0;
        for (int j = 0; j < t.count; j++) {
            if (k == 0 || i % 4 == 0)
                blocks[j] = isorand_ref_philox(K, (UINT64_C(1) << 63) + i / 4, t.nodes[j]);
            sum = fmaf(t.weights[j], isorand_oracle_v1_deviate(blocks[j].w, i % 4), sum);
        }
        isorand_ref_store(a->dtype, out, k, isorand_ref_bits(a->dtype, isorand_ref_round(a->dtype, (double)sum)));
    }
    return ISORAND_OK;
}
