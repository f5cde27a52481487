/* Scans: what a device does for a statistic of ranks. Compiles as C, CUDA and OpenCL C.
 *
 * The host sorts once, and lists the rows' units in that order as a scan's entries. For each replicate a device takes
 * the running totals of the entries' weights, from 0, so that totals[i] is the weight before entry i. Each of the
 * scan's items then adds integers, found from a few of those totals, to the scan's words of the record; so their order
 * cannot matter. A replicate has fewer than 2^31 rows. */
#ifndef ISORAND_BACKEND_SCANS_H
#define ISORAND_BACKEND_SCANS_H

#include "resample.h"

enum {
    /* The entries are the positives and then the negatives, each by falling score. An item is one score that some
     * positive has, as the start and end of its run in each. Word 0 is the positives and word 1 the negatives. */
    SCAN_PAIRS,      /* word 2: for each positive, twice the negatives above it, and once those level with it */
    SCAN_PRECISIONS, /* words 2 and 3: the first and second 32 bits of each positive's precision, rounded down */
    /* The entries are the rows by x and then by y. An item is a row in the first order, as the start and end of its run
     * in each. Start plus end is twice its mean rank, less 1. Word 0 is the rows; then come the high and the low halves
     * of the ranks' products xy, xx and yy. */
    SCAN_RANKS,
    /* The entries are the rows by value, and an item is a row's value in unsigned limbs. Word 0 is the rows that
     * trimming keeps, and the others are the sums of their limbs. */
    SCAN_TRIMMED,
    /* An item is the start and end of a run of entries, and has a word for its weight. */
    SCAN_RUNS
};

typedef struct isorand_scan {
    uint32_t kind, complement;                                    /* the second is 1 for the rows of weight 0 */
    uint32_t first_entry, entries, first_item, items, item_words; /* where they lie in the design's scan_data */
    uint32_t first_word, words;                                   /* in the record */
    uint32_t positives;                                           /* entries */
    uint32_t trim_low, trim_high, trim_shift; /* the share cut from each end is these 64 bits over 2^(64 + shift) */
} isorand_scan;

/* The rows cut from each end. As in SciPy, the product is rounded to a double before it is rounded down. */
ISORAND_INLINE uint32_t isorand_rows_trimmed(isorand_scan scan, uint32_t rows)
{
    const uint64_t share = isorand_join(scan.trim_high, scan.trim_low), whole = isorand_mul_high(rows, share);
    const uint64_t rest = rows * share, half_step = (uint64_t)1 << (11 + isorand_top_bit(whole | 1));
    return scan.trim_shift < 32 ? (uint32_t)(whole + (rest + half_step < rest ? 1 : 0)) >> scan.trim_shift : 0;
}

/* How much of the weight from `before` to `through` lies between the cuts. */
ISORAND_INLINE uint32_t isorand_weight_kept(uint32_t before, uint32_t through, uint32_t low_cut, uint32_t high_cut)
{
    const uint32_t first = before > low_cut ? before : low_cut, end = through > low_cut ? through : low_cut;
    return (end < high_cut ? end : high_cut) - (first < high_cut ? first : high_cut);
}

/* part / whole, for 0 < whole and part <= whole, by long division: the first digit may be 2^32. */
ISORAND_INLINE void isorand_two_digits(uint32_t part, uint32_t whole, uint64_t *first, uint64_t *second)
{
    *first = ((uint64_t)part << 32) / whole;
    *second = ((((uint64_t)part << 32) - *first * whole) << 32) / whole;
}

/* Each of these adds one item to the sums, which are the words after the scan's head. */

ISORAND_INLINE void isorand_add_pairs(ISORAND_TABLE uint32_t *item, ISORAND_TABLE uint32_t *totals, uint32_t positives,
                                      uint64_t *sums)
{
    sums[0] += (uint64_t)(totals[item[1]] - totals[item[0]]) * (totals[item[2]] + totals[item[3]] - 2 * positives);
}

ISORAND_INLINE void isorand_add_precisions(ISORAND_TABLE uint32_t *item, ISORAND_TABLE uint32_t *totals,
                                           uint32_t positives, uint64_t *sums)
{
    const uint32_t found = totals[item[1]], weight = found - totals[item[0]],
                   taken = found + totals[item[3]] - positives;
    uint64_t first, second;
    isorand_two_digits(found, taken > 0 ? taken : 1, &first, &second);
    sums[0] += weight * first;
    sums[1] += weight * second;
}

ISORAND_INLINE void isorand_add_ranks(ISORAND_TABLE uint32_t *item, ISORAND_TABLE uint32_t *totals, uint64_t weight,
                                      uint32_t rows, uint64_t *sums)
{
    const uint64_t x = totals[item[0]] + totals[item[1]], y = totals[item[2]] + totals[item[3]] - 2 * rows;
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 3; j++) {
        const uint64_t product = (j < 2 ? x : y) * (j == 1 ? x : y);
        sums[2 * j] += weight * isorand_high(product);
        sums[2 * j + 1] += weight * isorand_low(product);
    }
}

/* The number of words that come straight from the totals, before those that the items add to. */
ISORAND_INLINE uint32_t isorand_head_words(uint32_t kind)
{
    return kind == SCAN_RUNS ? 0 : kind == SCAN_RANKS || kind == SCAN_TRIMMED ? 1 : 2;
}

ISORAND_INLINE uint32_t isorand_head_word(isorand_scan scan, ISORAND_TABLE uint32_t *totals, uint32_t word)
{
    if (scan.kind == SCAN_RANKS)
        return totals[scan.items];
    if (scan.kind == SCAN_TRIMMED)
        return totals[scan.entries] - 2 * isorand_rows_trimmed(scan, totals[scan.entries]);
    return word == 0 ? totals[scan.positives] : totals[scan.entries] - totals[scan.positives];
}

#endif
