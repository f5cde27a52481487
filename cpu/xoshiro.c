/* xoshiro's serial rows. Each uses a number of words that is not known until they are drawn. */
#include "backend/jump.h"
#include "cpu.h"

#include <isorand/element/v1.h>

enum { RUN = 256 };

/* A generator, and the words that it has used. Loops add their own count at once, and only a refusal as it happens. */
typedef struct {
    isorand_xoshiro x;
    uint64_t used;
} counted;

/* Lemire's method for one draw, where dividing is best put off. */
ISORAND_INLINE uint64_t below(counted *g, uint64_t span)
{
    __extension__ unsigned __int128 product = (unsigned __int128)isorand_xoshiro_next(&g->x) * span;
    for (; __builtin_expect((uint64_t)product < span, 0) && (uint64_t)product < (0 - span) % span; g->used++)
        product = __extension__(unsigned __int128) isorand_xoshiro_next(&g->x) * span;
    return (uint64_t)(product >> 64);
}

/* Where refusals are common, every attempt is stored and a refused one overwritten, so that no branch depends on them.
 */
ISORAND_INLINE void integers(counted *g, const isorand_job *job, uint32_t bytes, uint64_t count, void *out)
{
    const uint64_t low = job->low, span = job->span;
    if (span >> 56 == 0) {
#pragma GCC unroll 4
        for (uint64_t i = 0; i < count; i++)
            isorand_store(bytes, out, i, low + below(g, span));
        g->used += count;
        return;
    }
    for (uint64_t i = 0, threshold = (0 - span) % span; i < count; g->used++) {
        const uint64_t word = isorand_xoshiro_next(&g->x);
        isorand_store(bytes, out, i, low + isorand_mul_high(word, span));
        i += word * span >= threshold;
    }
}

ISORAND_INLINE void normals(const isorand_isa *isa, counted *g, const isorand_array *array, uint64_t count, double *out)
{
    double u[RUN], s[RUN];
    for (uint64_t done = 0; done < count; done += RUN) {
        const uint32_t n = (uint32_t)isorand_min(count - done, RUN);
        for (uint32_t i = 0; i < n; g->used += 2) {
            const double a = 2 * isorand_unit_f64(isorand_xoshiro_next(&g->x)) - 1;
            const double b = 2 * isorand_unit_f64(isorand_xoshiro_next(&g->x)) - 1;
            const double square = a * a + b * b;
            u[i] = a;
            s[i] = square;
            i += isorand_f64_bits(square) - 1 < isorand_f64_bits(1.0) - 1; /* 0 < square < 1 */
        }
        isa->serial->polar_normals(u, s, n, array->normal.mean, array->normal.std, out + done);
    }
}

/* While the rest is larger than the cache, partners are drawn a run ahead, so that their misses overlap. */
ISORAND_INLINE void permutation(counted *g, uint32_t bytes, uint64_t n, unsigned char *out)
{
    enum { AHEAD = 32, CACHED_BYTES = 1 << 21 };
    uint64_t left = n;
    for (uint64_t i = 0; i < n; i++)
        isorand_store(bytes, out, i, i);
    while (left * bytes > CACHED_BYTES) {
        uint64_t partners[AHEAD];
        for (uint64_t k = 0; k < AHEAD; k++) {
            partners[k] = below(g, left - k);
            __builtin_prefetch(out + partners[k] * bytes, 1);
        }
        for (uint64_t k = 0; k < AHEAD; k++)
            isorand_exchange(bytes, out, --left, partners[k]);
    }
    for (; left > 1; left--)
        isorand_exchange(bytes, out, left - 1, below(g, left));
    g->used += n - (n > 0);
}

static counted draw(const isorand_isa *isa, counted g, const isorand_array *array, const isorand_plan *plan,
                    uint64_t count, void *out)
{
    const bool wide = plan->element_bytes == 8;
    if (array->op == ISORAND_NORMAL)
        normals(isa, &g, array, count, out);
    else if (array->op == ISORAND_INTEGER && wide)
        integers(&g, &plan->job, 8, count, out);
    else if (array->op == ISORAND_INTEGER)
        integers(&g, &plan->job, 4, count, out);
    else if (wide)
        permutation(&g, 8, count, out);
    else
        permutation(&g, 4, count, out);
    return g;
}

void isorand_cpu_xoshiro(const isorand_isa *isa, const isorand_request *request, const isorand_plan *plan, void *out)
{
    counted g = {isorand_xoshiro_from(plan->job.counter), 0};
    double discarded[RUN];
    for (uint64_t done = 0; done < request->first; done += RUN)
        g = draw(isa, g, &request->array, plan, isorand_min(request->first - done, RUN), discarded);
    g = draw(isa, g, &request->array, plan, request->count, out);
    isorand_xoshiro_moved(request->cursor, g.x, g.used);
    request->cursor->end_position = request->array.position + g.used;
}
