/* torch-cpu: MT19937, and which of its words each element of a call takes. */
#include <string.h>

#include "backend/transform.h"
#include "cpu.h"
#include "library_math.h"
#include "mt19937.h"

enum { N = ISORAND_MT_WORDS, TILE_WORDS = ISORAND_TILE_BYTES / 4, GROUP = 16 };

/* Gives the next `count` words, or passes over them if `words` is NULL. */
static void take(const isorand_isa *isa, isorand_cursor *cursor, uint64_t count, uint32_t *words)
{
    while (count > 0) {
        const uint32_t at = (uint32_t)(cursor->mt.position % N), n = (uint32_t)isorand_min(count, N - at);
        if (at == 0)
            isa->serial->twist(cursor->mt.state);
        if (words) {
            isa->serial->temper(cursor->mt.state + at, n, words);
            words += n;
        }
        cursor->mt.position += n;
        count -= n;
    }
}

static void seek(const isorand_isa *isa, isorand_cursor *cursor, uint32_t seed, uint64_t position)
{
    if (!cursor->mt.is_seeded || cursor->mt.position > position || cursor->mt.seed != seed) {
        isorand_mt_seed(cursor->mt.state, cursor->mt.seed = seed);
        cursor->mt.position = 0;
        cursor->mt.is_seeded = true;
    }
    take(isa, cursor, position - cursor->mt.position, NULL);
}

static void draws(const isorand_isa *isa, const isorand_request *request, const isorand_plan *plan, unsigned char *out)
{
    const uint32_t per_draw = isorand_recipes[plan->kernel].draw_bytes / 4;
    _Alignas(64) uint32_t words[TILE_WORDS];
    seek(isa, request->cursor, isorand_low(request->array.seed), request->array.position + request->first * per_draw);
    for (uint64_t done = 0, n; done < request->count; done += n) {
        n = isorand_min(request->count - done, TILE_WORDS / per_draw);
        take(isa, request->cursor, n * per_draw, words);
        isa->plain->finishes[plan->kernel](&plan->job, words, out + done * plan->element_bytes, n);
    }
}

/* A call of fewer than 16 normals works in f64, and holds the second value of a pair for the next such element. */
static void few_normals(const isorand_isa *isa, const isorand_request *request, uint32_t bytes, void *out)
{
    const isorand_array *array = &request->array;
    const int type = array->dtype == ISORAND_F16 ? TYPE_F16 : array->dtype == ISORAND_BF16 ? TYPE_BF16 : TYPE_F32;
    isorand_cursor *cursor = request->cursor;
    seek(isa, cursor, isorand_low(array->seed), array->position);
    for (uint64_t i = 0; i < request->first + request->count; i++) {
        double z = cursor->held_normal;
        if (!cursor->holds_normal) {
            uint32_t words[4];
            take(isa, cursor, 4, words);
            isorand_torch_pair_f64(1 - isorand_torch_unit_f64(isorand_load(8, words, 1)),
                                   isorand_torch_unit_f64(isorand_load(8, words, 0)), &z, &cursor->held_normal);
        }
        cursor->holds_normal = !cursor->holds_normal;
        const double x = isorand_fma_f64(z, array->normal.std, array->normal.mean);
        if (i >= request->first)
            isorand_store(bytes, out, i - request->first,
                          bytes == 8 ? isorand_f64_bits(x) : isorand_narrow(isorand_precision(type), (float)x));
    }
}

/* Normals [first, end) of the groups that start at `position`. A group that is cut short is left unread in the
 * cursor, for the window that comes next. */
static void grouped_normals(const isorand_isa *isa, const isorand_request *request, uint32_t bytes, uint64_t position,
                            uint64_t first, uint64_t end, unsigned char *out)
{
    const uint32_t per_group = bytes == 8 ? 2 * GROUP : GROUP;
    isorand_cursor *cursor = request->cursor, copy;
    _Alignas(64) uint32_t words[TILE_WORDS];
    double group[GROUP];
    seek(isa, cursor, isorand_low(request->array.seed), position + first / GROUP * per_group);
    for (uint64_t n; first < end; first += n, out += n * bytes) {
        const uint64_t skip = first % GROUP;
        const uint32_t whole = skip ? 0 : (uint32_t)isorand_min((end - first) / GROUP, TILE_WORDS / per_group);
        const uint32_t groups = whole ? whole : 1;
        n = isorand_min(end - first, (uint64_t)groups * GROUP - skip);
        if ((first + n) % GROUP != 0) {
            copy = *cursor;
            cursor = &copy;
        }
        take(isa, cursor, (uint64_t)groups * per_group, words);
        isa->serial->torch_normals(&request->array, words, groups, whole ? (void *)out : group);
        if (!whole)
            memcpy(out, (unsigned char *)group + skip * bytes, n * bytes);
    }
}

/* If 16 does not divide the total, the last 16 elements are a group of their own, from fresh words. */
static void many_normals(const isorand_isa *isa, const isorand_request *request, uint32_t bytes, unsigned char *out)
{
    const isorand_array *array = &request->array;
    const uint64_t total = array->total, first = request->first, end = first + request->count;
    const uint64_t tail = total % GROUP ? total - GROUP : total, split = isorand_min(isorand_max(tail, first), end);
    const uint64_t drawn = bytes == 2 && array->profile == ISORAND_TORCH_CPU ? total / GROUP * GROUP : total;
    if (first < split)
        grouped_normals(isa, request, bytes, array->position, first, split, out);
    if (split < end)
        grouped_normals(isa, request, bytes, array->position + drawn * (bytes == 8 ? 2 : 1), split - tail, end - tail,
                        out + (split - first) * bytes);
}

/* A tile of partners is drawn at once, so that the divisions and the misses of the cache overlap. */
ISORAND_INLINE void shuffle(const isorand_isa *isa, const isorand_request *request, uint32_t bytes, unsigned char *out)
{
    enum { AHEAD = 32 };
    const uint32_t n = (uint32_t)request->count;
    _Alignas(64) uint32_t partners[TILE_WORDS];
    seek(isa, request->cursor, isorand_low(request->array.seed), request->array.position);
    for (uint32_t i = 0; i < n; i++)
        isorand_store(bytes, out, i, i);
    for (uint32_t done = 0, count; done + 1 < n; done += count) {
        count = (uint32_t)isorand_min(n - 1 - done, TILE_WORDS);
        take(isa, request->cursor, count, partners);
        isa->serial->torch_partners(partners, count, done, n);
        for (uint32_t k = 0; k < count; k++) {
            if (k + AHEAD < count)
                __builtin_prefetch(out + (size_t)partners[k + AHEAD] * bytes, 1);
            isorand_exchange(bytes, out, done + k, partners[k]);
        }
    }
}

void isorand_cpu_torch(const isorand_isa *isa, const isorand_request *request, const isorand_plan *plan, void *out)
{
    if (request->array.op == ISORAND_PERMUTATION && plan->element_bytes == 8)
        shuffle(isa, request, 8, out);
    else if (request->array.op == ISORAND_PERMUTATION)
        shuffle(isa, request, 4, out);
    else if (request->array.op != ISORAND_NORMAL)
        draws(isa, request, plan, out);
    else if (request->array.total < GROUP)
        few_normals(isa, request, plan->element_bytes, out);
    else
        many_normals(isa, request, plan->element_bytes, out);
    request->cursor->end_position = request->cursor->mt.position;
}
