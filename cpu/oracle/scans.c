/* The words of backend/scans.h, from a replicate's rows as they are written out. */
#include <stdlib.h>

#include "common.h"
#include "resample.h"

/* How many of the sorted values are below x, or with `or_equal` at most x. */
static uint64_t count_below(const double *sorted, size_t count, double x, bool or_equal)
{
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (sorted[middle] < x || (or_equal && sorted[middle] == x))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The sorted values of y in the rows where x is `wanted`, or in all of them if x is NULL. Returns how many. */
static size_t sorted_where(const double *x, double wanted, const double *y, size_t rows, double *sorted)
{
    size_t count = 0;
    for (size_t i = 0; i < rows; i++)
        if (!x || x[i] == wanted)
            sorted[count++] = y[i];
    isorand_oracle_sort(sorted, count);
    return count;
}

void isorand_oracle_pairs(const isorand_oracle_rows *r, uint64_t *words)
{
    const size_t positives = sorted_where(r->x, 1, r->y, r->count, r->spare);
    double *negative = r->spare + positives;
    const size_t negatives = sorted_where(r->x, 0, r->y, r->count, negative);
    words[0] = positives;
    words[1] = negatives;
    for (size_t i = 0; i < positives; i++)
        words[2] += 2 * negatives - count_below(negative, negatives, r->spare[i], true) -
                    count_below(negative, negatives, r->spare[i], false);
}

void isorand_oracle_precisions(const isorand_oracle_rows *r, uint64_t *words)
{
    double *positive = r->spare, *all = r->spare + r->count;
    const size_t positives = sorted_where(r->x, 1, r->y, r->count, positive);
    sorted_where(NULL, 0, r->y, r->count, all);
    words[0] = positives;
    words[1] = r->count - positives;
    for (size_t i = 0; i < positives; i++) {
        const u128 found = positives - count_below(positive, positives, positive[i], false);
        const u128 precision = (found << 64) / (r->count - count_below(all, r->count, positive[i], false));
        words[2] += (uint64_t)(precision >> 32);
        words[3] += (uint32_t)precision;
    }
}

void isorand_oracle_ranks(const isorand_oracle_rows *r, uint64_t *words)
{
    double *xs = r->spare, *ys = r->spare + r->count;
    words[0] = sorted_where(NULL, 0, r->x, r->count, xs);
    sorted_where(NULL, 0, r->y, r->count, ys);
    for (size_t i = 0; i < r->count; i++) {
        const uint64_t x = count_below(xs, r->count, r->x[i], false) + count_below(xs, r->count, r->x[i], true);
        const uint64_t y = count_below(ys, r->count, r->y[i], false) + count_below(ys, r->count, r->y[i], true);
        const uint64_t products[3] = {x * y, x * x, y * y};
        for (int j = 0; j < 3; j++) {
            words[1 + 2 * j] += products[j] >> 32;
            words[2 + 2 * j] += products[j] & UINT32_MAX;
        }
    }
}

void isorand_oracle_trimmed(const isorand_oracle_rows *r, uint64_t *words)
{
    const size_t cut = (size_t)(r->trim * (double)r->count);
    sorted_where(NULL, 0, r->y, r->count, r->spare);
    for (size_t i = cut; i < r->count - cut; i++) {
        words[0]++;
        for (size_t limb = 0; limb < r->item_words; limb++)
            words[1 + limb] += r->items[(size_t)r->spare[i] * r->item_words + limb];
    }
}

void isorand_oracle_classes(const isorand_oracle_rows *r, uint64_t *words)
{
    for (size_t i = 0; i < r->count; i++) {
        const size_t truth = (size_t)r->x[i], guess = (size_t)r->y[i];
        words[3 * truth + (truth != guess)]++;
        words[3 * guess + 2] += truth != guess;
    }
}
