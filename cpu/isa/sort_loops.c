/* Sorting one cache-sized leaf of items, for one instruction set.
 *
 * An item shrinks to a 32-bit code: its top bits above its slot. A counting pass on the top bits leaves every code
 * in its bin, and odd-even transposition, which has no branches and vectorises, finishes the bins. */
#include <string.h>

#include "backend/sort.h"
#include "cpu/isa.h"

enum { BIN_LOAD_BITS = 2, PAD = 16 };

static void shared_items(const uint32_t *restrict keys, uint32_t n, uint32_t replicates, uint64_t *restrict items)
{
    const uint32_t step = UINT32_MAX / replicates, inverse = isorand_short_inverse(n), count = n * replicates;
    for (uint32_t place = 0; place < count; place++)
        items[place] = isorand_join(
            isorand_shared_order(isorand_join(keys[place], 0), isorand_short_quotient(place, inverse), step), place);
}

ISORAND_INLINE uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

ISORAND_INLINE uint32_t greater(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* The codes at even and at odd positions. Each array has a sentinel on either side. */
typedef struct {
    _Alignas(64) uint32_t even[PAD + ISORAND_LEAF / 2 + PAD], odd[PAD + ISORAND_LEAF / 2 + PAD];
} halves;

/* Two steps of the network: neighbours (2i, 2i + 1), then (2i + 1, 2i + 2). */
ISORAND_INLINE void transpose_twice(const halves *restrict from, halves *restrict to, size_t pairs)
{
    for (size_t i = PAD; i < PAD + pairs; i++) {
        const uint32_t even = from->even[i], odd = from->odd[i];
        to->even[i] = greater(lesser(even, odd), greater(from->even[i - 1], from->odd[i - 1]));
        to->odd[i] = lesser(greater(even, odd), lesser(from->even[i + 1], from->odd[i + 1]));
    }
}

/* Sorts codes that are each within a bin of at most `largest_bin`. `codes` has room for 2 * PAD more. */
ISORAND_INLINE void finish_bins(uint32_t *codes, uint32_t count, uint32_t largest_bin)
{
    const size_t pairs = isorand_div_up(count, (uint64_t)2 * PAD) * PAD;
    halves h[2];
    memset(codes + count, 0xff, (size_t)2 * PAD * sizeof *codes);
    for (int j = 0; j < 2; j++) {
        h[j].even[PAD - 1] = h[j].odd[PAD - 1] = 0;
        h[j].even[PAD + pairs] = h[j].odd[PAD + pairs] = UINT32_MAX;
    }
    for (size_t i = 0; i < pairs; i++) {
        h[0].even[PAD + i] = codes[2 * i];
        h[0].odd[PAD + i] = codes[2 * i + 1];
    }
    uint32_t turn = 0;
    for (; 2 * turn < largest_bin; turn++)
        transpose_twice(&h[turn % 2], &h[1 - turn % 2], pairs);
    for (size_t i = 0; i < pairs; i++) {
        codes[2 * i] = h[turn % 2].even[PAD + i];
        codes[2 * i + 1] = h[turn % 2].odd[PAD + i];
    }
}

/* Codes that agree above their slot bits stand in slot order; insertion puts them in the order of their keys. */
static void settle_ties(int layout, const isorand_job *job, uint64_t first_key, const uint64_t *items, uint32_t *codes,
                        size_t count, uint32_t slot_mask)
{
    enum { RUN = 64 };
    for (size_t start = 1; start < count; start += RUN) {
        const size_t end = isorand_min(start + RUN, count);
        uint32_t closest = UINT32_MAX;
        for (size_t i = start; i < end; i++)
            closest = lesser(closest, codes[i] ^ codes[i - 1]);
        for (size_t i = start; closest <= slot_mask && i < end; i++) {
            for (size_t j = i; j > 0 && (codes[j] ^ codes[j - 1]) <= slot_mask; j--) {
                const uint32_t code = codes[j];
                if (!isorand_sorts_before(layout, job, first_key, items[code & slot_mask],
                                          items[codes[j - 1] & slot_mask]))
                    break;
                codes[j] = codes[j - 1];
                codes[j - 1] = code;
            }
        }
    }
}

static void sort_leaf(int layout, const isorand_job *job, uint64_t first_key, const uint64_t *restrict items,
                      uint32_t count, uint32_t *restrict places)
{
    _Alignas(64) uint32_t unsorted[ISORAND_LEAF], codes[ISORAND_LEAF + 2 * PAD], ends[ISORAND_LEAF >> BIN_LOAD_BITS];
    const uint32_t slot_bits = isorand_top_bit(isorand_max(count, 2 << BIN_LOAD_BITS) - 1) + 1,
                   slot_mask = (1u << slot_bits) - 1;
    const uint32_t bins = 1u << (slot_bits - BIN_LOAD_BITS), shift = 32 - slot_bits + BIN_LOAD_BITS;
    for (uint32_t slot = 0; slot < count; slot++)
        unsorted[slot] = (isorand_high(items[slot]) & ~slot_mask) | slot;

    memset(ends, 0, bins * sizeof *ends);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ends[unsorted[i] >> shift]++;
    uint32_t largest_bin = 0;
    for (uint32_t bin = 0, start = 0; bin < bins; bin++) {
        const uint32_t size = ends[bin];
        largest_bin = greater(largest_bin, size);
        ends[bin] = start;
        start += size;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        codes[ends[unsorted[i] >> shift]++] = unsorted[i];

    finish_bins(codes, count, largest_bin);
    settle_ties(layout, job, first_key, items, codes, count, slot_mask);
    for (size_t i = 0; i < count; i++)
        places[i] = (uint32_t)isorand_load(4, items, (size_t)2 * (codes[i] & slot_mask));
}

ISORAND_INLINE void store_as(uint32_t bytes, const uint32_t *restrict places, uint32_t n, uint32_t replicates,
                             void *restrict out)
{
    if (replicates == 1) {
        for (size_t i = 0; i < n; i++)
            isorand_store(bytes, out, i, places[i]);
        return;
    }
    const uint32_t inverse = isorand_short_inverse(n);
    for (size_t i = 0; i < (size_t)n * replicates; i++)
        isorand_store(bytes, out, i, places[i] - isorand_short_quotient(places[i], inverse) * n);
}

static void store_indices(const uint32_t *places, uint32_t n, uint32_t replicates, uint32_t bytes, void *out)
{
    if (bytes == 8)
        store_as(8, places, n, replicates, out);
    else
        store_as(4, places, n, replicates, out);
}

const isorand_sort_loops ISORAND_PER_ISA(isorand_sort_) = {shared_items, sort_leaf, store_indices};
