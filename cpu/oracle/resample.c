#include "resample.h"

#include <stdlib.h>

#include "backend/weights/poisson.h"
#include "backend/weights/strata.h"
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

/* 1 + the largest m with chance < 2^32 (1 - 1/L)^m, where the power is a product of rounded squares. */
static uint64_t geometric_length(double mean, uint32_t chance)
{
    uint64_t powers[31] = {(uint64_t)((1 - 1 / mean) * 0x1p64)}, reach = UINT32_MAX, length = 1;
    for (int k = 1; k < 31; k++)
        powers[k] = (uint64_t)((u128)powers[k - 1] * powers[k - 1] >> 64);
    for (int k = 30; k >= 0; k--) {
        if (chance < reach * (powers[k] >> 32) >> 32) {
            reach = reach * (powers[k] >> 32) >> 32;
            length += UINT64_C(1) << k;
        }
    }
    return length;
}

isorand_status isorand_oracle_blocks(const isorand_oracle_design *design, uint64_t r, uint32_t *indices)
{
    const uint32_t n = design->units;
    for (uint64_t j = 0, filled = 0; filled < n; j++) {
        uint32_t halves[2];
        TRY(window(design->stream, 2 * (r * n + j), 2, halves));
        const u128 product = (u128)join(halves[0], halves[1]) * n;
        const uint64_t length = design->is_circular ? (uint64_t)design->block_length
                                                    : geometric_length(design->block_length, (uint32_t)(product >> 32));
        for (uint64_t i = 0; i < length && filled < n; i++)
            indices[filled++] = (uint32_t)(((uint64_t)(product >> 64) + i) % n);
    }
    return ISORAND_OK;
}

isorand_status isorand_oracle_poisson(const isorand_oracle_design *design, uint64_t r, uint32_t *indices)
{
    static const uint32_t at_least[] = {41427, 17317, 5263, 1244, 240, 39, 5, 1, 0};

    const uint32_t *lows = design->rule_data + POISSON_UNIT_KEYS, *highs = lows + isorand_poisson_padded(design->units);
    const ref_block key = isorand_ref_philox(design->stream.seed, (UINT64_C(1) << 62) + 1, design->stream.substream);
    uint32_t count = 0;
    for (uint32_t group = 0, unit = 0; group < design->groups; design->drawn_ends[group++] = count) {
        for (; unit < design->group_ends[group]; unit++) {
            const ref_block block = isorand_ref_philox((uint64_t)key.w[1] << 32 | key.w[0],
                                                       (uint64_t)highs[unit] << 32 | lows[unit], r / 8);
            for (size_t weight = 0; (block.w[r % 8 / 2] >> 16 * (r % 2) & 0xffff) < at_least[weight]; weight++)
                indices[count++] = unit;
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_oracle_stratified(const isorand_oracle_design *design, uint64_t r, uint32_t *indices)
{
    const uint32_t n = design->units, *strata = isorand_strata_of(design->rule_data, n).of_unit;
    uint32_t *order = calloc(3 * (size_t)n, sizeof *order);
    if (!order)
        return fail(ISORAND_ENOMEM, "out of memory for a permutation of %u units", n);
    uint32_t *following = order + n, *first_free = following + n; /* each stratum's places, as a linked list */
    for (uint32_t place = n; place-- > 0; first_free[strata[place]] = place)
        following[place] = first_free[strata[place]];
    const isorand_status status = isorand_oracle_permutation(design, r, order);
    for (uint32_t i = 0; i < n && status == ISORAND_OK; i++) {
        uint32_t *place = &first_free[strata[order[i]]];
        indices[*place] = order[i];
        *place = following[*place];
    }
    free(order);
    return status;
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
