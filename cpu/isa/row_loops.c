/* Arithmetic on long rows of numbers, for one instruction set. The order of every sum of doubles is spelled out, so
 * each set gives the same bits. */
#include ISORAND_ISA_HEADER

#include <math.h>
#include <string.h>

#include "cpu/isa.h"

static double dot(const double *restrict a, const double *restrict b, size_t count)
{
    enum { PARTS = 16 };
    double parts[PARTS] = {0}, rest = 0;
    size_t i = 0;
    for (; i + PARTS <= count; i += PARTS)
#pragma GCC unroll 1
        for (size_t j = 0; j < PARTS; j++)
            parts[j] += a[i + j] * b[i + j];
    for (size_t j = 0; j < PARTS / 4; j++)
        parts[j] = (parts[j] + parts[j + PARTS / 2]) + (parts[j + PARTS / 4] + parts[j + 3 * PARTS / 4]);
    for (; i < count; i++)
        rest += a[i] * b[i];
    return ((parts[0] + parts[2]) + (parts[1] + parts[3])) + rest;
}

static void add_multiple(double *restrict sums, double factor, const double *restrict x, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += factor * x[i];
}

static void centre(double *centred, const double *x, size_t count, double scale, double origin, double mean)
{
    for (size_t i = 0; i < count; i++)
        centred[i] = (x[i] * scale - origin) - mean;
}

static uint64_t largest_bits(const double *x, size_t count)
{
    int64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t size = (int64_t)isorand_f64_bits(x[i]) & INT64_MAX;
        largest = size > largest ? size : largest;
    }
    return (uint64_t)largest;
}

static void add_to_strips(isorand_strip *sums, const isorand_strip *strips, size_t count, const uint64_t *added)
{
    isorand_strip more;
    memcpy(&more, added, sizeof more);
    for (size_t i = 0; i < count; i++) {
        isorand_strip sum = strips[i];
        for (size_t j = 0; j < ISORAND_STRIP; j++)
            sum.words[j] += more.words[j];
        sums[i] = sum;
    }
}

static void add_picked(const isorand_strip *restrict tables, size_t table_length, size_t table_count,
                       const uint8_t *restrict picks, size_t pick_step, size_t count, uint64_t *restrict sums,
                       size_t sum_step)
{
    typedef uint64_t part __attribute__((vector_size(sizeof(isorand_words) < 16 ? 16 : sizeof(isorand_words))));
    enum { PARTS = sizeof(isorand_strip) / sizeof(part), WORDS = sizeof(part) / sizeof(uint64_t) };
    for (size_t i = 0; i < count; i++, picks += pick_step, sums += sum_step) {
        part total[PARTS], picked;
        ISORAND_UNROLL
        for (size_t j = 0; j < PARTS; j++)
            memcpy(&total[j], sums + j * WORDS, sizeof picked);
        for (size_t t = 0; t < table_count; t++) {
            ISORAND_UNROLL
            for (size_t j = 0; j < PARTS; j++) {
                memcpy(&picked, tables[t * table_length + picks[t]].words + j * WORDS, sizeof picked);
                total[j] += picked;
            }
        }
        ISORAND_UNROLL
        for (size_t j = 0; j < PARTS; j++)
            memcpy(sums + j * WORDS, &total[j], sizeof picked);
    }
}

/* It is one-to-one, so a change to a single value always changes a row's hash. */
ISORAND_INLINE uint64_t stir(uint64_t state)
{
    state *= UINT64_C(0xbf58476d1ce4e5b9);
    return state ^ state >> 32;
}

static uint64_t hash_rows(const uint64_t *starts, const uint64_t *masks, const double *const *columns,
                          uint32_t column_count, uint64_t first, size_t count)
{
    uint64_t states[ISORAND_HASHED_ROWS], sum = 0;
    for (size_t i = 0; i < count; i++)
        states[i] = stir(starts[i]);
    for (uint32_t c = 0; c < column_count; c++) {
        /* What is read soon: the next column of a wide table, and the next rows of a narrow one. */
        const double *x = columns[c] + first,
                     *next = column_count > 8 && c + 1 < column_count ? columns[c + 1] + first : x + count;
        for (size_t i = 0; i < count; i += 8)
            __builtin_prefetch(next + i);
        for (size_t i = 0; i < count; i++) /* processors and readers disagree on the sign and payload of a NaN */
            states[i] = stir(states[i] ^ (isorand_f64_bits(x[i]) | (x[i] == x[i] ? 0 : UINT64_MAX)));
    }
    for (size_t i = 0; i < count; i++)
        sum += stir(stir(states[i])) & masks[i];
    return sum;
}

#if defined(__FMA__) || defined(__aarch64__)
/* Divides an integer by 2^32, rounding down, and returns the remainder. Every step is exact. */
ISORAND_INLINE double take_limb(double *rest)
{
    const double whole = *rest;
    *rest = floor(whole * 0x1p-32);
    return fma(*rest, -0x1p32, whole);
}

/* A product is the sum of two doubles, whose limbs are added with a carry. */
static void split_limbs(const isorand_scaled_rows *shared, size_t count, size_t limbs, uint32_t *restrict planes,
                        size_t plane_step)
{
    const isorand_scaled_rows rows = *shared;
    const bool is_product = rows.y != NULL;
    const double rounder = rows.rounds ? 0x1.8p52 : 0;
    _Alignas(64) double rests[ISORAND_SPLIT_ROWS], errors[ISORAND_SPLIT_ROWS], carries[ISORAND_SPLIT_ROWS];
    for (size_t i = 0; i < count; i++)
        rests[i] = rows.x[i] * rows.x_scale + rounder - rounder;
    for (size_t i = 0; is_product && i < count; i++) {
        const double x = rests[i], y = rows.y[i] * rows.y_scale + rounder - rounder;
        rests[i] = x * y;
        errors[i] = fma(x, y, -rests[i]);
        carries[i] = 0;
    }
    for (size_t limb = 0; limb < limbs; limb++, planes += plane_step) {
        const uint32_t flip = limb + 1 == limbs ? ISORAND_SIGN_BIT : 0;
        if (!is_product) {
            for (size_t i = 0; i < count; i++)
                planes[i] = isorand_low(isorand_f64_bits(take_limb(&rests[i]) + 0x1p52)) ^ flip;
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            const double sum = take_limb(&rests[i]) + take_limb(&errors[i]) + carries[i];
            planes[i] = isorand_low(isorand_f64_bits(sum + 0x1p52)) ^ flip;
            carries[i] = sum >= 0x1p32 ? 1 : 0;
        }
    }
}
#else
#define split_limbs NULL
#endif

static uint64_t add_limbs(const uint32_t *plane, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += plane[i];
    return sum;
}

const isorand_row_loops ISORAND_PER_ISA(isorand_rows_) = {
    dot, add_multiple, centre, largest_bits, add_to_strips, add_picked, hash_rows, split_limbs, add_limbs};
