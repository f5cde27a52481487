/* The scans of backend/scans.h, on one CPU thread. */
#include <string.h>

#include "resample.h"

static void add_pairs(isorand_scan scan, const uint32_t *item, const uint32_t *totals, uint64_t *words)
{
    const uint32_t positives = totals[scan.positives];
    uint64_t sum = 0;
    for (const uint32_t *end = item + 4 * (size_t)scan.items; item < end; item += 4)
        sum += (uint64_t)(totals[item[1]] - totals[item[0]]) * (totals[item[2]] + totals[item[3]] - 2 * positives);
    words[2] = sum;
}

static void add_precisions(isorand_scan scan, const uint32_t *item, const uint32_t *totals, uint64_t *words)
{
    const uint32_t positives = totals[scan.positives];
    uint64_t sums[2] = {0, 0}, first, second;
    for (const uint32_t *end = item + 4 * (size_t)scan.items; item < end; item += 4) {
        const uint32_t found = totals[item[1]], weight = found - totals[item[0]],
                       taken = found + totals[item[3]] - positives;
        isorand_two_digits(found, taken + (taken == 0), &first, &second);
        sums[0] += weight * first;
        sums[1] += weight * second;
    }
    memcpy(words + 2, sums, sizeof sums);
}

static void add_ranks(isorand_scan scan, const uint32_t *item, const uint32_t *totals, uint64_t *words)
{

    uint64_t highs[3] = {0, 0, 0}, lows[3] = {0, 0, 0};
    const uint32_t rows = totals[scan.items];
    for (size_t i = 0; i < scan.items; i++, item += 4) {
        const uint64_t weight = totals[i + 1] - totals[i], x = totals[item[0]] + totals[item[1]],
                       y = totals[item[2]] + totals[item[3]] - 2 * rows, products[3] = {x * y, x * x, y * y};
        ISORAND_UNROLL
        for (int j = 0; j < 3; j++) {
            highs[j] += weight * isorand_high(products[j]);
            lows[j] += weight * isorand_low(products[j]);
        }
    }
    words[0] = rows;
    for (int j = 0; j < 3; j++) {
        words[1 + 2 * j] = highs[j];
        words[2 + 2 * j] = lows[j];
    }
}

ISORAND_INLINE void add_kept(size_t limbs, isorand_scan scan, const uint32_t *items, const uint32_t *totals,
                             uint64_t *restrict words)
{
    const uint32_t rows = totals[scan.entries], cut = isorand_rows_trimmed(scan, rows);
    words[0] = rows - 2 * cut;
    memset(words + 1, 0, limbs * sizeof *words);
    for (size_t i = 0; i < scan.items; i++) {
        const uint64_t weight = isorand_weight_kept(totals[i], totals[i + 1], cut, rows - cut);
        for (size_t limb = 0; limb < limbs; limb++)
            words[1 + limb] += weight * items[i * limbs + limb];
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
    switch (scan.kind) {
    case SCAN_RANKS: add_ranks(scan, items, totals, words); break;
    case SCAN_TRIMMED: add_trimmed(scan, items, totals, words); break;
    case SCAN_RUNS:
        for (size_t j = 0; j < scan.items; j++)
            words[j] = totals[items[2 * j + 1]] - totals[items[2 * j]];
        break;
    default:
        words[0] = totals[scan.positives];
        words[1] = totals[scan.entries] - totals[scan.positives];
        (scan.kind == SCAN_PAIRS ? add_pairs : add_precisions)(scan, items, totals, words);
    }
}
