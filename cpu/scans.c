/* The scans of backend/scans.h, on one CPU thread. */
#include <string.h>

#include "resample.h"

/* The kind is a constant. */
ISORAND_INLINE void add_items(uint32_t kind, isorand_scan scan, const uint32_t *item, const uint32_t *totals,
                              uint64_t *words)
{
    const uint32_t head = isorand_head_word(scan, totals, 0);
    uint64_t sums[6] = {0};
    for (size_t i = 0; i < scan.items; i++, item += 4) {
        if (kind == SCAN_PAIRS)
            isorand_add_pairs(item, totals, head, sums);
        else if (kind == SCAN_PRECISIONS)
            isorand_add_precisions(item, totals, head, sums);
        else
            isorand_add_ranks(item, totals, totals[i + 1] - totals[i], head, sums);
    }
    memcpy(words, sums, (kind == SCAN_PAIRS ? 1 : kind == SCAN_PRECISIONS ? 2 : 6) * sizeof *sums);
}

ISORAND_INLINE void add_kept(size_t limbs, isorand_scan scan, const uint32_t *items, const uint32_t *totals,
                             uint64_t *restrict words)
{
    const uint32_t rows = totals[scan.entries], cut = isorand_rows_trimmed(scan, rows);
    memset(words, 0, limbs * sizeof *words);
    for (size_t i = 0; i < scan.items; i++) {
        const uint64_t weight = isorand_weight_kept(totals[i], totals[i + 1], cut, rows - cut);
        for (size_t limb = 0; limb < limbs; limb++)
            words[limb] += weight * items[i * limbs + limb];
    }
}

static void add_trimmed(isorand_scan scan, const uint32_t *items, const uint32_t *totals, uint64_t *words)
{
    switch (scan.item_words) { /* as constants, the usual sizes unroll */
    case 1: add_kept(1, scan, items, totals, words); break;
    case 2: add_kept(2, scan, items, totals, words); break;
    case 3: add_kept(3, scan, items, totals, words); break;
    default: add_kept(scan.item_words, scan, items, totals, words);
    }
}

void isorand_cpu_scan(isorand_scan scan, const uint32_t *entries, const uint32_t *items,
                      const uint8_t *restrict weights, uint32_t *restrict totals, uint64_t *words)
{
    uint32_t total = totals[0] = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < scan.entries; i++)
        totals[i + 1] = total += weights[entries[i]];
    for (uint32_t i = 0; scan.complement && i <= scan.entries; i++)
        totals[i] = i - totals[i];
    for (uint32_t word = 0; word < isorand_head_words(scan.kind); word++)
        *words++ = isorand_head_word(scan, totals, word);
    switch (scan.kind) {
    case SCAN_PAIRS: add_items(SCAN_PAIRS, scan, items, totals, words); break;
    case SCAN_PRECISIONS: add_items(SCAN_PRECISIONS, scan, items, totals, words); break;
    case SCAN_RANKS: add_items(SCAN_RANKS, scan, items, totals, words); break;
    case SCAN_TRIMMED: add_trimmed(scan, items, totals, words); break;
    default:
        for (size_t j = 0; j < scan.items; j++)
            words[j] = totals[items[2 * j + 1]] - totals[items[2 * j]];
    }
}
