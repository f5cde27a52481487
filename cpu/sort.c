/* Permutations as an argsort (backend/sort.h has the method). Short replicates share a leaf. A long one is counted
 * into buckets and scattered, keeping its keys between the two while they fit a cache, and otherwise making them again.
 * Only the keys' high halves are made, since the leaf settles the few that agree. */
#include "backend/sort.h"

#include <stdlib.h>
#include <string.h>

#include "cpu.h"

enum { BUCKET_LOAD = 1800, SHARED_LEAF = 2048, KEY_RUN = 1024, SORT_WEIGHT = 8, MOST_KEPT = 1 << 21, LINE_ITEMS = 8 };
_Static_assert(BUCKET_LOAD <= ISORAND_LEAF / 8 * 5, "a bucket must not be able to overflow its leaf");

typedef struct {
    const isorand_cpu *cpu;
    isorand_kernel kernel;
    isorand_job job; /* with this round's key, and `first` at the first replicate */
    uint64_t n, replicates;
    uint32_t index_bytes;
    unsigned char *out;
    const uint32_t *source; /* the last round's result, which this one reorders */
    /* Short replicates */
    uint64_t per_leaf, per_task;
    /* One long replicate */
    uint32_t buckets, slices;
    uint64_t *items;
    uint32_t *kept; /* the keys, or NULL */
    uint32_t *next; /* for each slice and bucket: its size, then where its next item goes */
    _Atomic bool failed;
} sorter;

/* `room` has ISORAND_OVERRUN to spare. */
static const uint32_t *make_keys(const sorter *s, uint64_t first, uint32_t count, uint32_t *room)
{
    if (s->kernel == KERNEL_v1_bits_64)
        return isorand_cpu_high_halves(s->cpu->isa, &s->job, first, count, 0, room);
    isorand_cpu_window(s->cpu->isa, s->kernel, &s->job, first, count, room);
    return room;
}

static void write_leaf(const sorter *s, uint64_t first_key, const uint64_t *items, uint32_t n, uint32_t replicates,
                       uint64_t at)
{
    uint32_t places[ISORAND_LEAF];
    s->cpu->isa->sort->sort_leaf(isorand_recipes[s->kernel].layout, &s->job, first_key, items, n * replicates, places);
    for (uint32_t i = 0; s->source && i < n; i++)
        places[i] = s->source[places[i]];
    s->cpu->isa->sort->store_indices(places, n, replicates, s->index_bytes, s->out + at * s->index_bytes);
}

static void sort_short(void *context, uint64_t task)
{
    const sorter *s = context;
    const uint64_t end = isorand_min((task + 1) * s->per_task, s->replicates);
    _Alignas(64) uint32_t room[ISORAND_LEAF + ISORAND_OVERRUN];
    _Alignas(64) uint64_t items[ISORAND_LEAF];
    for (uint64_t replicate = task * s->per_task; replicate < end; replicate += s->per_leaf) {
        const uint32_t n = (uint32_t)s->n, sharing = (uint32_t)isorand_min(end - replicate, s->per_leaf);
        const uint32_t *keys = make_keys(s, s->job.first + replicate * n, n * sharing, room);
        s->cpu->isa->sort->shared_items(keys, n, sharing, items);
        write_leaf(s, s->job.first + replicate * n, items, n, sharing, replicate * n);
    }
}

ISORAND_INLINE void visit_slice(const sorter *s, uint64_t slice, bool scatter)
{
    const uint64_t end = s->n * (slice + 1) / s->slices;
    uint32_t *restrict next = s->next + slice * s->buckets;
    uint64_t *restrict items = s->items;
    const uint32_t buckets = s->buckets;
    _Alignas(64) uint32_t room[KEY_RUN + ISORAND_OVERRUN];
    for (uint64_t place = s->n * slice / s->slices; place < end; place += KEY_RUN) {
        const uint32_t count = (uint32_t)isorand_min(end - place, KEY_RUN);
        const uint32_t *keys = scatter && s->kept ? s->kept + place : make_keys(s, s->job.first + place, count, room);
        if (!scatter && s->kept)
            memcpy(s->kept + place, keys, count * sizeof *keys);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            const uint64_t dealt = isorand_deal(isorand_join(keys[i], 0), buckets);
            const uint32_t at = next[isorand_high(dealt)]++;
            if (scatter) {
                __builtin_prefetch(items + at + LINE_ITEMS, 1);
                items[at] = dealt << 32 | (place + i);
            }
        }
    }
}

static void count_slice(void *context, uint64_t slice)
{
    visit_slice(context, slice, false);
}

static void scatter_slice(void *context, uint64_t slice)
{
    visit_slice(context, slice, true);
}

