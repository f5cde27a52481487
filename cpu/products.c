/* Sums of products, for pairings. The host only joins the digits of backend/resample.h, so any split of the total into
 * them will do, and a CPU multiplies two limbs at a time. */
#include <string.h>

#include "resample.h"

__extension__ typedef unsigned __int128 uint128;

enum { MAX_WORDS = 48, AHEAD = 24 }; /* a double spans under 2,100 bits */

ISORAND_INLINE uint64_t word_of(const uint32_t *limbs, size_t count, size_t word)
{
    return 2 * word + 1 < count ? isorand_load(8, limbs, word) : limbs[2 * word];
}

ISORAND_INLINE void add_products(const isorand_design *d, size_t lane, size_t limbs, const uint32_t *indices,
                                 uint64_t *sums)
{
    const uint32_t *x = d->limbs + d->digits[lane].x, *y = d->limbs + d->digits[lane].y;
    const size_t words = (limbs + 1) / 2, units = d->job.units, step = d->unit_step;
    uint128 columns[2 * MAX_WORDS], carry = 0;
    memset(columns, 0, 2 * words * sizeof *columns);
    for (size_t i = 0; i < units; i++) {
        const uint32_t *partner = y + indices[i] * step;
        if (i + AHEAD < units)
            __builtin_prefetch(y + indices[i + AHEAD] * step);
        for (size_t a = 0; a < words; a++) {
            if (words > 2 && word_of(x + i * step, limbs, a) == 0) /* as most are, beside one tiny value */
                continue;
            for (size_t b = 0; b < words; b++) {
                const uint128 product = (uint128)word_of(x + i * step, limbs, a) * word_of(partner, limbs, b);
                /* With a last word of one limb, a product has 96 bits, and fewer than 2^31 of them are added. */
                const bool is_short = 2 * (a > b ? a : b) + 1 == limbs;
                columns[a + b] += is_short ? product : (uint64_t)product;
                columns[a + b + 1] += is_short ? 0 : product >> 64;
            }
        }
    }
    for (size_t j = 0; j < limbs; j++, carry >>= 64) {
        carry += columns[j];
        sums[2 * j] = (uint32_t)carry;
        sums[2 * j + 1] = j + 1 < limbs ? (uint32_t)(carry >> 32) : (uint64_t)(carry >> 32);
    }
}

void isorand_add_products(const isorand_design *d, size_t lane, const uint32_t *indices, uint64_t *sums)
{
    switch (d->digits[lane].limbs) { /* as constants, the usual sizes unroll */
    case 1: add_products(d, lane, 1, indices, sums); break;
    case 2: add_products(d, lane, 2, indices, sums); break;
    case 3: add_products(d, lane, 3, indices, sums); break;
    default: add_products(d, lane, isorand_min(d->digits[lane].limbs, 2 * MAX_WORDS), indices, sums);
    }
}
