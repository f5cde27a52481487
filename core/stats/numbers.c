/* Reads an outcome's values as integers, and chooses its tie rule. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                              1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
enum { EXACT_TENS = sizeof tens / sizeof *tens };

static bool is_single(const model *m)
{
    return m->study.flags & ISORAND_FROM_F32;
}

/* The usual case: x is a short decimal with at most `places` places. */
static bool scales_at_once(const model *m, double x, int places, int64_t *digits)
{
    if (places < 0 || places >= EXACT_TENS || !(fabs(x) * tens[places] < tens[is_single(m) ? 6 : 15]))
        return false;
    *digits = (int64_t)(x * tens[places] + copysign(0.5, x));
    const double back = (double)*digits / tens[places];
    return (is_single(m) ? (double)(float)back : back) == x;
}

/* Writes a nonzero x as digits * 10^-places with the fewest digits, if it is an exact integer or a short decimal. */
static bool as_decimal(const model *m, double x, int64_t *digits, int *places)
{
    *places = 0;
    if (fabs(x) <= (is_single(m) ? 0x1p24 : 0x1p53) && x == (double)(int64_t)x) {
        *digits = (int64_t)x;
    } else {
        char text[32];
        *places = is_single(m) ? 5 : 14;
        snprintf(text, sizeof text, "%.*e", *places, x);
        if ((is_single(m) ? (double)strtof(text, NULL) : strtod(text, NULL)) != x)
            return false;
        const char *c = text;
        for (*digits = 0; *c != 'e'; c++)
            *digits = *c >= '0' && *c <= '9' ? *digits * 10 + (x < 0 ? '0' - *c : *c - '0') : *digits;
        *places -= (int)strtol(c + 1, NULL, 10);
    }
    for (; *digits % 10 == 0; --*places)
        *digits /= 10;
    return true;
}

/* x * 10^places; or, where that has more than 24 digits, something that has too. */
isorand_int128 isorand_decimal_of(const model *m, double x, int places)
{
    int64_t digits = 0;
    int own = places;
    if (x != 0 && !scales_at_once(m, x, places, &digits))
        as_decimal(m, x, &digits, &own);
    isorand_int128 scaled = digits;
    for (; own < places && (scaled < 0 ? -scaled : scaled) >> 100 == 0; own++)
        scaled *= 10;
    return scaled;
}

/* Rule 1: finds the places that make every value an integer of at most 10^24, and gives the largest one's bits. */
static bool find_places(const model *m, const outcome *o, int *places, uint32_t *bits)
{
    *places = o->largest <= 0x1p53 ? 0 : INT_MIN;
    for (size_t v = 0; v < m->variables; v++) {
        for (size_t row = 0; row < m->rows; row++) {
            int64_t digits;
            int own;
            if (o->x[v][row] == 0 || scales_at_once(m, o->x[v][row], *places, &digits))
                continue;
            if (!as_decimal(m, o->x[v][row], &digits, &own))
                return false;
            *places = own > *places ? own : *places;
        }
    }
    const isorand_int128 largest = isorand_decimal_of(m, o->largest, *places);
    *bits = 1 + (largest >> 64 ? 64 + bits_of((uint64_t)(largest >> 64)) : bits_of((uint64_t)largest));
    return largest <= (isorand_int128)1000000000000 * 1000000000000;
}

/* The lowest set bit's exponent, and the largest size, of some variables. */
static double measure(const model *m, const outcome *o, size_t first, size_t end, int *exponent)
{
    uint64_t largest = 0;
    *exponent = INT_MAX;
    for (size_t v = first; v < end; v++) {
        for (size_t row = 0; row < m->rows; row++) {
            const uint64_t bits = isorand_f64_bits(fabs(o->x[v][row]));
            const int lowest = (int)isorand_max(bits >> 52, 1) - 1075 + __builtin_ctzll(bits | UINT64_C(1) << 52);
            *exponent = bits != 0 && lowest < *exponent ? lowest : *exponent;
            largest = isorand_max(largest, bits);
        }
    }
    *exponent = largest ? *exponent : 0;
    return isorand_f64_from_bits(largest);
}

isorand_status isorand_read_numbers(model *m, outcome *o)
{
    const isorand_statistic t = m->study.statistic;
    const bool one_scale = t == ISORAND_MEAN_DIFF || t == ISORAND_MEDIAN_DIFF;
    GRAB(m, o->binary.exponents, m->variables + 1);
    GRAB(m, o->binary.bits, 2 * m->variables);
    for (size_t v = 0; v < m->variables; v++) {
        const double largest =
            measure(m, o, one_scale ? 0 : v, one_scale ? m->variables : v + 1, &o->binary.exponents[v]);
        o->binary.bits[v] = largest == 0 ? 1 : (uint32_t)(ilogb(largest) - o->binary.exponents[v] + 2);
        o->largest = fmax(o->largest, largest);
    }
    o->decimal = (reading){
        .decimal = true, .exponents = o->binary.exponents + m->variables, .bits = o->binary.bits + m->variables};
    const bool by_doubles = t == ISORAND_OLS || (t == ISORAND_PEARSON && is_bootstrap(m));
    if (!by_doubles && find_places(m, o, o->decimal.exponents, o->decimal.bits))
        o->rule = ISORAND_TIES_DECIMAL;
    else
        o->rule =
            m->lists > 0 || t == ISORAND_MEAN || t == ISORAND_MEAN_DIFF ? ISORAND_TIES_BINARY : ISORAND_TIES_TOLERANCE;
    for (size_t v = 1; v < m->variables; v++)
        o->decimal.bits[v] = o->decimal.bits[0];
    return ISORAND_OK;
}