static void sort_bucket(void *context, uint64_t bucket)
{
    sorter *s = context;
    const uint32_t *ends = s->next + (size_t)(s->slices - 1) * s->buckets;
    const uint32_t start = bucket > 0 ? ends[bucket - 1] : 0, size = ends[bucket] - start;
    if (size <= ISORAND_LEAF)
        write_leaf(s, s->job.first, s->items + start, size, 1, start);
    else
        s->failed = true;
}

/* 64-bit indices replace their items in place. */
static bool sort_long(sorter *s, unsigned threads)
{
    /* One allocation, which malloc can hand out again without the system's zeroing it. */
    const size_t own_items = s->index_bytes == 8 ? 0 : s->n, kept = s->n <= MOST_KEPT ? s->n : 0;
    const size_t scratch_bytes = (own_items + 1) * sizeof *s->items + kept * sizeof *s->kept;
    uint64_t *scratch = malloc(scratch_bytes);
    isorand_advise_huge(scratch, scratch_bytes);
    s->buckets = (uint32_t)isorand_div_up(s->n, BUCKET_LOAD);
    s->slices = threads;
    s->items = s->index_bytes == 8 ? (uint64_t *)(void *)s->out : scratch;
    s->next = calloc((size_t)s->slices * s->buckets, sizeof *s->next);
    s->kept = scratch && kept ? (uint32_t *)(scratch + own_items) : NULL;
    const bool have_memory = scratch && s->next;
    if (have_memory) {
        isorand_pool_run(s->cpu->pool, threads, s->slices, count_slice, s);
        for (uint32_t bucket = 0, start = 0; bucket < s->buckets; bucket++) {
            for (size_t slice = 0; slice < s->slices; slice++) {
                const uint32_t size = s->next[slice * s->buckets + bucket];
                s->next[slice * s->buckets + bucket] = start;
                start += size;
            }
        }
        isorand_pool_run(s->cpu->pool, threads, s->slices, scatter_slice, s);
        isorand_pool_run(s->cpu->pool, threads, s->buckets, sort_bucket, s);
    }
    free(s->next);
    free(scratch);
    return have_memory && !s->failed;
}

static bool sort_replicate(const sorter *all, uint64_t replicate, unsigned threads)
{
    sorter one = {all->cpu,
                  all->kernel,
                  all->job,
                  all->n,
                  1,
                  all->index_bytes,
                  all->out + replicate * all->n * all->index_bytes,
                  .source = all->source};
    one.job.first += replicate * all->n;
    return sort_long(&one, threads);
}

static void replicate_task(void *context, uint64_t replicate)
{
    if (!sort_replicate(context, replicate, 1))
        ((sorter *)context)->failed = true;
}

static bool sort_round(sorter *s)
{
    const unsigned threads = isorand_cpu_threads(s->cpu, isorand_min(s->job.count, UINT32_MAX) * SORT_WEIGHT);
    if (s->n <= ISORAND_LEAF) {
        s->per_leaf = isorand_max(SHARED_LEAF / s->n, 1);
        s->per_task = s->per_leaf * isorand_div_up(s->replicates, s->per_leaf * threads * 16);
        isorand_pool_run(s->cpu->pool, threads, isorand_div_up(s->replicates, s->per_task), sort_short, s);
    } else if (s->replicates >= 4 * (uint64_t)threads) {
        isorand_pool_run(s->cpu->pool, threads, s->replicates, replicate_task, s);
    } else {
        for (uint64_t replicate = 0; replicate < s->replicates && !s->failed; replicate++)
            s->failed = !sort_replicate(s, replicate, isorand_cpu_threads(s->cpu, s->n * SORT_WEIGHT));
    }
    return !s->failed;
}

isorand_status isorand_cpu_sort(const isorand_cpu *cpu, const isorand_plan *plan, void *out)
{
    sorter s = {cpu, plan->kernel, plan->job, plan->sample_size, plan->job.count / plan->sample_size, .index_bytes = 0};
    uint32_t *source = NULL;
    bool sorted = true;
    for (int round = 0; round < plan->sort_rounds && sorted; round++) {
        const bool last = round == plan->sort_rounds - 1;
        uint32_t *result = last ? NULL : malloc(s.n * sizeof *result);
        s.job.key = plan->round_keys[round];
        s.index_bytes = last ? plan->element_bytes : sizeof *result;
        s.out = last ? out : (void *)result;
        s.source = source;
        sorted = s.out && sort_round(&s);
        free(source);
        source = result;
    }
    free(source);
    return sorted ? ISORAND_OK : fail(ISORAND_ENOMEM, "out of memory for sorting %" PRIu64 " keys", s.n);
}
