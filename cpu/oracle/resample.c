#include "resample.h"

#include <stdlib.h>

#include "common.h"

static isorand_status window(isorand_array array, uint64_t first, uint64_t count, uint32_t *out)
{
    array.dtype = ISORAND_U32;
    return isorand_oracle_v1(&(isorand_request){array, first, count, NULL}, out);
}

isorand_status isorand_oracle_bootstrap(const isorand_oracle_design *design, uint64_t r, uint32_t *indices)
{
    const uint32_t n = design->units, *end = design->segment_ends;
    isorand_array array = design->stream;
    array.op = ISORAND_INTEGER;
    for (uint32_t start = 0; start < n; start = *end++) {
        array.integer.low = start;
        array.integer.high = *end;
        TRY(window(array, r * n + start, *end - start, indices + start));
    }
    return ISORAND_OK;
}

isorand_status isorand_oracle_permutation(const isorand_oracle_design *design, uint64_t r, uint32_t *indices)
{
    isorand_array array = design->stream;
    array.op = ISORAND_PERMUTATION;
    array.sample_size = design->units;
    return window(array, r * design->units, design->units, indices);
}

isorand_status isorand_oracle_swaps(const isorand_oracle_design *design, uint64_t r, uint32_t *indices)
{
    for (uint32_t i = 0, pairs = design->units / 2, word; i < pairs; i++) {
        TRY(window(design->stream, r * ((pairs + 31) / 32) + i / 32, 1, &word));
        indices[i] = word >> i % 32 & 1 ? pairs + i : i;
        indices[pairs + i] = word >> i % 32 & 1 ? i : pairs + i;
    }
    return ISORAND_OK;
}

/* Adds or subtracts value * 2^shift. */
static void add_shifted(uint64_t *sum, uint32_t words, uint64_t value, uint32_t shift, bool subtract)
{
    u128 carry = (u128)value << shift % 64;
    for (uint32_t j = shift / 64; j < words && carry != 0; j++) {
        const uint64_t part = (uint64_t)carry, before = sum[j];
        sum[j] = subtract ? before - part : before + part;
        carry = (carry >> 64) + (subtract ? before < part : sum[j] < part);
    }
}

void isorand_oracle_add_product(uint64_t *sum, uint32_t words, isorand_scaled a, isorand_scaled b)
{
    const u128 x = (u128)(a.digits < 0 ? -a.digits : a.digits), y = (u128)(b.digits < 0 ? -b.digits : b.digits);
    for (uint32_t i = 0; x >> i != 0; i += 32)
        for (uint32_t j = 0; y >> j != 0; j += 32)
            add_shifted(sum, words, (uint64_t)(uint32_t)(x >> i) * (uint32_t)(y >> j), a.shift + b.shift + i + j,
                        (a.digits < 0) != (b.digits < 0));
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void isorand_oracle_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
}
